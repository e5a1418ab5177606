#include "engine/connectors/sink/change_log.h"

#include "engine/base/error.h"
#include "engine/delta/merge/widening.h"

namespace freshet {
namespace {

/// Where a column of the last schema is in an earlier one.
struct EarlierColumn {
  std::optional<size_t> column;
  bool is_same = true;
};

std::vector<EarlierColumn> origins_in(const SyncSchema& earlier, const SyncSchema& last) {
  std::vector<std::optional<size_t>> by_id(last.ids.size());
  for (size_t column = 0; column < earlier.ids.size(); ++column) by_id[earlier.ids[column]] = column;
  std::vector<EarlierColumn> origins;
  for (size_t column = 0; column < last.ids.size(); ++column) {
    const std::optional<size_t> old = by_id[last.ids[column]];
    origins.push_back({old, !old || has_same_layout(earlier.type.fields[*old].type, last.type.fields[column].type)});
  }
  return origins;
}

void append_widened(Buffer& out, Cell cell, const Type& from, const Type& to) {
  Column value(from);
  append_to_column(cell, value);
  value.seal();
  append_cell(out, widened(std::move(value), from, to), 0);
}

}  // namespace

ChangeLog::ChangeLog(const SinkBudget& budget, bool is_scan) : budget_(budget), is_scan_(is_scan) { start_sorter(); }

void ChangeLog::start_sorter() {
  sorter_ = std::make_unique<Sorter>(budget_.spill_folder, budget_.change_bytes(), budget_.threads);
  feed_.emplace(*sorter_);
}

void ChangeLog::set_schema(std::shared_ptr<const SyncSchema> schema) {
  constexpr size_t kMostSchemas = 256;
  if (schemas_.size() == kMostSchemas) convert_all();
  const bool is_alike = !schemas_.empty() && schemas_.back()->type == schema->type &&
                        schemas_.back()->key == schema->key && schemas_.back()->sequence == schema->sequence;
  identity_.emplace(*schema, is_scan_);
  is_carried_.resize(schema->ids.size());
  if (is_alike) schemas_.pop_back();
  schemas_.push_back(std::move(schema));
}

void ChangeLog::put(uint64_t ordinal) {
  key_.clear();
  if (identity_->exists()) {
    split_cells(record_.view().substr(sizeof(ChangeHead)), cells_);
    identity_->append(key_, cells_);
  } else {
    append_key_number(key_, ordinal);
  }
  append_key_number(key_, ordinal);
  feed_->add(key_.view(), record_.view());
}

void ChangeLog::add(const Column& rows, std::span<const Act> acts, const Changes& changes) {
  const SyncSchema& schema = *schemas_.back();
  // For each column, the mark that stands for its value in the row at hand, or nothing.
  std::vector<Cell> gaps(rows.children.size());
  for (const size_t column : schema.inactive) {
    gaps[column] = kAbsentCell;
    is_carried_[schema.ids[column]] = true;
  }
  has_unsent_ |= !changes.unchanged.empty();
  auto unchanged = changes.unchanged.begin();
  auto moved = changes.moved.begin();
  for (size_t row = 0; row < rows.length; ++row) {
    if (acts[row] == Act::none) continue;
    ChangeHead head{time_of(changes, row), 0, static_cast<uint16_t>(schemas_.size() - 1), acts[row]};
    head.was_hidden = head.act == Act::purge;
    if (head.was_hidden) head.act = Act::remove;
    is_in_time_order_ &= head.time_us >= std::exchange(last_time_us_, head.time_us);
    const auto first_unchanged = unchanged;
    for (; unchanged != changes.unchanged.end() && unchanged->row == row; ++unchanged) {
      gaps[schema.places[unchanged->column]] = kUnsentCell;
      is_carried_[schema.ids[schema.places[unchanged->column]]] = true;
    }
    head.has_gaps = !schema.inactive.empty() || unchanged != first_unchanged;
    head.is_insert = !changes.kinds.empty() && changes.kinds[row] == ChangeKind::insert;
    if (moved != changes.moved.end() && *moved == row) {
      head.move = ++moves_;
      moves_values_ |= head.has_gaps;
      ++moved;
    } else if (moved != changes.moved.end() && *moved == row + 1) {
      head.move = moves_ + 1;
    }

    record_.clear();
    record_.push(head);
    for (size_t column = 0; column < gaps.size(); ++column) {
      gaps[column].empty() ? append_cell(record_, rows.children[column], row) : record_.append(gaps[column]);
    }
    put(ordinal_++);
    for (auto done = first_unchanged; done != unchanged; ++done) gaps[schema.places[done->column]] = {};
  }
}

void ChangeLog::truncate(int64_t time_us) {
  const SyncSchema& schema = *schemas_.back();
  is_in_time_order_ &= time_us >= std::exchange(last_time_us_, time_us);
  if (schema.keeping == Keeping::history) return truncations_.push_back({ordinal_, time_us});
  if (!schema.marks) {
    is_cleared_ = true;
    moves_ = 0;
    return start_sorter();
  }
  const std::string change = text_cell(kTruncateMark);
  const std::string time = cell_of(Kind::timestamp, {.integer = time_us});
  record_.clear();
  record_.push(ChangeHead{time_us, 0, static_cast<uint16_t>(schemas_.size() - 1)});
  for (size_t column = 0; column < schema.ids.size(); ++column) {
    record_.append(column == schema.marks->change ? Cell(change)
                   : column == schema.marks->time ? Cell(time)
                                                  : kNullCell);
  }
  put(ordinal_++);
}

void ChangeLog::convert_all() {
  feed_->flush();
  const std::unique_ptr<Sorter> old = std::move(sorter_);
  start_sorter();
  old->finish();
  const SyncSchema& last = *schemas_.back();
  std::vector<std::vector<EarlierColumn>> origins;
  origins.reserve(schemas_.size());
  for (const auto& schema : schemas_) origins.push_back(origins_in(*schema, last));
  for (Sorter::Cursor cursor(*old); cursor.has_record(); cursor.next()) {
    Change change = Change::at(cursor);
    const size_t index = std::exchange(change.head.schema, 0);
    split_cells(change.cells, cells_);
    record_.clear();
    record_.push(change.head);
    for (size_t column = 0; column < last.ids.size(); ++column) {
      const EarlierColumn& origin = origins[index][column];
      const Cell cell = origin.column ? cells_[*origin.column] : kNullCell;
      if (origin.is_same || !has_value(cell)) {
        record_.append(cell);
      } else {
        append_widened(record_, cell, schemas_[index]->type.fields[*origin.column].type, last.type.fields[column].type);
      }
    }
    put(change.ordinal);
  }
  schemas_.erase(schemas_.begin(), schemas_.end() - 1);
}

void ChangeLog::finish() {
  if (schemas_.size() > 1) convert_all();
  feed_->flush();
  feed_.reset();
  sorter_->finish();
}

std::vector<size_t> ChangeLog::carried_columns() const {
  const SyncSchema& schema = *schemas_.back();
  std::vector<size_t> columns;
  for (size_t column = 0; column < schema.ids.size(); ++column) {
    if (is_carried_[schema.ids[column]] || (has_unsent_ && column == schema.rescued)) columns.push_back(column);
  }
  return columns;
}

}  // namespace freshet
