// The log's statistics rule out most files. Of the others, the identity's ordered columns are read and looked up in a
// filter of the changes; and the rest of what is needed only from the files that have a match.

#include "engine/connectors/sink/row_finder.h"

#include <algorithm>
#include <numeric>

#include "engine/connectors/sink/key_walk.h"
#include "engine/delta/merge/key_filter.h"

namespace freshet {
namespace {

class Finder {
 public:
  Finder(const MergeRules& rules, const StoredRows& rows, const SinkBudget& budget)
      : rules_(rules),
        schema_(rules.schema),
        rows_(rows),
        ordered_(rules.log.identity().ordered()),
        is_history_(schema_.keeping == Keeping::history),
        takes_all_(rules.reaches_all_keys() && !is_history_),
        filter_(takes_all_ ? 0 : rules.log.changes().records(), budget.filter_bytes()),
        may_hold_(rows.files().size(), rules.reaches_all_keys() || rules.log.changes().records() > 0) {}

  /// Learns what the changes are about.
  void survey(std::span<const ColumnBounds> first_bounds) {
    if (!takes_all_) read_changes(first_bounds);
    if (!is_history_) return;
    for (const Truncation& truncation : rules_.log.truncations()) {
      if (!schema_.sequence) lower_to(cell_of(Kind::timestamp, {.integer = truncation.time_us}));
    }
    // A row that was hidden, and comes back, has its unsent values in a closed version.
    if (rules_.log.has_unsent() && rules_.hides_rows) lowest_ = kNullCell;
    const std::vector<ColumnBounds> ends = bounds_of(rows_, schema_.end);
    for (size_t file = 0; file < ends.size(); ++file) {
      const bool is_of_the_past = lowest_.empty() || !ends[file].may_reach(schema_.kind_of(schema_.end), lowest_);
      if (!ends[file].has_nulls && is_of_the_past) may_hold_[file] = false;
    }
  }

  void choose_columns() {
    std::vector<size_t> others = rules_.log.carried_columns();
    others.append_range(schema_.partition);
    if (rules_.guards_key()) others.append_range(schema_.primary_key);
    if (schema_.sequence) others.push_back(*schema_.sequence);
    if (schema_.rescued && (has_null_key_ || takes_all_)) others.push_back(*schema_.rescued);
    if (schema_.keeping != Keeping::current || (schema_.needs_old_rows && !rules_.is_scan)) {
      others.resize(schema_.ids.size());
      std::ranges::iota(others, 0);
    }
    columns_ = ordered_;
    std::vector<bool> is_read(schema_.ids.size());
    for (const size_t column : ordered_) is_read[column] = true;
    for (const size_t column : others) {
      if (!is_read[column]) columns_.push_back(column);
      is_read[column] = true;
    }
  }

  void read_files(Sorter& found, unsigned threads) {
    std::vector<size_t> files;
    for (size_t file = 0; file < may_hold_.size(); ++file) {
      if (may_hold_[file]) files.push_back(file);
    }
    std::atomic<size_t> next = 0;
    run_workers(std::min<size_t>(threads, files.size()), [&](unsigned) {
      Sorter::Feed feed(found);
      for (size_t index = next++; index < files.size(); index = next++) read_file(files[index], feed);
      feed.flush();
    });
  }

  void read_tombstones(const TombstoneStore& tombstones, Sorter& found) const {
    Sorter::Feed feed(found);
    tombstones.scan([&](const Column& chunk) {
      hand_over(chunk, tombstones.columns(), filter_.matches(chunk, ordered_.size()), std::nullopt, feed);
    });
    feed.flush();
  }

  const std::string& highest() const { return highest_; }

 private:
  void lower_to(Cell sequence) {
    if (lowest_.empty() || compare_cells(schema_.kind_of(schema_.start), sequence, lowest_) < 0) lowest_ = sequence;
  }

  void raise(std::string& highest, Cell sequence) const {
    if (compare_cells(schema_.kind_of(schema_.start), sequence, highest) > 0) highest = sequence;
  }

  void note_sequence(const Change& change) {
    if (!schema_.sequence) {
      if (change.head.time_us >= earliest_us_) return;
      earliest_us_ = change.head.time_us;
      return lower_to(cell_of(Kind::timestamp, {.integer = earliest_us_}));
    }
    const Cell sequence = rules_.sequence_in(change.cells);
    if (has_value(sequence) || change.head.act == Act::put) lower_to(has_value(sequence) ? sequence : kNullCell);
    if (rules_.reaches_all_keys()) raise(highest_, sequence);
  }

  void read_changes(std::span<const ColumnBounds> first_bounds) {
    std::vector<std::vector<ColumnBounds>> bounds(ordered_.size());
    std::vector<BoundsSieve> sieves;
    for (size_t part = 0; part < ordered_.size(); ++part) {
      if (part > 0) bounds[part] = bounds_of(rows_, ordered_[part]);
      sieves.emplace_back(schema_.kind_of(ordered_[part]), part == 0 ? first_bounds : bounds[part]);
    }
    std::vector<Cell> key(ordered_.size());
    for (Sorter::Cursor cursor(rules_.log.changes()); cursor.has_record() && !rules_.keys_only; cursor.next()) {
      const Change change = Change::at(cursor);
      for (size_t part = 0; part < key.size(); ++part) {
        key[part] = cell_at(change.cells, ordered_[part]);
        has_null_key_ |= !has_value(key[part]);
        sieves[part].add(key[part]);
      }
      filter_.add(key);
      if (is_history_) note_sequence(change);
    }
    if (rules_.reaches_all_keys()) return;
    for (const BoundsSieve& sieve : sieves) {
      const std::vector<bool> may_hold = sieve.may_hold();
      for (size_t file = 0; file < may_hold.size(); ++file) may_hold_[file] = may_hold_[file] && may_hold[file];
    }
  }

