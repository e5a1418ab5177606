#include "engine/connectors/odbc/source_column.h"

#include <chrono>
#include <utility>

#include "engine/base/formatted.h"
#include "engine/values/moment.h"
#include "engine/values/print.h"

namespace freshet::odbc {
namespace {

/// SQL Server's datetimeoffset.
constexpr SQLSMALLINT kTimestampOffset = -155;
/// Longer values are not given a place of their full size.
constexpr SQLLEN kLongestBound = 8000;
constexpr size_t kShortTextBytes = 64;

bool is_timestamp(const ColumnFacts& facts) {
  return facts.sql_type == SQL_TYPE_TIMESTAMP || facts.sql_type == kTimestampOffset;
}

bool is_zoned(const ColumnFacts& facts) {
  const std::string& name = facts.type_name;
  return facts.sql_type == kTimestampOffset || name == "timestamptz" || name.contains("with time zone") ||
         name.contains("with local time zone");
}

Type decimal(SQLLEN precision, SQLLEN scale) {
  // A number that is rounded to tens or hundreds has as many more digits.
  if (scale < 0 && precision > 0) precision -= std::exchange(scale, 0);
  if (precision <= 0 || std::max(precision, scale) > kDecimalDigits) return Type::of(Kind::string);
  return Type::of(
      ScalarType{Kind::decimal, static_cast<uint8_t>(std::max(precision, scale)), static_cast<uint8_t>(scale)});
}

Type type_of(const ColumnFacts& facts, bool is_key) {
  if (facts.is_binary()) return Type::of(Kind::binary);
  if (is_timestamp(facts)) {
    if (is_key && facts.digits > 6) return Type::of(Kind::string);
    return Type::of(is_zoned(facts) ? Kind::timestamp : Kind::timestamp_ntz);
  }
  switch (facts.sql_type) {
    case SQL_BIT:
      return Type::of(Kind::boolean);
    case SQL_TINYINT:
      return Type::of(Kind::int16);
    case SQL_SMALLINT:
      return Type::of(facts.is_unsigned ? Kind::int32 : Kind::int16);
    case SQL_INTEGER:
      return Type::of(facts.is_unsigned ? Kind::int64 : Kind::int32);
    case SQL_BIGINT:
      return facts.is_unsigned ? decimal(20, 0) : Type::of(Kind::int64);
    case SQL_REAL:
      return Type::of(Kind::float32);
    case SQL_FLOAT:
    case SQL_DOUBLE:
      return Type::of(facts.type_name == "money" ? Kind::string : Kind::float64);
    case SQL_DECIMAL:
    case SQL_NUMERIC:
      return decimal(facts.size, facts.digits);
    case SQL_TYPE_DATE:
      return Type::of(Kind::date);
    default:
      return Type::of(Kind::string);
  }
}

/// Decimals and times come as text, since drivers round them in ODBC's structures, and drop zones.
Binding binding_of(const ColumnFacts& facts, Kind kind) {
  const bool is_long = facts.size <= 0 || facts.size > kLongestBound || facts.sql_type == SQL_LONGVARBINARY ||
                       facts.sql_type == SQL_LONGVARCHAR || facts.sql_type == SQL_WLONGVARCHAR;
  switch (kind) {
    case Kind::boolean:
      return {SQL_C_BIT, 1};
    case Kind::int16:
    case Kind::int32:
    case Kind::int64:
      return {SQL_C_SBIGINT, sizeof(int64_t)};
    case Kind::float32:
      return {SQL_C_FLOAT, sizeof(float)};
    case Kind::float64:
      return {SQL_C_DOUBLE, sizeof(double)};
    case Kind::binary:
      return {SQL_C_BINARY, is_long ? 0 : static_cast<size_t>(facts.size)};
    case Kind::string:
      // A character may be a surrogate pair, and the size of a number or time leaves out its punctuation.
      return {SQL_C_WCHAR, is_long ? 0 : 4 * static_cast<size_t>(facts.size) + kShortTextBytes};
    default:
      return {SQL_C_CHAR, kShortTextBytes};
  }
}

template <typename T>
std::string bound_bytes(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

SQL_TIMESTAMP_STRUCT timestamp_at(int64_t micros) {
  namespace chrono = std::chrono;
  const chrono::sys_time<chrono::microseconds> time{chrono::microseconds(micros)};
  const auto day = chrono::floor<chrono::days>(time);
  const chrono::year_month_day date(day);
  const chrono::hh_mm_ss clock(time - day);
  return {static_cast<SQLSMALLINT>(int{date.year()}),
          static_cast<SQLUSMALLINT>(unsigned{date.month()}),
          static_cast<SQLUSMALLINT>(unsigned{date.day()}),
          static_cast<SQLUSMALLINT>(clock.hours().count()),
          static_cast<SQLUSMALLINT>(clock.minutes().count()),
          static_cast<SQLUSMALLINT>(clock.seconds().count()),
          static_cast<SQLUINTEGER>(clock.subseconds().count() * 1000)};
}

}  // namespace

SourceColumn::SourceColumn(ColumnFacts described, Server of, bool is_key)
    : facts(std::move(described)), server(of), type(type_of(facts, is_key)), binding(binding_of(facts, type.kind)) {}

std::string SourceColumn::selected(std::string_view name) const {
  if (server == Server::postgres) {
    // Its driver turns infinity into a date, and money into a double.
    if (facts.type_name == "money") return formatted("CAST(CAST({} AS numeric) AS text)", name);
    const bool is_time = is_timestamp(facts) || facts.sql_type == SQL_TYPE_DATE || facts.sql_type == SQL_TYPE_TIME;
    if (is_time) return formatted("CAST({} AS text)", name);
  }
  if (server == Server::oracle) {
    if (facts.type_name == "date") return formatted("TO_CHAR({}, 'SYYYY-MM-DD HH24:MI:SS')", name);
    if (is_timestamp(facts)) {
      return formatted("TO_CHAR({}({}), 'SYYYY-MM-DD HH24:MI:SS.FF9')", is_zoned(facts) ? "SYS_EXTRACT_UTC" : "", name);
    }
    if (facts.sql_type == SQL_DECIMAL || facts.type_name.starts_with("interval")) return formatted("TO_CHAR({})", name);
  }
  return std::string(name);
}

std::string_view SourceColumn::placeholder() const {
  // Oracle would convert the column instead, and use no index.
  return server == Server::oracle && facts.type_name == "date" ? "CAST(? AS DATE)" : "?";
}

Parameter SourceColumn::parameter(const Column& value) const {
  if (type.kind == Kind::binary) return Parameter::binary(value.text(0));
  if (type.kind == Kind::string) {
    // SQL Server orders narrow and wide strings by different rules.
    const bool is_narrow = facts.sql_type == SQL_CHAR || facts.sql_type == SQL_VARCHAR;
    return Parameter::text(value.text(0), is_narrow ? SQL_VARCHAR : SQL_WVARCHAR);
  }
  const Scalar scalar = value.scalar(0);
  switch (type.kind) {
    case Kind::boolean:
      return {SQL_C_BIT, SQL_BIT, std::string(1, static_cast<char>(scalar.integer)), 1};
    case Kind::float32:
      return {SQL_C_FLOAT, SQL_REAL, bound_bytes(static_cast<float>(scalar.real))};
    case Kind::float64:
      return {SQL_C_DOUBLE, SQL_DOUBLE, bound_bytes(scalar.real)};
    case Kind::decimal: {
      std::string text;
      append_scalar(text, type.scalar(), scalar);
      return {SQL_C_CHAR, SQL_DECIMAL, text, type.precision, type.scale};
    }
    case Kind::date: {
      const SQL_TIMESTAMP_STRUCT time = timestamp_at(scalar.integer * kMicrosPerDay);
      return {SQL_C_TYPE_DATE, SQL_TYPE_DATE, bound_bytes(SQL_DATE_STRUCT{time.year, time.month, time.day}), 10};
    }
    // All three servers take a time without a zone for UTC here.
    case Kind::timestamp:
    case Kind::timestamp_ntz:
      return {SQL_C_TYPE_TIMESTAMP, SQL_TYPE_TIMESTAMP, bound_bytes(timestamp_at(scalar.integer)), 26, 6};
    default:
      return {SQL_C_SBIGINT, SQL_BIGINT, bound_bytes(scalar.integer)};
  }
}

}  // namespace freshet::odbc
