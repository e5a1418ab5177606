#include "engine/connectors/postgres/generated_columns.h"

#include <algorithm>

#include "engine/base/text.h"
#include "engine/connectors/postgres/slot.h"

namespace freshet::postgres {

GeneratedColumns::GeneratedColumns(const Relation& relation, const Layout& layout, const Table& table)
    : table_name_(table.name) {
  // A name that only happens to stand in the text costs a needless input.
  const auto reads = [](const Layout::Generated& output, const TableColumn& column) {
    return column.expression.empty() && output.column.expression.contains(column.sql_name);
  };
  const auto logged_as = [&](const TableColumn& column) -> const Relation::Logged* {
    const std::optional<size_t> at = relation.find(column.name);
    return at && relation.columns[*at].type == column.type ? &relation.columns[*at] : nullptr;
  };
  outputs_ = layout.generated;
  for (const TableColumn& column : table.columns) {
    const Relation::Logged* logged = logged_as(column);
    const bool is_identity = logged != nullptr && logged->is_identity && !relation.has_full_identity;
    if (is_identity || std::ranges::any_of(outputs_, [&](const auto& output) { return reads(output, column); })) {
      inputs_.push_back({column, is_identity});
    }
  }
}

std::vector<size_t> GeneratedColumns::places_in(const Relation& relation) const {
  std::vector<size_t> places;
  for (const Input& input : inputs_) {
    const std::optional<size_t> at = relation.find(input.column.name);
    places.push_back(at && relation.columns[*at].type == input.column.type ? *at : SIZE_MAX);
  }
  return places;
}

void GeneratedColumns::add(uint32_t row, std::span<const Cell> cells, std::span<const size_t> places,
                           uint32_t transaction) {
  rows_.push_back(row);
  for (size_t index = 0; Input& input : inputs_) {
    const size_t place = places[index++];
    const Cell cell = place < cells.size() ? cells[place] : Cell();
    scratch_.assign(1, cell.kind).append(cell.bytes);
    append_element(input.cells, cell.kind == Cell::null ? std::nullopt : std::optional<std::string_view>(scratch_));
    if (cell.kind != Cell::unchanged) continue;
    input.has_unchanged = true;
    if (transactions_.empty() || transactions_.back() != transaction) transactions_.push_back(transaction);
  }
}

std::string GeneratedColumns::value_sql(size_t input) const {
  return formatted("pg_catalog.substr(sent.v{}, 2)::{}", input, inputs_[input].column.plain_type);
}

std::string GeneratedColumns::sql() const {
  std::string same_row = "true";
  for (size_t index = 0; index < inputs_.size(); ++index) {
    if (inputs_[index].is_identity)
      same_row += formatted(" AND now.{} = {}", inputs_[index].column.sql_name, value_sql(index));
  }
  std::string arrays;
  std::string names;
  std::string values;
  for (size_t index = 0; index < inputs_.size(); ++index) {
    const TableColumn& column = inputs_[index].column;
    std::string value = value_sql(index);
    // The log does not repeat a large value that an update left alone. The table still has it, unless a later change
    // replaced it, which then sets the column right.
    if (inputs_[index].has_unchanged) {
      value = formatted("CASE sent.v{} WHEN 'u' THEN (SELECT now.{} FROM {} now WHERE {} LIMIT 1) ELSE {} END", index,
                        column.sql_name, table_name_, same_row, value);
    }
    arrays += formatted(", pg_catalog.unnest(${}::text[])", index + 2);
    names += formatted(", v{}", index);
    values += formatted(", ({}){}{} AS {}", value, column.collation.empty() ? "" : " COLLATE ", column.collation,
                        column.sql_name);
  }
  const std::string list = comma_list(outputs_, [](const Layout::Generated& output) {
    return formatted("({})::{}", output.column.expression, output.column.declared_type);
  });
  // No column can be named ctid.
  return formatted(
      "SELECT {} FROM (SELECT sent.n AS ctid{} FROM ROWS FROM (pg_catalog.generate_series(1, $1::int){}) sent(n{})) t "
      "ORDER BY t.ctid",
      list, values, arrays, names);
}

void GeneratedColumns::compute(RowBatch& batch, Connection& connection, const ConnectorJob& job) {
  if (rows_.empty()) return;
  if (!transactions_.empty()) await_visible(connection, job, transactions_);
  const std::string statement = sql();
  Connection::Values values = {std::to_string(rows_.size())};
  for (Input& input : inputs_) {
    values.push_back(std::exchange(input.cells, "{") + '}');
    input.has_unchanged = false;
  }
  connection.begin();
  connection.use_own_search_path();
  const Result result = connection.run(statement, values);
  connection.commit();

  for (int index = 0; const uint32_t row : rows_) {
    Row computed = result[index++];
    for (const Layout::Generated& output : outputs_) {
      const bool is_null = computed.next_is_null();
      const std::string_view text = computed.view();
      if (!is_null) batch.put(row, output.index, output.column.value, Format::text, text);
    }
  }
  rows_.clear();
  transactions_.clear();
}

}  // namespace freshet::postgres
