#include "reports/chart.h"

#include <algorithm>

namespace freshet::report {
namespace {

constexpr std::string_view kUnswept = "Cases outside sweeps";

}  // namespace

void View::add(std::string_view trace, std::string_view look, Mark mark) {
  const auto own = std::ranges::find(traces, trace, &Trace::name);
  (own == traces.end() ? traces.emplace_back(std::string(trace), look) : *own).marks.push_back(std::move(mark));
}

void View::add_to_row(const std::string& row, std::string_view trace, std::string_view look, const Quantity& quantity,
                      std::string note) {
  const size_t index = std::ranges::find(rows, row) - rows.begin();
  if (index == rows.size()) rows.push_back(row);
  add(trace, look, {static_cast<double>(index), quantity, row, std::move(note)});
}

std::string_view look_of(const Series& series) {
  return series.role == Role::subject ? "subject" : series.role == Role::ceiling ? "ceiling" : "";
}

std::vector<View> row_views(const std::vector<Entry>& entries, const View& blank, const RowMaker& add_row) {
  std::vector<Entry> swept;
  for (const std::string_view parameter : {"threads", "file_bytes", "columns", "files"}) {
    for (const Sweep& sweep : sweeps_along(entries, parameter)) swept.append_range(sweep.entries);
  }
  std::vector<View> views = {blank};
  views.front().name = kUnswept;
  for (const Entry& entry : entries) {
    const bool is_swept = std::ranges::contains(swept, entry.result, &Entry::result);
    const std::string name = is_swept ? "Sweep: " + entry.family : views.front().name;
    if (!std::ranges::contains(views, name, &View::name)) views.emplace_back(blank).name = name;
    add_row(entry, *std::ranges::find(views, name, &View::name));
  }
  return views;
}

std::vector<View> dot_views(const std::vector<Entry>& entries, const Axis& value, const Measure& measure) {
  return row_views(entries, {.value = value}, [&](const Entry& entry, View& view) {
    for (const Series& series : entry.result->series) {
      if (const Measured quantity = measure(series)) {
        view.add_to_row(entry.label, system_label(series), look_of(series), *quantity);
      }
    }
  });
}

View line_view(const Sweep& sweep, std::string_view parameter, const Axis& along, const Axis& value,
               const Measure& measure) {
  View view = {sweep.name, value, along};
  for (const Entry& entry : sweep.entries) {
    for (const Series& series : entry.result->series) {
      if (const Measured quantity = measure(series)) {
        view.add(system_label(series), look_of(series), {*entry.number(parameter), *quantity, entry.label});
      }
    }
  }
  return view;
}

std::vector<Section> chart_sections(const ResultSet& set) {
  std::vector<Section> sections = {loading_section(set),   listing_section(set), latency_section(set),
                                   crossover_section(set), scaling_section(set), flows_section(set),
                                   python_section(set),    stages_section(set),  kernels_section(set)};
  for (Section& section : sections) {
    for (Chart& chart : section.charts) {
      std::erase_if(chart.views, [](const View& view) { return view.traces.empty(); });
      if (chart.views.size() == 1 && chart.views.front().name == kUnswept) chart.views.front().name.clear();
    }
    std::erase_if(section.charts, [](const Chart& chart) { return chart.views.empty(); });
  }
  std::erase_if(sections, [](const Section& section) { return section.charts.empty(); });
  return sections;
}

}  // namespace freshet::report
