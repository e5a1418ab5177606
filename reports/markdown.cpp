#include "engine/base/formatted.h"
#include "reports/markdown_text.h"
#include "reports/report.h"

namespace freshet::report {
namespace {

std::string findings_list(const std::vector<Finding>& findings) {
  std::string out;
  for (const Finding& finding : findings)
    out += formatted("- **{}.** {}\n", finding.topic, markdown_text(finding.text));
  return out.empty() ? "" : out + '\n';
}

std::string table_of(const Table& table) {
  const Grid grid = grid_of(table);
  std::string out = formatted("### {}\n\n{}{}", table.title, table.note, table.note.empty() ? "" : "\n\n");
  for (const Grid::Column& column : grid.columns) out += formatted("| {} ", markdown_text(column.name));
  out += "|\n";
  for (const Grid::Column& column : grid.columns) out += column.numeric ? "|--:" : "|---";
  out += "|\n";
  for (const std::vector<Cell>& row : grid.rows) {
    for (const Cell& cell : row)
      out += formatted("| {} ", markdown_text(cell.quantity ? cell.quantity->full_text() : cell.text));
    out += "|\n";
  }
  return out + '\n';
}

std::string section_of(const Part& part, std::string_view title, const std::vector<Table>& tables) {
  std::string out = formatted("## {}{}{}\n\n", part.name, part.name.empty() ? "" : ": ", title);
  for (const Table& table : tables) out += table_of(table);
  return out;
}

}  // namespace

std::string markdown_of(const Report& report) {
  std::string out = formatted("# {}\n\n## Findings\n\n{}", kTitle, findings_list(report.findings));
  for (const Part& part : report.parts)
    out += formatted("### {}\n\n{}", markdown_text(part.heading()), findings_list(part.findings));
  out += formatted("{}\n\n", kReadingNote);
  for (const Part& part : report.parts) {
    out += section_of(part, "All figures", part.figures) + section_of(part, "How it was measured", part.settings);
  }
  out.pop_back();
  return out;
}

}  // namespace freshet::report
