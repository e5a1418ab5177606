#include "engine/connectors/sink/key_guard.h"

#include <algorithm>

#include "engine/connectors/sink/gaps.h"

namespace freshet {
namespace {

bool arrives(const Change& change) {
  return change.head.is_insert || (change.head.move != 0 && change.head.act != Act::remove);
}

/// A removal has nulls in place of the values that the log left out.
bool contradicts(std::string_view removal, std::string_view row) {
  while (!removal.empty()) {
    const Cell cell = take_cell(removal);
    if (const Cell other = take_cell(row); has_value(cell) && other != kUnsentCell && cell != other) return true;
  }
  return false;
}

}  // namespace

KeyGuard::Likeness KeyGuard::by_primary_key(const Change& change, std::string_view row) const {
  Likeness likeness = schema_.primary_key.empty() ? Likeness::unknown : Likeness::same;
  for (const size_t column : schema_.primary_key) {
    const Cell left = cell_at(change.cells, column);
    const Cell right = cell_at(row, column);
    if (!has_value(left) || !has_value(right)) {
      likeness = Likeness::unknown;
    } else if (left != right) {
      return Likeness::other;
    }
  }
  return likeness;
}

bool KeyGuard::differs(std::string_view left, std::string_view right) const {
  return std::ranges::any_of(schema_.active,
                             [&](size_t column) { return cell_at(left, column) != cell_at(right, column); });
}

// The table may have a row that meets the condition, if that depends on the time or was given only later.
bool KeyGuard::is_of_hidden_row(const Change& change, std::string_view row) const {
  if (!schema_.needs_old_rows || rules_.is_scan) return false;
  if (!change.head.was_hidden) return change.head.act == Act::hide && arrives(change);
  return (row.empty() || differs(change.cells, row)) && (!rival_ || differs(change.cells, rival_cells_));
}

bool KeyGuard::admits(const Change& change, std::string_view row) {
  if (row.empty() || !(arrives(change) || rules_.hides_rows)) return true;
  const Likeness likeness = by_primary_key(change, row);
  if (likeness == Likeness::same || (likeness == Likeness::unknown && !arrives(change))) return true;
  if (change.head.act == Act::put) {
    rival_ = change;
    rival_cells_ = change.cells;
  }
  return false;
}

std::optional<bool> KeyGuard::admits_beside_rival(const Change& change, std::string_view row) {
  const Act act = change.head.act;
  const Likeness to_row = by_primary_key(change, row);
  Likeness to_rival = by_primary_key(change, rival_cells_);
  if (to_rival == Likeness::unknown && act == Act::remove) {
    if (change.cells == rival_cells_) to_rival = Likeness::same;
    if (contradicts(change.cells, rival_cells_)) to_rival = Likeness::other;
  }
  if (to_rival == Likeness::same) {
    if (act != Act::put) rival_.reset();
    rival_cells_ = with_gaps_filled(schema_, change.cells, rival_cells_, true);
    return false;
  }
  if (to_row == Likeness::other && to_rival == Likeness::other && act != Act::put && rules_.hides_rows) return false;
  if (to_row == Likeness::other || to_rival == Likeness::unknown) return std::nullopt;
  is_rival_due_ = act != Act::put;
  rival_->head.time_us = change.head.time_us;
  rival_->ordinal = change.ordinal;
  return true;
}

Change KeyGuard::take_rival() {
  rival_->cells = rival_cells_;
  return *std::exchange(rival_, std::nullopt);
}

std::optional<Change> KeyGuard::next_change(KeyWalk& walk, std::string_view row) {
  if (std::exchange(is_rival_due_, false)) return take_rival();
  while (const auto change = walk.next_change()) {
    if (is_of_hidden_row(*change, row)) continue;
    const std::optional<bool> is_admitted = rival_ ? admits_beside_rival(*change, row) : admits(*change, row);
    if (!is_admitted) {
      walk.repeat_change();
      break;
    }
    if (*is_admitted) return change;
  }
  if (!rival_) return std::nullopt;
  if (!rules_.precedes_scan) throw SharedKey();
  return take_rival();
}

}  // namespace freshet
