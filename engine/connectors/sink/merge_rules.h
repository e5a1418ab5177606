#pragma once

#include <string>

#include "engine/connectors/sink/change_log.h"

namespace freshet {

/// What one commit's changes mean.
struct MergeRules {
  const SyncSchema& schema;
  const ChangeLog& log;
  /// Whether there is a --deleted-when.
  bool hides_rows = false;
  /// Whether the log may give changes that the snapshot had.
  bool overlaps_snapshot = false;
  /// Whether a scan follows these changes, and sets right what they leave unclear.
  bool precedes_scan = false;
  /// As in Scan, where `from` is a cell, or empty.
  bool is_scan = false;
  bool keys_only = false;
  bool removes_others = false;
  std::string from;
  int64_t time_us = 0;

  /// Whether a row with this value in the sequence column goes, unless the scan has its key.
  bool sweeps(Cell sequence) const {
    if (!removes_others || from.empty() || !has_value(sequence)) return removes_others;
    // The server may order texts otherwise than we do.
    const Kind kind = schema.kind_of(*schema.sequence);
    return kind != Kind::string && compare_cells(kind, sequence, from) >= 0;
  }
  /// Whether changes go through a KeyGuard. Without a primary key, a change that comes again looks like another row.
  bool guards_key() const {
    return !is_scan && !schema.is_key_unique && !schema.sequence && !(overlaps_snapshot && schema.primary_key.empty());
  }
  /// Whether rows may change whose keys no change has.
  bool reaches_all_keys() const { return removes_others || !log.truncations().empty(); }
  Cell sequence_in(std::string_view row) const { return schema.sequence ? cell_at(row, *schema.sequence) : kNullCell; }
};

}  // namespace freshet
