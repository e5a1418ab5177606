#include "engine/base/formatted.h"
#include "engine/base/text.h"
#include "reports/report.h"

namespace freshet::report {
namespace {

/// A spreadsheet runs a cell that starts with one of `=+-@`, even in quotes, unless an apostrophe comes first. Where
/// semicolons separate cells, one starts after each of those too.
std::string csv_field(std::string_view text) {
  if (text.empty()) return "";
  std::string out = "\"";
  bool starts_cell = true;
  for (const char c : printable(text)) {
    if (starts_cell && std::string_view("=+-@").contains(c)) out += '\'';
    out.append(c == '"' ? 2 : 1, c);
    starts_cell = c == ';' || (starts_cell && (c == ' ' || c == '"'));
  }
  return out + '"';
}

std::string csv_line(const Part& part, std::string_view table, const Origin& origin, const Cell& cell) {
  std::string out;
  for (const std::string_view text : std::initializer_list<std::string_view>{
           part.name, part.machine, part.commit, table, origin.scenario, origin.label, origin.parameters,
           origin.dataset, origin.system, cell.column}) {
    out += csv_field(text) + ',';
  }
  if (!cell.quantity) return formatted("{},,,,{}\r\n", out, csv_field(cell.text));
  const auto& [value, unit, interval] = *cell.quantity;
  const std::string range = interval ? formatted("{:.12g},{:.12g}", interval->low, interval->high) : ",";
  return formatted("{}{:.12g},{},{},\r\n", out, value, range, csv_field(unit));
}

void add_findings(const Part& part, const std::vector<Finding>& findings, std::string& out) {
  for (const Finding& finding : findings) {
    out += csv_line(part, "Findings", {}, {.column = std::string(finding.topic), .text = finding.text});
  }
}

void add_tables(const Part& part, const std::vector<Table>& tables, std::string& out) {
  for (const Table& table : tables) {
    for (const Row& row : table.rows) {
      for (const Cell& cell : row.cells) {
        if (!cell.empty()) out += csv_line(part, table.title, row.origin, cell);
      }
    }
  }
}

}  // namespace

std::string csv_of(const Report& report) {
  std::string out =
      "set,machine,commit,table,scenario,case,parameters,dataset,system,figure,value,low,high,unit,text\r\n";
  add_findings({}, report.findings, out);
  for (const Part& part : report.parts) add_findings(part, part.findings, out);
  for (const Part& part : report.parts) {
    add_tables(part, part.figures, out);
    add_tables(part, part.settings, out);
  }
  return out;
}

}  // namespace freshet::report
