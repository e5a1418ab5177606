#pragma once

#include <atomic>
#include <cstdint>
#include <string>
#include <vector>

#include "engine/delta/merge/file_weights.h"
#include "engine/delta/merge/read_ahead.h"
#include "engine/delta/merge/sized_writer.h"
#include "engine/delta/merge/sorter.h"

namespace freshet {

/// Changes to rows that a table holds, by their positions. A new row takes the old one's place, so a file keeps its
/// range of keys.
class RowEdits {
 public:
  /// `rows` outlive it, and so does `ahead`, which may be null.
  RowEdits(const StoredRows& rows, ReadAhead* ahead, const std::string& spill_folder, size_t memory_bytes,
           unsigned threads);

  /// For one thread. A position is edited through one feed.
  class Feed {
   public:
    explicit Feed(RowEdits& edits) : edits_(edits), feed_(edits.sorter_) {}

    void remove(RowPosition position) { put(position, {}, false); }
    /// Puts a row of cells in the place of the stored one, or after those already put there. `may_equal` if it is the
    /// only one, and may be what is stored.
    void put(RowPosition position, std::string_view row, bool may_equal);
    void flush() { feed_.flush(); }

   private:
    RowEdits& edits_;
    Sorter::Feed feed_;
    Buffer key_;
    uint64_t count_ = 0;
  };

  /// Comes after the feeds' last `flush`. Finds the files that would stay as they are, and returns whether any changes.
  bool settle();
  /// Writes anew the files that change, and each of `folds` as one. Returns all those files.
  std::vector<DataFile> rewrite(std::vector<std::vector<size_t>> folds, const FileWeights& weights, NewFiles& output);

  /// The rows that were put where an equal one was.
  uint64_t equal_rows() const { return equal_rows_; }

 private:
  enum class Effect : uint8_t { none, possible, certain };

  Sorter::Cursor edits_of(size_t file) const;
  bool differs(size_t file);
  /// `write` may exchange a chunk for another of its type.
  void copy(size_t file, const std::function<void(Column&)>& write);

  const StoredRows& rows_;
  ReadAhead* ahead_;
  unsigned threads_;
  Sorter sorter_;
  std::vector<std::atomic<Effect>> effects_;
  std::atomic<uint64_t> equal_rows_ = 0;
};

}  // namespace freshet
