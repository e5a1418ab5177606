#include "engine/connectors/sink/resolver.h"

#include <algorithm>

namespace freshet {
namespace {

/// SCD type 1.
class CurrentResolver final : public Resolver {
 public:
  using Resolver::Resolver;

  void resolve(KeyWalk& walk) override {
    read_stored(walk);
    start_key();
    while (const auto change = next_change(walk, exists_ ? row_ : std::string_view())) take(*change);
    if (!has_changes() && exists_ && rules_.sweeps(rules_.sequence_in(row_))) {
      exists_ = false;
      is_touched_ = true;
      ++fates_.deleted;
    }
    if (is_touched_) {
      settle();
    } else if (is_unsure_) {
      outcome_.counts.needs_whole_scan = true;
    }
  }

 private:
  bool is_below(Cell left, Cell right) const {
    return schema_.sequence && compare_cells(schema_.kind_of(*schema_.sequence), left, right) < 0;
  }

  void read_stored(KeyWalk& walk) {
    positions_.clear();
    stored_.clear();
    deleted_at_ = kNullCell;
    buried_.clear();
    while (const auto stored = walk.next_stored()) {
      if (stored->position == StoredRow::kTombstone) {
        const Cell sequence = rules_.sequence_in(stored->cells);
        if (is_below(deleted_at_, sequence)) deleted_at_ = sequence;
        continue;
      }
      if (positions_.empty()) stored_ = stored->cells;
      positions_.push_back(stored->position);
    }
    row_ = stored_;
    exists_ = !positions_.empty();
    is_touched_ = is_unsure_ = false;
  }

  /// Whether the source may have a row of the key below the scan's range, which outranks one without a sequence value.
  /// The table does not keep such a row if it is marked as deleted.
  bool may_be_outranked(const Change& change) const {
    if (rules_.from.empty() || !schema_.repeats_keys || has_value(rules_.sequence_in(change.cells))) return false;
    return exists_ ? has_value(rules_.sequence_in(row_)) : rules_.hides_rows && change.head.act == Act::put;
  }

  void take(const Change& change) {
    const Cell sequence = rules_.sequence_in(change.cells);
    const Cell reached = exists_ ? rules_.sequence_in(row_) : Cell(deleted_at_);
    const bool is_outranked = may_be_outranked(change);
    is_unsure_ |= is_outranked;
    if (is_outranked || (!rules_.is_scan && has_value(sequence) && is_below(sequence, reached))) {
      ++fates_.late;
      return;
    }
    is_touched_ = true;
    if (change.head.act == Act::put) {
      ++(exists_ ? fates_.updated : fates_.inserted);
      apply(change, row_, row_, exists_);
      exists_ = true;
      return;
    }
    ++(exists_ ? fates_.deleted : fates_.duplicate);
    if (const Cell at = has_value(sequence) ? sequence : reached; !rules_.is_scan && is_below(deleted_at_, at)) {
      deleted_at_ = std::string(at);
      buried_ = change.cells;
    }
    change.head.act == Act::hide ? apply(change, row_, row_, exists_) : row_.clear();
    exists_ = false;
  }

  void settle() {
    // Another writer may have added rows with this key.
    for (size_t index = exists_ ? 1 : 0; index < positions_.size(); ++index) outcome_.remove(positions_[index]);
    if (!exists_) {
      if (!buried_.empty()) context_.tombstones->add(buried_, deleted_at_);
    } else if (positions_.empty()) {
      outcome_.insert(closed(row_));
    } else {
      const bool may_equal = rules_.sequence_in(row_) == rules_.sequence_in(stored_);
      outcome_.replace({positions_.front(), stored_}, closed(row_), may_equal);
    }
  }

  std::vector<RowPosition> positions_;
  std::string stored_;
  /// The row's last values, also while it is hidden.
  std::string row_;
  bool exists_ = false;
  bool is_touched_ = false;
  bool is_unsure_ = false;
  /// The cell of the highest sequence value at which the key was deleted, and that deletion's cells if it is new.
  std::string deleted_at_;
  std::string buried_;
};

}  // namespace

// Where a key's uniqueness is checked late, one statement may move a row to a key before it moves another away. The
// removal is then not of the row that arrived, unless it has that row's values.
bool Resolver::is_passing_through(KeyWalk& walk, Change& arrival) {
  arrival.cells = held_ = arrival.cells;
  const std::optional<Change> next = walk.next_change();
  if (!next) return false;
  if (next->head.act == Act::remove && next->head.time_us == arrival.head.time_us) return next->cells == arrival.cells;
  walk.repeat_change();
  return false;
}

bool Resolver::counts_in_scan(const Change& change, bool is_first) {
  // A list that moves while it is paged may give a row twice.
  if (schema_.is_key_unique) {
    if (!schema_.sequence) return true;
    const Cell sequence = rules_.sequence_in(change.cells);
    if (!is_first && compare_cells(schema_.kind_of(*schema_.sequence), sequence, held_) < 0) return false;
    held_ = sequence;
    return true;
  }
  // The user's key need only be unique among the rows that are not marked as deleted.
  if (change.head.act != Act::put) return !has_put_;
  if (!std::exchange(has_put_, true)) return true;
  std::vector<Cell> key;
  key.reserve(schema_.key.size());
  for (const size_t column : schema_.key) key.push_back(cell_at(change.cells, column));
  fail_repeated_key(schema_, key);
}

std::optional<Change> Resolver::next_change(KeyWalk& walk, std::string_view row) {
  if (rules_.guards_key()) return guard_.next_change(walk, row);
  while (auto change = walk.next_change()) {
    const bool is_first = !std::exchange(has_changes_, true);
    if (rules_.keys_only) break;
    if (rules_.is_scan ? !counts_in_scan(*change, is_first) : guard_.is_of_hidden_row(*change, row)) continue;
    const bool arrives = !row.empty() && change->head.act == Act::put && change->head.move != 0;
    if (!arrives || !is_passing_through(walk, *change)) return change;
  }
  return std::nullopt;
}

void Resolver::apply(const Change& change, std::string& row, std::string_view earlier, bool is_same_row) {
  if (!change.head.has_gaps) {
    row = change.cells;
  } else if (const std::string moved =
                 change.head.move != 0 && context_.moved != nullptr ? context_.moved->row_before(change.head.move) : "";
             !moved.empty()) {
    row = with_gaps_filled(schema_, change.cells, moved, true);
  } else {
    row = with_gaps_filled(schema_, change.cells, earlier, is_same_row);
  }
}

std::string_view Resolver::closed(std::string_view row) {
  return has_gaps_ ? closed_ = with_gaps_closed(schema_, row) : row;
}

std::unique_ptr<Resolver> make_current_resolver(const Resolver::Context& context, Outcome& outcome) {
  return std::make_unique<CurrentResolver>(context, outcome);
}

}  // namespace freshet