  bool has_match(size_t file) const {
    bool matches = false;
    rows_.scan(file, ordered_, [&](const Column& chunk) {
      matches = !filter_.matches(chunk, ordered_.size()).empty();
      return !matches;
    });
    return matches;
  }

  const Column& column_in(const Column& chunk, size_t column) const {
    return chunk.children[std::ranges::find(columns_, column) - columns_.begin()];
  }

  /// The current versions, and those that ended so late that a change may fall inside them or follow on.
  std::vector<uint32_t> versions_wanted(const Column& chunk, std::span<const uint32_t> matches,
                                        std::string& highest) const {
    const Column& current = column_in(chunk, schema_.current);
    const Column& end = column_in(chunk, schema_.end);
    const bool takes_current = rules_.reaches_all_keys();
    const Column* sequence = takes_current && schema_.sequence ? &column_in(chunk, *schema_.sequence) : nullptr;
    std::vector<uint32_t> wanted;
    auto match = matches.begin();
    for (uint32_t row = 0; row < chunk.length; ++row) {
      const bool is_match = match != matches.end() && *match == row;
      if (is_match) ++match;
      if (!is_match && !takes_current) continue;
      if (Column::bit(current.values, row)) {
        wanted.push_back(row);
        if (sequence != nullptr) raise(highest, cell_of(*sequence, row));
      } else if (is_match && !lowest_.empty() && compare_cells(end.kind, cell_of(end, row), lowest_) >= 0) {
        wanted.push_back(row);
      }
    }
    return wanted;
  }

  void read_file(size_t file, Sorter::Feed& feed) {
    const bool is_wide = columns_.size() > ordered_.size() + 1;
    if (is_wide && !ordered_.empty() && !rules_.reaches_all_keys() && !has_match(file)) return;
    std::string highest(kNullCell);
    uint64_t first = 0;
    rows_.scan(file, columns_, [&](const Column& chunk) {
      std::vector<uint32_t> wanted =
          takes_all_ ? std::vector<uint32_t>(chunk.length) : filter_.matches(chunk, ordered_.size());
      if (takes_all_) std::ranges::iota(wanted, 0);
      if (is_history_) wanted = versions_wanted(chunk, wanted, highest);
      hand_over(chunk, columns_, wanted, position_of(file, first), feed);
      first += chunk.length;
      return true;
    });
    const std::scoped_lock lock(mutex_);
    if (is_history_) raise(highest_, highest);
  }

  /// `first` is the position of the chunk's first row, unless it holds tombstones.
  void hand_over(const Column& chunk, std::span<const size_t> columns, std::span<const uint32_t> wanted,
                 std::optional<RowPosition> first, Sorter::Feed& feed) const {
    std::vector<const Column*> sources(schema_.ids.size());
    for (size_t index = 0; index < columns.size(); ++index) sources[columns[index]] = &chunk.children[index];
    Buffer key;
    Buffer record;
    std::vector<Cell> cells;
    for (const uint32_t row : wanted) {
      record.clear();
      for (const Column* source : sources)
        source != nullptr ? append_cell(record, *source, row) : record.push(kNullCell[0]);
      split_cells(record.view(), cells);
      key.clear();
      rules_.log.identity().append(key, cells);
      append_key_number(key, first ? *first + row : StoredRow::kTombstone);
      feed.add(key.view(), record.view());
    }
  }

  const MergeRules& rules_;
  const SyncSchema& schema_;
  const StoredRows& rows_;
  const std::vector<size_t>& ordered_;
  const bool is_history_;
  const bool takes_all_;
  KeyFilter filter_;
  std::vector<bool> may_hold_;
  /// Those that are read: `ordered_`, and then others.
  std::vector<size_t> columns_;
  bool has_null_key_ = false;
  /// The cell of the earliest point in the history that a change is about; empty if there is none.
  std::string lowest_;
  int64_t earliest_us_ = INT64_MAX;
  std::mutex mutex_;
  std::string highest_{kNullCell};
};

}  // namespace

std::string find_rows(const MergeRules& rules, const StoredRows& rows, std::span<const ColumnBounds> first_bounds,
                      const TombstoneStore* tombstones, const SinkBudget& budget, Sorter& found) {
  const bool has_tombstones = tombstones != nullptr && !tombstones->is_empty() && !rules.is_scan;
  if (!rules.log.identity().exists() || (rows.files().empty() && !has_tombstones)) return std::string(kNullCell);
  Finder finder(rules, rows, budget);
  finder.survey(first_bounds);
  finder.choose_columns();
  finder.read_files(found, budget.threads);
  if (has_tombstones) finder.read_tombstones(*tombstones, found);
  found.finish();
  return finder.highest();
}

}  // namespace freshet
