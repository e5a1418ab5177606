// SCD type 2. Each change splits the key's time line at its sequence value, wherever that falls. At the end, neighbours
// whose tracked columns are equal are joined again. So the result does not depend on the order in which changes came,
// and a transaction that undoes its own change leaves no version.

#include <algorithm>

#include "engine/connectors/sink/resolver.h"

namespace freshet {
namespace {

struct Version {
  /// Cells. `end` is null while it is current.
  std::string start;
  std::string end{kNullCell};
  bool is_current = true;
  /// Its three history cells mean nothing.
  std::string row;
  /// Whether it may differ from what is stored.
  bool is_touched = true;
  /// The stored row that it is, unless that is empty.
  std::string stored;
  RowPosition position = 0;
};

class HistoryResolver final : public Resolver {
 public:
  using Resolver::Resolver;

  void resolve(KeyWalk& walk) override {
    read_stored(walk);
    start_key();
    auto truncation = rules_.log.truncations().begin();
    // Of several in a row, only the first finds anything to close.
    const auto truncate_until = [&](uint64_t ordinal) {
      const auto end =
          std::ranges::upper_bound(truncation, rules_.log.truncations().end(), ordinal, {}, &Truncation::ordinal);
      if (truncation != end && exists())
        close(schema_.sequence ? kNullCell : time_cell(truncation->time_us), truncation->time_us);
      truncation = end;
    };
    const auto present = [&] {
      return exists() && truncation == rules_.log.truncations().end() ? versions_.back().row : std::string_view();
    };
    while (const auto change = next_change(walk, present())) {
      truncate_until(change->ordinal);
      take(*change);
      if (versions_.size() >= next_flush_) flush_past();
    }
    truncate_until(UINT64_MAX);
    if (!has_changes() && exists() && rules_.sweeps(rules_.sequence_in(versions_.back().row))) {
      close(kNullCell, rules_.time_us);
    }
    join_equal_neighbours();
    for (const Version& version : versions_) write(version);
  }

 private:
  static constexpr size_t kManyVersions = 1024;

  int compare(Cell left, Cell right) const { return compare_cells(kind_, left, right); }
  Cell later(Cell left, Cell right) const { return compare(left, right) < 0 ? right : left; }
  bool exists() const { return !versions_.empty() && versions_.back().is_current; }
  bool covers(const Version& version, Cell at) const { return version.is_current || compare(at, version.end) < 0; }

  /// The first version that starts after `at`.
  std::vector<Version>::iterator after(Cell at) {
    return std::ranges::partition_point(versions_,
                                        [&](const Version& version) { return compare(version.start, at) <= 0; });
  }

  Cell time_cell(int64_t time_us) {
    if (time_.empty() || time_us != time_us_) {
      time_ = cell_of(kind_, {.integer = kind_ == Kind::date ? time_us / kMicrosPerDay : time_us});
    }
    time_us_ = time_us;
    return time_;
  }

  void read_stored(KeyWalk& walk) {
    versions_.clear();
    deletions_.clear();
    anchor_.clear();
    next_flush_ = kManyVersions;
    while (const auto stored = walk.next_stored()) {
      if (stored->position == StoredRow::kTombstone) {
        deletions_.emplace_back(rules_.sequence_in(stored->cells));
        continue;
      }
      const std::string row(stored->cells);
      versions_.push_back({std::string(cell_at(row, schema_.start)), std::string(cell_at(row, schema_.end)),
                           cell_at(row, schema_.current) == true_, row, false, row, stored->position});
      // A change to untracked columns has shown that the version still held at a later point.
      const Cell confirmed = rules_.sequence_in(row);
      if (!rules_.is_scan && compare(confirmed, versions_.back().start) > 0 && covers(versions_.back(), confirmed)) {
        split(versions_.end() - 1, confirmed)->row = row;
      }
    }
    std::ranges::sort(versions_, [&](const Version& left, const Version& right) {
      const int order = compare(left.start, right.start);
      return order != 0 ? order < 0 : left.is_current < right.is_current;
    });
    std::ranges::sort(deletions_, [&](Cell left, Cell right) { return compare(left, right) < 0; });
  }

