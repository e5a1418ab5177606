#pragma once

#include <cstdint>
#include <string>

#include "engine/columns/json_text.h"
#include "engine/flows/printing.h"

namespace freshet {

/// Prints rows of one type, as JSON objects or as a table in which values longer than `cell_bytes` are cut.
class RowPrinter {
 public:
  RowPrinter(Type type, bool as_json, JsonStyle style, size_t cell_bytes, const Printer& printer);

  /// `chunk` is sealed.
  void add(const Column& chunk, size_t row);
  void finish() { table_.finish(); }

 private:
  Type type_;
  bool as_json_;
  JsonStyle style_;
  size_t cell_bytes_;
  const Printer& printer_;
  TextTable table_;
  std::string line_;
};

/// Prints a Delta table's first `limit` rows, or all of them if that is 0, in the order of its data files. As text,
/// long values are cut. Returns whether rows were left out.
bool show_rows(const std::string& table, uint64_t limit, bool as_json, JsonStyle style, const Printer& printer);

/// Prints a table's columns and their types; as JSON, in Delta's own form.
void show_schema(const std::string& table, bool as_json, const Printer& printer);

/// Prints a column a line.
void print_columns(const Type& schema, const Printer& printer);

}  // namespace freshet
