#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "engine/base/background.h"
#include "engine/delta/table_writer.h"

namespace freshet {

/// The data files of one commit, and how they are to be written. Thread-safe. It removes them when it is destroyed,
/// unless they are kept.
class NewFiles {
 public:
  /// `check` sees each chunk before it is written, on any thread, and may throw. `writer_bytes` is for each writer.
  /// A process that holds more than `crowded_bytes` gives its freed memory back after each file.
  NewFiles(Storage& storage, TableLayout layout, Type schema, size_t writer_bytes, uint64_t crowded_bytes,
           std::function<void(const Column&)> check);
  NewFiles(const NewFiles&) = delete;
  ~NewFiles();

  /// Once every writer has finished.
  const std::vector<NewFile>& files() const { return files_; }
  void set_kept(bool is_kept) { is_kept_ = is_kept; }

 private:
  friend class SizedWriter;

  Storage& storage_;
  TableLayout layout_;
  Type schema_;
  size_t writer_bytes_;
  uint64_t crowded_bytes_;
  std::function<void(const Column&)> check_;
  std::mutex mutex_;
  std::vector<NewFile> files_;
  bool is_kept_ = false;
};

/// Writes one thread's chunks to files of the sizes in file_weights.h. A file is synced while the next is encoded.
class SizedWriter {
 public:
  SizedWriter(NewFiles& files, uint64_t table_weight) : files_(files), table_weight_(table_weight) {}

  /// With `may_split` false, the file does not end with this chunk for its size.
  void append(Column& chunk, bool may_split = true);
  void end_file();
  void finish();

 private:
  void await_closing();

  NewFiles& files_;
  uint64_t table_weight_;
  /// Of the chunks, as they were in memory.
  uint64_t written_bytes_ = 0;
  uint64_t file_bytes_ = 0;
  /// By how much the last file's chunks outweighed it.
  double shrinkage_ = 1;
  std::unique_ptr<TableWriter> writer_;
  std::optional<Background<double>> closing_;
};

}  // namespace freshet
