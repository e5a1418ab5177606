#include "engine/flows/show.h"

#include "engine/base/text.h"
#include "engine/delta/scan.h"
#include "engine/flows/named_table.h"
#include "engine/schema/type_text.h"

namespace freshet {
namespace {

constexpr size_t kCellBytes = 48;

std::string cell_text(const Type& type, const Column& column, size_t row, size_t bytes) {
  if (column.kind == Kind::null || !column.is_valid(row)) return "null";
  if (type.kind == Kind::string) return excerpt(column.text(row), bytes);
  std::string json;
  append_json(json, type, column, row, JsonStyle::display);
  // Dates, times and base64 need no escapes, so their quotes can simply go.
  return excerpt(json.starts_with('"') ? json.substr(1, json.size() - 2) : json, bytes);
}

/// Returns whether rows were left out.
bool for_each_row(const DeltaTable& table, uint64_t limit, const std::function<void(const Column&, size_t)>& take) {
  uint64_t room = limit == 0 ? UINT64_MAX : limit;
  bool more = false;
  for (const DataFile& file : table.files()) {
    scan_file(table, file, table.schema(), [&](const Column& chunk) {
      more = chunk.length > room;
      for (size_t row = 0; row < chunk.length && room > 0; ++row, --room) take(chunk, row);
      return !more;
    });
    if (more) break;
  }
  return more;
}

std::vector<TextTable::Heading> headings_of(const Type& type) {
  std::vector<TextTable::Heading> headings;
  headings.reserve(type.fields.size());
  for (const Field& field : type.fields) headings.push_back({field.name, is_number(field.type.kind)});
  return headings;
}

}  // namespace

RowPrinter::RowPrinter(Type type, bool as_json, JsonStyle style, size_t cell_bytes, const Printer& printer)
    : type_(std::move(type)),
      as_json_(as_json),
      style_(style),
      cell_bytes_(cell_bytes),
      printer_(printer),
      table_(headings_of(type_), printer) {}

void RowPrinter::add(const Column& chunk, size_t row) {
  if (as_json_) {
    line_.clear();
    append_json(line_, type_, chunk, row, style_);
    return printer_(line_ += '\n');
  }
  std::vector<std::string> cells(type_.fields.size());
  for (size_t i = 0; i < cells.size(); ++i)
    cells[i] = cell_text(type_.fields[i].type, chunk.children[i], row, cell_bytes_);
  table_.add(std::move(cells));
}

bool show_rows(const std::string& table, uint64_t limit, bool as_json, JsonStyle style, const Printer& printer) {
  const NamedTable named(table);
  RowPrinter out(named.table.schema(), as_json, style, kCellBytes, printer);
  const bool more = for_each_row(named.table, limit, [&](const Column& chunk, size_t row) { out.add(chunk, row); });
  out.finish();
  return more;
}

void show_schema(const std::string& table, bool as_json, const Printer& printer) {
  const NamedTable named(table);
  if (as_json) return printer(schema_to_json(named.table.schema()) + '\n');
  print_columns(named.table.schema(), printer);
}

void print_columns(const Type& schema, const Printer& printer) {
  TextTable out({{"column"}, {"type"}}, printer);
  for (const Field& field : schema.fields) {
    out.add({path_text({field.name}), type_text(field.type) + (field.nullable ? "" : " NOT NULL")});
  }
  out.finish();
}

}  // namespace freshet
