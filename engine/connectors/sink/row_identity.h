#pragma once

#include <span>
#include <string>
#include <vector>

#include "engine/connectors/sink/sync_schema.h"
#include "engine/delta/merge/cells.h"

namespace freshet {

/// What makes a change and a stored row the same row: the key or, where rows are only appended, all their values.
class RowIdentity {
 public:
  /// `schema` outlives it.
  RowIdentity(const SyncSchema& schema, bool is_scan);

  /// False if every change is a row of its own.
  bool exists() const { return !ordered_.empty() || !hashed_.empty(); }
  /// The columns by which the rows are sorted, and looked for in the table.
  const std::vector<size_t>& ordered() const { return ordered_; }

  /// Appends bytes that are equal for the same row, and that those of no other row start with.
  void append(Buffer& key, std::span<const Cell> cells) const;

 private:
  void append_rescued(Buffer& key, size_t column, std::span<const Cell> cells) const;

  const SyncSchema& schema_;
  std::vector<size_t> ordered_;
  /// The other columns that count.
  std::vector<size_t> hashed_;
};

/// Throws the error for a --key that two of the source's rows share. `key` has its cells.
[[noreturn]] void fail_repeated_key(const SyncSchema& schema, std::span<const Cell> key);

}  // namespace freshet
