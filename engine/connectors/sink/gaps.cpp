#include "engine/connectors/sink/gaps.h"

#include <algorithm>

#include "engine/base/error.h"
#include "engine/delta/json_object.h"
#include "engine/formats/json/parts.h"
#include "engine/schema/names.h"

namespace freshet {
namespace {

/// The member of the rescue column that lists the columns whose values could not be had.
constexpr std::string_view kUnsentMember = "_unsent";

std::vector<JsonPart> members_of(Cell rescued) {
  return has_value(rescued) ? json_parts(value_of(rescued)) : std::vector<JsonPart>();
}

std::string cell_of_members(const std::vector<JsonPart>& members) {
  JsonObject object;
  for (const JsonPart& member : members) object.raw(member.name, member.json);
  return object.empty() ? std::string(kNullCell) : text_cell(object.json());
}

std::string joined(std::span<const Cell> cells) {
  std::string row;
  for (const Cell cell : cells) row += cell;
  return row;
}

std::vector<std::string> unsent_names(const SyncSchema& schema, std::span<const Cell> cells) {
  std::vector<std::string> names;
  for (size_t column = 0; column < cells.size(); ++column) {
    if (cells[column] == kUnsentCell) names.push_back(source_name(schema.type.fields[column]));
  }
  return names;
}

}  // namespace

std::string with_gaps_filled(const SyncSchema& schema, std::string_view row, std::string_view earlier,
                             bool is_same_row) {
  if (earlier.empty()) return std::string(row);
  std::vector<Cell> cells;
  cells.reserve(schema.ids.size());
  split_cells(row, cells);
  std::string rescued;
  if (const Cell old = schema.rescued ? cell_at(earlier, *schema.rescued) : kNullCell; has_value(old)) {
    const std::vector<std::string> unsent = unsent_names(schema, cells);
    std::vector<JsonPart> members = members_of(cells[*schema.rescued]);
    const size_t own = members.size();
    for (JsonPart& member : members_of(old)) {
      const bool is_carried =
          member.name == kUnsentMember ? !unsent.empty() : std::ranges::contains(unsent, member.name);
      if (is_carried) members.push_back(std::move(member));
    }
    if (members.size() > own) cells[*schema.rescued] = rescued = cell_of_members(members);
  }
  for (Cell& cell : cells) {
    const Cell old = take_cell(earlier);
    if (cell == kUnsentCell || (is_same_row && cell == kAbsentCell)) cell = old;
  }
  return joined(cells);
}

std::string with_gaps_closed(const SyncSchema& schema, std::string_view row) {
  std::vector<Cell> cells;
  cells.reserve(schema.ids.size());
  split_cells(row, cells);
  std::string rescued;
  if (const std::vector<std::string> unsent = unsent_names(schema, cells); !unsent.empty()) {
    if (!schema.rescued) {
      fail(
          "the source did not send a row's unchanged {}, and the table does not have it; add {} STRING to the table, "
          "which then names such values",
          printable(unsent.front()), kRescuedColumn);
    }
    std::vector<JsonPart> members = members_of(cells[*schema.rescued]);
    std::erase_if(members, [](const JsonPart& member) { return member.name == kUnsentMember; });
    std::string list;
    for (const std::string& name : unsent) append_json_string(list += list.empty() ? "[" : ",", name);
    members.push_back({std::string(kUnsentMember), list + "]"});
    cells[*schema.rescued] = rescued = cell_of_members(members);
  }
  for (Cell& cell : cells) cell = has_value(cell) ? cell : kNullCell;
  return joined(cells);
}

// Keys come in their own order, so a row may be wanted before it is known. One pass notes each old key's row as far as
// that key's own changes tell; a second, in the order of the moves, completes each from the move before it.
MovedRows::MovedRows(const SyncSchema& schema, const ChangeLog& log, const Sorter& stored,
                     const std::string& spill_folder)
    : entries_(spill_folder), rows_(spill_folder) {
  store(log.moves_to_follow() + 1, {}, 0);
  for (KeyWalk walk(log.changes(), stored, {}, {}); walk.next_key();) follow_key(schema, walk);
  for (uint32_t move = 1; move <= log.moves_to_follow(); ++move) {
    const Entry entry = entry_of(move);
    if (entry.source != 0) store(move, with_gaps_filled(schema, row_at(entry), row_before(entry.source), true), 0);
  }
}

void MovedRows::follow_key(const SyncSchema& schema, KeyWalk& walk) {
  std::string row;
  uint32_t source = 0;
  // The current version is wanted, or else the last.
  const auto is_later = [&](std::string_view cells) {
    return schema.keeping == Keeping::history &&
           compare_cells(schema.kind_of(schema.start), cell_at(cells, schema.start), cell_at(row, schema.start)) > 0;
  };
  while (const auto stored = walk.next_stored()) {
    if (stored->position != StoredRow::kTombstone && (row.empty() || is_later(stored->cells))) row = stored->cells;
  }
  while (const auto change = walk.next_change()) {
    if (change->head.was_hidden) continue;
    if (change->head.act == Act::remove) {
      if (change->head.move != 0) store(change->head.move, row, source);
      row.clear();
      source = 0;
    } else if (change->head.move != 0) {
      row = change->cells;
      source = change->head.move;
    } else {
      row = with_gaps_filled(schema, change->cells, row, true);
    }
  }
}

MovedRows::Entry MovedRows::entry_of(uint32_t move) const {
  Entry entry;
  entries_.read(move * sizeof entry, {reinterpret_cast<char*>(&entry), sizeof entry});
  return entry;
}

std::string MovedRows::row_at(const Entry& entry) const {
  std::string row(entry.bytes, '\0');
  rows_.read(entry.offset, row);
  return row;
}

void MovedRows::store(uint32_t move, std::string_view row, uint32_t source) {
  const Entry entry{rows_.append(row), static_cast<uint32_t>(row.size()), source};
  entries_.write(move * sizeof entry, {reinterpret_cast<const char*>(&entry), sizeof entry});
}

}  // namespace freshet