  /// Ends a version at `at`, and returns a new one for the rest of its time.
  std::vector<Version>::iterator split(std::vector<Version>::iterator version, Cell at) {
    Version rest{std::string(at), std::exchange(version->end, std::string(at)),
                 std::exchange(version->is_current, false)};
    version->is_touched = true;
    return versions_.insert(version + 1, std::move(rest));
  }

  std::vector<std::string>::iterator deletion_after(Cell at) {
    return std::ranges::partition_point(deletions_, [&](Cell deletion) { return compare(deletion, at) <= 0; });
  }

  /// Lets a version in a gap last until the next one, or the next deletion.
  void extend(std::vector<Version>::iterator version) {
    const auto deletion = deletion_after(version->start);
    Cell end = deletion != deletions_.end() ? Cell(*deletion) : kNullCell;
    const auto next = version + 1;
    if (next != versions_.end() && (!has_value(end) || compare(next->start, end) < 0)) end = next->start;
    version->end = end;
    version->is_current = !has_value(end);
  }

  bool are_equal(std::string_view left, std::string_view right, std::span<const size_t> columns) {
    split_cells(left, cells_);
    split_cells(right, other_cells_);
    return std::ranges::all_of(columns, [&](size_t column) { return cells_[column] == other_cells_[column]; });
  }

  /// Whether it is that of a row which comes before the key's others, rather than of the latest change.
  bool is_outranked(Cell sequence) const {
    return schema_.repeats_keys && !has_value(sequence) && !versions_.empty() &&
           has_value(rules_.sequence_in(versions_.back().row));
  }

  void take(const Change& change) {
    const Cell sequence = schema_.sequence ? rules_.sequence_in(change.cells) : time_cell(change.head.time_us);
    if (change.head.act == Act::put) return put(change, sequence);
    if (is_outranked(sequence)) return void(++fates_.duplicate);
    if (context_.tombstones != nullptr && !rules_.is_scan && has_value(sequence)) {
      const auto next = deletion_after(sequence);
      if (next == deletions_.begin() || *(next - 1) != sequence) {
        deletions_.emplace(next, sequence);
        context_.tombstones->add(change.cells, sequence);
      }
    }
    if (!close(sequence, change.head.time_us)) ++fates_.duplicate;
  }

  void put(const Change& change, Cell sequence) {
    // What a scan shows is so now, and a change without a sequence value can only be taken as the latest.
    if ((rules_.is_scan || !has_value(sequence)) && !versions_.empty() && !is_outranked(sequence)) {
      sequence = later(sequence, exists() ? versions_.back().start : versions_.back().end);
    }
    const std::string at(has_value(sequence) ? sequence : kNullCell);
    auto version = after(at);
    const Version* before = version == versions_.begin() ? nullptr : &*(version - 1);
    const bool is_covered = before != nullptr && covers(*before, at);
    apply(change, row_, before != nullptr ? before->row : std::string_view(), is_covered);
    if (is_covered && are_equal(row_, before->row, schema_.active) &&
        (!schema_.sequence || before->start == at || rules_.is_scan)) {
      ++fates_.duplicate;
      return;
    }
    ++(version != versions_.end() ? fates_.late : is_covered ? fates_.updated : fates_.inserted);
    if (before != nullptr && before->start == at) {
      --version;
    } else {
      version = is_covered ? split(version - 1, at) : versions_.insert(version, Version{at});
    }
    if (!is_covered) extend(version);
    version->row = row_;
    version->is_touched = true;
  }

