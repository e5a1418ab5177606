#include "engine/connectors/odbc/change_writer.h"

#include <algorithm>
#include <utility>

namespace freshet::odbc {

ChangeWriter::ChangeWriter(const Captured& captured, std::vector<size_t> key, ChangeSink& sink)
    : captured_(captured), key_(std::move(key)), sink_(sink), decoder_(captured.columns) {}

void ChangeWriter::add(const ChangeRow& row, int64_t time_us) {
  if (row.operation == ChangeRow::before_update) {
    old_row_.assign(row.cells.begin(), row.cells.end());
    return;
  }
  if (row.operation == ChangeRow::after_update) {
    add_old_row(row, time_us);
    note_unchanged(row);
    append(row.cells, ChangeKind::update, time_us);
  } else {
    append(row.cells, row.operation == ChangeRow::removal ? ChangeKind::remove : ChangeKind::insert, time_us);
  }
  if (decoder_.is_full()) flush();
}

void ChangeWriter::flush() {
  decoder_.flush([&](Changes& changes) { sink_.add(changes); });
}

void ChangeWriter::add_old_row(const ChangeRow& row, int64_t time_us) {
  if (old_row_.empty()) return;
  std::vector<Cell> before(old_row_.begin(), old_row_.end());
  for (size_t column = 0; column < before.size(); ++column) {
    // A long value that stayed is null in the row before.
    if (!before[column] && row.leaves(captured_.in_mask[column])) before[column] = row.cells[column];
  }
  const bool has_moved = std::ranges::any_of(key_, [&](size_t column) { return before[column] != row.cells[column]; });
  if (has_moved || key_.empty()) {
    append(before, ChangeKind::remove, time_us);
  } else if (sink_.wants_old_rows()) {
    append(before, ChangeKind::old_row, time_us);
  }
  if (has_moved) decoder_.changes().moved.push_back(decoder_.changes().rows.length);
  old_row_.clear();
}

void ChangeWriter::note_unchanged(const ChangeRow& row) {
  if (key_.empty()) return;
  Changes& changes = decoder_.changes();
  for (uint32_t column = 0; column < row.cells.size(); ++column) {
    const bool is_long = captured_.columns[column].binding.bytes == 0;
    if (is_long && !row.cells[column] && row.leaves(captured_.in_mask[column]) &&
        !std::ranges::contains(key_, column)) {
      changes.unchanged.push_back({static_cast<uint32_t>(changes.rows.length), column});
    }
  }
}

void ChangeWriter::append(std::span<const Cell> cells, ChangeKind kind, int64_t time_us) {
  decoder_.append(cells);
  decoder_.changes().kinds.push_back(kind);
  decoder_.changes().time_us.push_back(time_us);
}

}  // namespace freshet::odbc
