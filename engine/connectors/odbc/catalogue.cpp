#include "engine/connectors/odbc/catalogue.h"

#include <algorithm>
#include <array>
#include <map>

#include "engine/base/ascii.h"
#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/connectors/odbc/rows.h"
#include "engine/connectors/table_name.h"

namespace freshet::odbc {
namespace {

std::vector<std::string> spellings(const NamePart& part) {
  std::vector<std::string> found = {part.text};
  if (part.is_quoted) return found;
  for (const auto convert : {ascii_lower, ascii_upper}) {
    std::string text = part.text;
    for (char& c : text) c = convert(c);
    if (!std::ranges::contains(found, text)) found.push_back(text);
  }
  return found;
}

/// In all schemas, if `schema` is unset.
std::vector<TableName> tables_named(Connection& connection, const std::optional<std::string>& schema,
                                    const NamePart& table) {
  std::vector<TableName> found;
  for (const std::string& spelling : spellings(table)) {
    Statement statement(connection, "look up " + printable(table.text));
    statement.list_tables(schema ? connection.pattern(*schema) : "%", connection.pattern(spelling));
    for (const TextRow& row : text_rows(statement)) {
      // A driver that cannot escape a pattern gives more.
      TableName name{row.at(1).value_or(""), row.at(2).value_or("")};
      const bool is_in_schema = !schema || schema->empty() || fold_case(name.schema) == fold_case(*schema);
      if (is_in_schema && fold_case(name.table) == fold_case(spelling)) found.push_back(std::move(name));
    }
    if (!found.empty()) break;
  }
  return found;
}

struct OracleType {
  std::string_view name;
  SQLSMALLINT sql_type;
};
/// By the start of their names. Any other is long text.
constexpr auto kOracleTypes = std::to_array<OracleType>({
    {"number", SQL_DECIMAL},
    {"float", SQL_DECIMAL},
    {"binary_float", SQL_REAL},
    {"binary_double", SQL_DOUBLE},
    {"boolean", SQL_BIT},
    {"date", SQL_TYPE_TIMESTAMP},
    {"timestamp", SQL_TYPE_TIMESTAMP},
    {"interval", SQL_VARCHAR},
    {"char", SQL_VARCHAR},
    {"varchar", SQL_VARCHAR},
    {"nchar", SQL_WVARCHAR},
    {"nvarchar", SQL_WVARCHAR},
    {"raw", SQL_VARBINARY},
    {"long raw", SQL_LONGVARBINARY},
    {"blob", SQL_LONGVARBINARY},
});

/// Oracle's driver calls a NUMBER without a precision a double, and does not tell of zones.
std::vector<ColumnFacts> oracle_columns(Connection& connection, const TableName& name) {
  Statement statement(connection, "describe " + name.shown());
  statement.execute(
      "SELECT column_name, data_type, TO_CHAR(data_precision), TO_CHAR(data_scale), TO_CHAR(data_length) "
      "FROM all_tab_columns WHERE owner = ? AND table_name = ? AND column_id IS NOT NULL ORDER BY column_id",
      {Parameter::text(name.schema), Parameter::text(name.table)});
  std::vector<ColumnFacts> columns;
  for (const TextRow& row : text_rows(statement)) {
    ColumnFacts facts{row.at(0).value_or(""), fold_case(row.at(1).value_or(""))};
    const auto* known = std::ranges::find_if(
        kOracleTypes, [&](const OracleType& type) { return facts.type_name.starts_with(type.name); });
    facts.sql_type = known == kOracleTypes.end() ? SQLSMALLINT{SQL_WLONGVARCHAR} : known->sql_type;
    facts.digits = static_cast<SQLSMALLINT>(std::stoi(row.at(3).value_or("0")));
    facts.size = std::stol(row.at(4).value_or("0"));
    // A number without a scale has a floating point, and stays text of up to 64 characters.
    if (facts.sql_type == SQL_DECIMAL) facts.size = row.at(3) ? std::stol(row.at(2).value_or("38")) : 64;
    columns.push_back(std::move(facts));
  }
  return columns;
}

/// PostgreSQL's driver makes up a precision for a numeric that has none.
bool is_bare_numeric(Connection& connection, const TableName& name, const ColumnFacts& column) {
  return column.sql_type == SQL_NUMERIC && column.size == 28 && column.digits == 6 &&
         first_value(connection, "describe " + name.shown(),
                     "SELECT atttypmod FROM pg_attribute WHERE attrelid = to_regclass(?) AND attname = ?",
                     {Parameter::text(name.sql(connection)), Parameter::text(column.name)}) == "-1";
}

}  // namespace

std::string TableName::sql(const Connection& connection) const {
  return (schema.empty() ? "" : connection.quoted(schema) + ".") + connection.quoted(table);
}

std::string TableName::shown() const { return printable(schema.empty() ? table : schema + "." + table); }

TableName find_table(Connection& connection, const Dialect& dialect, std::string_view from) {
  const std::vector<NamePart> parts = split_table_name(from);
  std::vector<std::optional<std::string>> schemas;
  if (parts.size() == 2) {
    for (std::string& spelling : spellings(parts.front())) schemas.emplace_back(std::move(spelling));
  } else if (dialect.default_schema.empty()) {
    schemas = {""};
  } else {
    schemas = {first_value(connection, "ask for the default schema", dialect.default_schema), std::nullopt};
  }
  for (const std::optional<std::string>& schema : schemas) {
    const std::vector<TableName> found = tables_named(connection, schema, parts.back());
    if (found.size() == 1) return found.front();
    if (found.size() > 1) {
      fail(Exit::usage, "--from {} may mean {} or {}; name the schema", printable(from), found[0].shown(),
           found[1].shown());
    }
  }
  fail("there is no table or view {} that this user can see; check --from, and the database in the connection string",
       printable(from));
}

std::vector<ColumnFacts> table_columns(Connection& connection, const Dialect& dialect, const TableName& name) {
  if (dialect.server == Server::oracle) {
    std::vector<ColumnFacts> columns = oracle_columns(connection, name);
    if (columns.empty())
      fail("{} has no columns that this user can see; if it is a synonym, name its table", name.shown());
    return columns;
  }
  std::vector<ColumnFacts> columns = Statement(connection, "read " + name.shown())
                                         .execute(formatted("SELECT * FROM {} WHERE 1 = 0", name.sql(connection)))
                                         .columns();
  for (ColumnFacts& column : columns) {
    if (dialect.server == Server::postgres && is_bare_numeric(connection, name, column)) column.size = 0;
  }
  return columns;
}

std::vector<std::string> primary_key(Connection& connection, const TableName& name) {
  Statement statement(connection, "ask for the primary key of " + name.shown());
  std::map<int, std::string> by_place;
  for (const TextRow& row : text_rows(statement.list_key(name.schema, name.table))) {
    by_place[std::stoi(row.at(4).value_or("0"))] = row.at(3).value_or("");
  }
  std::vector<std::string> key;
  key.reserve(by_place.size());
  for (auto& [place, column] : by_place) key.push_back(std::move(column));
  return key;
}

}  // namespace freshet::odbc