  /// Returns whether a version was closed.
  bool close(Cell sequence, int64_t time_us) {
    if (rules_.is_scan || !has_value(sequence)) {
      if (!exists()) return false;
      if (!has_value(sequence)) sequence = is_time(kind_) ? time_cell(time_us) : Cell(context_.highest);
      sequence = later(later(sequence, versions_.back().start), rules_.sequence_in(versions_.back().row));
    }
    const std::string at(has_value(sequence) ? sequence : kNullCell);
    const auto next = after(at);
    if (next == versions_.begin() || !covers(*(next - 1), at)) return false;
    Version& version = *(next - 1);
    version.end = at;
    version.is_current = false;
    version.is_touched = true;
    ++fates_.deleted;
    return true;
  }

  void join_equal_neighbours() {
    size_t kept = 0;
    for (Version& version : versions_) {
      // It began and ended in one transaction.
      if (!schema_.sequence && version.stored.empty() && !version.is_current && version.start == version.end) continue;
      Version* last = kept > 0 ? &versions_[kept - 1] : nullptr;
      if (last == nullptr || last->is_current || last->end != version.start ||
          !(last->is_touched || version.is_touched) || !are_equal(last->row, version.row, schema_.tracked)) {
        if (&versions_[kept] != &version) versions_[kept] = std::move(version);
        ++kept;
        continue;
      }
      if (!version.stored.empty()) outcome_.remove(version.position);
      last->end = std::move(version.end);
      last->is_current = version.is_current;
      last->row = with_gaps_filled(schema_, version.row, last->row, true);
      last->is_touched = true;
    }
    versions_.resize(kept);
  }

  /// Bounds the memory of a key that changes very often. Times that only rise cannot reach back to what is written.
  void flush_past() {
    constexpr ptrdiff_t kKept = 2;
    if (!schema_.sequence && rules_.log.is_in_time_order()) {
      const ptrdiff_t past = after(time_) - versions_.begin() - kKept;
      if (past > 0) {
        std::vector<Version> recent(std::move_iterator(versions_.begin() + past), std::move_iterator(versions_.end()));
        versions_.resize(past);
        join_equal_neighbours();
        // The last may still be joined to the next.
        for (size_t index = 1; index < versions_.size(); ++index) write(versions_[index - 1]);
        if (!versions_.empty()) recent.insert(recent.begin(), std::move(versions_.back()));
        versions_ = std::move(recent);
      }
    }
    next_flush_ = 2 * versions_.size() + kManyVersions;
  }

  /// A new version goes beside an old one whose file is being written anyway.
  void write(const Version& version) {
    if (!version.is_touched) return;
    split_cells(closed(version.row), cells_);
    cells_[schema_.start] = version.start;
    cells_[schema_.end] = version.end;
    cells_[schema_.current] = version.is_current ? true_ : false_;
    row_.clear();
    for (const Cell cell : cells_) row_ += cell;
    if (version.stored.empty()) {
      if (anchor_.empty() || !outcome_.put_at({anchor_position_, anchor_}, row_, false)) outcome_.insert(row_);
    } else if (row_ != version.stored && outcome_.replace({version.position, version.stored}, row_, false)) {
      anchor_ = version.stored;
      anchor_position_ = version.position;
    }
  }

  const Kind kind_ = schema_.kind_of(schema_.start);
  const std::string true_ = cell_of(Kind::boolean, {.integer = 1});
  const std::string false_ = cell_of(Kind::boolean, {.integer = 0});
  /// The key's, in order. A deletion is the cell of its sequence value.
  std::vector<Version> versions_;
  std::vector<std::string> deletions_;
  size_t next_flush_ = kManyVersions;
  std::string anchor_;
  RowPosition anchor_position_ = 0;

  int64_t time_us_ = 0;
  std::string time_;
  std::string row_;
  std::vector<Cell> cells_;
  std::vector<Cell> other_cells_;
};

}  // namespace

std::unique_ptr<Resolver> make_history_resolver(const Resolver::Context& context, Outcome& outcome) {
  return std::make_unique<HistoryResolver>(context, outcome);
}

}  // namespace freshet
