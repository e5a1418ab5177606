// Every change is a row, unless the table has it. A scan's rows are matched with the table's by count, and bring them
// their values in the columns that were gained.

#include <algorithm>
#include <map>

#include "engine/connectors/sink/resolver.h"

namespace freshet {
namespace {

class AppendResolver final : public Resolver {
 public:
  using Resolver::Resolver;

  void resolve(KeyWalk& walk) override { rules_.is_scan ? resolve_scan(walk) : resolve_changes(walk); }

 private:
  void insert(const Change& change) {
    outcome_.insert(closed(change.cells));
    ++(change.head.act == Act::put ? fates_.inserted : fates_.deleted);
  }

  /// These may be read any number of times.
  void resolve_changes(KeyWalk& walk) {
    const bool is_stored = walk.next_stored().has_value();
    row_.clear();
    while (const auto change = walk.next_change()) {
      is_stored || change->cells == row_ ? void(++fates_.duplicate) : insert(*change);
      if (rules_.log.identity().exists()) row_ = change->cells;
    }
  }

  void resolve_scan(KeyWalk& walk) {
    std::optional<Change> change = walk.next_change();
    if (!change) return;
    if (may_be_filled_) sort_out_stored(walk, change->head.act);
    for (; change; change = walk.next_change()) {
      if (may_be_filled_ && take_filled(change->cells)) {
        ++fates_.duplicate;
      } else if (const auto stored = may_be_filled_ ? next_blank() : next_stored(walk, change->head.act)) {
        schema_.gained.empty() ? void(++fates_.duplicate) : fill(*stored, *change);
      } else {
        insert(*change);
      }
    }
  }

  /// A row that stands for a deletion is no copy of one that the source has.
  std::optional<StoredRow> next_stored(KeyWalk& walk, Act act) const {
    for (;;) {
      const std::optional<StoredRow> stored = walk.next_stored();
      if (!stored || !schema_.marks || act != Act::put) return stored;
      const Cell mark = cell_at(stored->cells, schema_.marks->change);
      if (!has_value(mark) || (value_of(mark) != kDeleteMark && value_of(mark) != kTruncateMark)) return stored;
    }
  }

  /// Empty if they are all null.
  std::string gained_cells(std::string_view row) const {
    std::string cells;
    bool is_blank = true;
    for (const size_t column : schema_.gained) {
      const Cell cell = cell_at(row, column);
      is_blank &= !has_value(cell);
      cells += cell;
    }
    return is_blank ? "" : cells;
  }

  void sort_out_stored(KeyWalk& walk, Act act) {
    filled_.clear();
    blanks_.clear();
    blanks_taken_ = 0;
    while (const auto stored = next_stored(walk, act)) {
      const std::string cells = gained_cells(stored->cells);
      cells.empty() ? void(blanks_.emplace_back(stored->position, stored->cells)) : void(++filled_[cells]);
    }
  }

  bool take_filled(std::string_view row) {
    const auto found = filled_.find(gained_cells(row));
    if (found == filled_.end()) return false;
    if (--found->second == 0) filled_.erase(found);
    return true;
  }

  std::optional<StoredRow> next_blank() {
    if (blanks_taken_ == blanks_.size()) return std::nullopt;
    const auto& [position, cells] = blanks_[blanks_taken_++];
    return StoredRow{position, cells};
  }

  /// The row keeps its marks, and the values of columns that were dropped.
  void fill(const StoredRow& stored, const Change& change) {
    split_cells(stored.cells, cells_);
    for (const size_t column : schema_.gained) cells_[column] = cell_at(change.cells, column);
    row_.clear();
    for (const Cell cell : cells_) row_ += cell;
    outcome_.replace(stored, row_, true);
    ++fates_.updated;
  }

  /// Whether a log has brought rows with values in the gained columns. Those match only their equals, and go first.
  const bool may_be_filled_ =
      std::ranges::any_of(schema_.gained, [this](size_t column) { return schema_.is_stored(column); });
  /// The identity's stored rows: how many have each run of gained cells, and those that have no such values.
  std::map<std::string, size_t> filled_;
  std::vector<std::pair<RowPosition, std::string>> blanks_;
  size_t blanks_taken_ = 0;
  std::string row_;
  std::vector<Cell> cells_;
};

}  // namespace

std::unique_ptr<Resolver> make_append_resolver(const Resolver::Context& context, Outcome& outcome) {
  return std::make_unique<AppendResolver>(context, outcome);
}

}  // namespace freshet
