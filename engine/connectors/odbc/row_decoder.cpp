#include "engine/connectors/odbc/row_decoder.h"

#include <cstring>
#include <utility>

#include "engine/base/formatted.h"
#include "engine/base/text.h"
#include "engine/connectors/odbc/wide_text.h"
#include "engine/values/moment.h"
#include "engine/values/number.h"

namespace freshet::odbc {
namespace {

constexpr size_t kFullBytes = 512 * kKiB;

Type structure_of(const std::vector<SourceColumn>& columns) {
  std::vector<Field> fields;
  fields.reserve(columns.size());
  for (const SourceColumn& column : columns) fields.push_back({column.facts.name, column.type});
  return Type::structure(std::move(fields));
}

template <typename T>
T load(std::string_view cell) {
  T value;
  std::memcpy(&value, cell.begin(), sizeof value);
  return value;
}

}  // namespace

std::optional<ReadTime> read_time(std::string_view text) {
  TextCursor cursor(trim(text));
  MomentFields fields;
  const auto take = [&](char mark, int& part) { return cursor.take(mark) && cursor.take_number(2, 2, part); };
  if (!cursor.take_number(4, 4, fields.year) || !take('-', fields.month) || !take('-', fields.day)) return std::nullopt;
  bool is_exact = true;
  if (!cursor.done()) {
    if (!take(' ', fields.hour) || !take(':', fields.minute) || !take(':', fields.second)) return std::nullopt;
    if (cursor.take('.')) {
      if (!fields.take_fraction(cursor, 6)) return std::nullopt;
      is_exact = cursor.take_digits().find_first_not_of('0') == std::string_view::npos;
    }
    cursor.take(' ');
    if (!cursor.done()) fields.zone = Zone::take_offset(cursor);
  }
  const std::optional<Moment> moment = cursor.done() ? fields.resolve() : std::nullopt;
  return moment ? std::optional(ReadTime{moment->micros, is_exact}) : std::nullopt;
}

RowDecoder::RowDecoder(std::vector<SourceColumn> columns)
    : columns_(std::move(columns)), type_(structure_of(columns_)), changes_(type_) {}

std::vector<Binding> RowDecoder::bindings() const {
  std::vector<Binding> bindings;
  bindings.reserve(columns_.size());
  for (const SourceColumn& column : columns_) bindings.push_back(column.binding);
  return bindings;
}

std::string RowDecoder::select_list(const Connection& connection) const {
  return comma_list(columns_, [&](const SourceColumn& column) {
    return column.selected("t." + connection.quoted(column.facts.name));
  });
}

bool RowDecoder::is_full() const { return bytes_ >= kFullBytes; }

void RowDecoder::append(std::span<const Cell> cells) {
  for (size_t index = 0; index < columns_.size(); ++index) {
    Column& column = changes_.rows.children[index];
    const Cell& cell = cells[index];
    cell ? append_value(columns_[index], *cell, column) : column.append_nulls(1);
    bytes_ += sizeof(int64_t) + (is_text(column.kind) ? cell.value_or("").size() : 0);
  }
  changes_.rows.append_structure();
}

void RowDecoder::append_value(const SourceColumn& source, std::string_view cell, Column& column) {
  switch (column.kind) {
    case Kind::boolean:
      return column.append_boolean(cell.front() != 0);
    case Kind::float32:
      return column.append(load<float>(cell));
    case Kind::float64:
      return column.append(load<double>(cell));
    case Kind::binary:
      return column.append_text(cell);
    case Kind::string:
      return append_string(source, cell, column);
    case Kind::decimal: {
      Number number;
      Scalar value{};
      if (!number.read(trim(cell), '.', true) || !number.convert(source.type.scalar(), value)) break;
      return column.append(value.decimal);
    }
    case Kind::date:
    case Kind::timestamp:
    case Kind::timestamp_ntz: {
      const std::optional<ReadTime> time = read_time(cell);
      if (!time) break;
      if (!time->is_exact) rescue(source, cell);
      return column.append_scalar({.integer = column.kind == Kind::date ? time->micros / kMicrosPerDay : time->micros});
    }
    default:
      return column.append_scalar({.integer = load<int64_t>(cell)});
  }
  column.append_nulls(1);
  rescue(source, cell);
}

void RowDecoder::append_string(const SourceColumn& source, std::string_view cell, Column& column) {
  if (!narrow(cell, text_)) {
    std::string units;
    for (size_t at = 0; at + 1 < cell.size(); at += 2) units += formatted("U+{:04X} ", load<uint16_t>(cell.substr(at)));
    rescue(source, units);
  }
  if (source.facts.sql_type == SQL_GUID) text_ = fold_case(text_);
  column.append_text(text_);
}

void RowDecoder::rescue(const SourceColumn& source, std::string_view text) {
  changes_.rescue_text(changes_.rows.length, source.facts.name, printable(trim(text)));
}

}  // namespace freshet::odbc
