#include "engine/connectors/sink/row_mapper.h"

#include <algorithm>

#include "engine/base/text.h"
#include "engine/connectors/sink/change_queue.h"
#include "engine/delta/merge/widening.h"

namespace freshet {
namespace {

/// Delta stores a partition's empty string as null, and a row must equal what is stored of it.
void make_empty_null(Column& column) {
  Column result(Type::of(Kind::string));
  for (size_t row = 0; row < column.length; ++row) {
    column.text(row).empty() ? result.append_nulls(1) : result.append_text(column.text(row));
  }
  column = std::move(result);
}

}  // namespace

RowMapper::RowMapper(const SyncSchema& schema, const SourceShape& shape, const SyncSettings& settings, bool keys_only)
    : schema_(schema), columns_(Type::structure({})), rows_(schema.type) {
  const auto route = [&](size_t column) {
    const size_t place = schema.places[column];
    const Type& from = schema.source_types[column];
    columns_.fields.push_back(shape.columns.fields[column]);
    routes_.push_back({place, &from, has_same_layout(from, schema.type.fields[place].type)});
  };
  if (keys_only) {
    for (const size_t place : schema.key) {
      const auto column = std::ranges::find(schema.places, place);
      if (column != schema.places.end()) route(column - schema.places.begin());
    }
    return;
  }
  for (size_t column = 0; column < schema.places.size(); ++column) route(column);
  if (settings.deleted_when.empty()) return;
  try {
    is_deleted_ =
        bind_expression(parse_expression(settings.deleted_when), columns_,
                        {.now_us = now_ns() / 1000, .lacking_is_null = !shape.is_complete, .is_condition = true});
  } catch (const PlacedError& error) {
    fail(Exit::usage, "--deleted-when {}: {}", shell_word(settings.deleted_when), error.what());
  }
}

void RowMapper::choose_acts(Changes& changes) {
  acts_.assign(changes.rows.length, Act::put);
  for (size_t row = 0; row < changes.kinds.size(); ++row) {
    if (changes.kinds[row] == ChangeKind::remove) acts_[row] = Act::remove;
    if (changes.kinds[row] == ChangeKind::old_row) acts_[row] = Act::none;
  }
  if (!is_deleted_) return;
  const Evaluation result = is_deleted_->evaluate(changes.rows);
  for (const RowFault& fault : result.faults) {
    if (acts_[fault.row] != Act::put) continue;
    fail("--deleted-when cannot be evaluated for a row: {}; change the condition, as with try_cast", fault.reason);
  }
  for (size_t row = 0; row < acts_.size(); ++row) {
    if (!result.is_true(row)) continue;
    if (acts_[row] == Act::put) {
      acts_[row] = Act::hide;
    } else if (schema_.needs_old_rows) {
      // The table has no such row to update, so one goes and another comes.
      if (acts_[row] == Act::none) changes.kinds[row + 1] = ChangeKind::insert;
      acts_[row] = Act::purge;
    }
  }
}

void RowMapper::fill_rescued(const Changes& changes) {
  for (const Changes::Rescued& rescued : changes.rescued) {
    if (!schema_.rescued) {
      fail("no column can hold {}, and the table has no rescue column; add {} STRING to it",
           excerpt(rescued.members, 200), kRescuedColumn);
    }
    Column& column = rows_.children[*schema_.rescued];
    column.pad_to(rescued.row);
    column.append_text('{' + rescued.members + '}');
  }
}

void RowMapper::fill_marks(const Changes& changes, SyncSchema::Marks marks) {
  for (size_t row = 0; row < acts_.size(); ++row) {
    if (acts_[row] == Act::put && changes.kinds.empty()) continue;
    const bool is_insert = !changes.kinds.empty() && changes.kinds[row] == ChangeKind::insert;
    rows_.children[marks.change].pad_to(row);
    rows_.children[marks.change].append_text(acts_[row] != Act::put ? kDeleteMark : is_insert ? "insert" : "update");
    rows_.children[marks.time].pad_to(row);
    rows_.children[marks.time].append(time_of(changes, row));
  }
}

Column& RowMapper::map(Changes& changes) {
  choose_acts(changes);
  rows_.truncate(0);
  rows_.length = changes.rows.length;
  for (size_t column = 0; column < routes_.size(); ++column) {
    const Route& route = routes_[column];
    Column& values = changes.rows.children[column];
    if (route.is_same) {
      swap_rows(rows_.children[route.place], values);
    } else {
      rows_.children[route.place] =
          widened(std::exchange(values, Column(*route.from)), *route.from, schema_.type.fields[route.place].type);
    }
  }
  for (const size_t column : schema_.partition) {
    if (schema_.kind_of(column) == Kind::string) make_empty_null(rows_.children[column]);
  }
  fill_rescued(changes);
  if (schema_.marks) fill_marks(changes, *schema_.marks);
  rows_.seal();
  return rows_;
}

}  // namespace freshet
