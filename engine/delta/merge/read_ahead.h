#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "engine/base/background.h"
#include "engine/delta/merge/file_bounds.h"

namespace freshet {

/// Decodes the data files that a merge is likely to rewrite while its changes still arrive, one at a time and as far as
/// its memory goes. It is only a cache: the merge itself reads a file that it lacks, and meets any fault of that file.
class ReadAhead {
 public:
  /// `key` is the column by which rows are looked for. Only the table's storage must outlive it.
  ReadAhead(const DeltaTable& table, size_t key, size_t memory_bytes);
  ~ReadAhead() { is_abandoned_ = true; }

  /// Says that the row with this key will change. Its file is read if only one may hold it.
  void expect(Cell key);

  /// Gives `take` all rows of a file and lets go of them, or returns false. Threads may call it for different files,
  /// after the last `expect`.
  bool hand_over(const StoredRows& rows, size_t file, const std::function<void(Column& chunk)>& take);

 private:
  struct Held {
    /// Empty unless the file was read to its end.
    std::vector<Column> chunks;
    Background<> reading;
  };

  std::vector<Column> read(const DataFile& file);

  Storage& storage_;
  const Type schema_;
  const Kind kind_;
  const std::vector<DataFile> files_;
  std::vector<ColumnBounds> bounds_;
  /// What is left of the memory by the log's account of the files.
  uint64_t free_weight_;
  std::atomic<bool> is_abandoned_ = false;

  /// Guards the two below.
  std::mutex reader_mutex_;
  /// The readers' own, since the caller's is refreshed meanwhile.
  std::optional<DeltaTable> table_;
  /// A file that is dropped gives none back, which bounds the work that can be wasted.
  size_t free_bytes_;

  /// By path. Last, since its tasks use the rest.
  std::map<std::string, Held> held_;
};

}  // namespace freshet
