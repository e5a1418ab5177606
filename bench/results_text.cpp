#include <algorithm>
#include <cmath>
#include <ranges>

#include "bench/crossover.h"
#include "bench/figure_names.h"
#include "bench/results.h"
#include "engine/base/formatted.h"
#include "engine/base/text.h"
#include "engine/base/units.h"
#include "engine/flows/printing.h"

namespace freshet {
namespace {

using TextRow = std::vector<std::string>;

/// The first row is the heading. A column with nothing under its heading is left out, and so is a table with no more.
std::string aligned(std::vector<TextRow> rows, size_t left_aligned_columns) {
  if (rows.size() == 1) return "";
  for (TextRow& row : rows) row.resize(rows.front().size());
  std::vector<size_t> filled;
  std::vector<TextTable::Heading> headings;
  for (size_t column = 0; column < rows.front().size(); ++column) {
    if (std::ranges::all_of(rows | std::views::drop(1), [&](const TextRow& row) { return row[column].empty(); }))
      continue;
    filled.push_back(column);
    headings.push_back({rows.front()[column], column >= left_aligned_columns});
  }
  std::string text;
  TextTable table(std::move(headings), [&](std::string_view lines) { text += lines; });
  for (const TextRow& row : rows | std::views::drop(1)) {
    table.add({std::from_range, std::views::transform(filled, [&](size_t column) { return row[column]; })});
  }
  table.finish();
  return text + '\n';
}

std::string results_heading(const BenchResults& results) {
  const Machine& machine = results.machine;
  std::string text =
      formatted("{}: {}, {}, {}; data on {}, output on {}\n", printable(results.scenario), machine.cpu,
                counted(machine.threads, "thread"), machine.kernel, machine.data_filesystem, machine.output_filesystem);
  for (const SystemVersion& system : results.systems) {
    const std::string state = system.not_run.empty() ? system.version : formatted("not run ({})", system.not_run);
    text += formatted("{} {}{}", system.name, printable(state), &system == &results.systems.back() ? "\n" : ", ");
  }
  return text;
}

std::string series_label(const Series& series) {
  return series.role == Role::twin ? series.system + " on the twin" : series.system;
}

std::string times_text(std::optional<double> ratio) { return ratio ? formatted("{:.2f}x", *ratio) : ""; }

std::string interval_text(const std::optional<Interval>& interval, int decimals) {
  return interval ? formatted("{0:.{2}f}-{1:.{2}f}", interval->low, interval->high, decimals) : "";
}

std::string bytes_if_any(uint64_t bytes) { return bytes == 0 ? "" : format_bytes(bytes); }

TextRow timings_row(const CaseResult& result, const Series& series) {
  if (!series.is_valid()) return {result.name, series_label(series), "INVALID"};
  const Series& subject = result.series.front();
  const BenchSample typical = series.typical();
  const double seconds = typical.usage.seconds;
  const auto files_a_second =
      static_cast<uint64_t>(std::round(static_cast<double>(series.dataset.tree.files) / seconds));
  const bool has_ratio = &series != &subject && subject.is_valid() && series.role != Role::twin;
  return {
      result.name,
      series_label(series),
      formatted("{:.3f}", seconds),
      interval_text(median_interval(series.seconds()), 3),
      has_ratio ? times_text(seconds / median(subject.seconds())) : "",
      formatted("{:.2f}", typical.usage.cpu_seconds),
      result.reads_text() ? formatted("{:.3f}", static_cast<double>(series.dataset.text_bytes) / seconds / 1e9) : "",
      result.counts_rows() ? "" : format_count(files_a_second),
      bytes_if_any(typical.usage.peak_rss_bytes),
      result.reads_text() ? bytes_if_any(typical.parquet_bytes) : ""};
}

TextRow ratios_row(const CaseResult& result) {
  const Ratios ratios = result.ratios();
  const Series& subject = result.series.front();
  return {result.name,
          result.counts_rows() ? "" : format_count(subject.dataset.tree.files),
          result.counts_rows() ? format_count(subject.dataset.rows) : "",
          result.reads_text() ? bytes_if_any(subject.dataset.text_bytes) : "",
          ratios.fastest_peer,
          times_text(ratios.speedup),
          interval_text(ratios.speedup_interval, 2),
          times_text(ratios.time_to_ceiling),
          times_text(ratios.parquet_to_duckdb),
          times_text(ratios.time_to_twin),
          times_text(ratios.rescan_to_stat),
          times_text(ratios.immutable_to_list),
          subject.is_valid() ? bytes_if_any(subject.typical().usage.peak_rss_bytes) : "INVALID"};
}

/// The first row is the heading, and gains a column for each stage that it lacks.
void add_stages(const CaseResult& result, std::vector<TextRow>& rows) {
  const Series& subject = result.series.front();
  if (!subject.is_valid()) return;
  TextRow row = {result.name};
  for (const Figure& one : subject.typical().figures) {
    const bool is_stage = one.name.starts_with(figure::kStagePrefix);
    if (is_stage ? one.value < 0.0005 : one.name != figure::kLedgerBytes && one.name != figure::kRequests) continue;
    const std::string name = one.name.substr(is_stage ? figure::kStagePrefix.size() : 0);
    TextRow& names = rows.front();
    const auto column = static_cast<size_t>(std::ranges::find(names, name) - names.begin());
    if (column == names.size()) names.push_back(name);
    row.resize(names.size());
    row[column] = is_stage ? formatted("{:.3f}", one.value) : format_count(static_cast<uint64_t>(one.value));
  }
  if (row.size() > 1) rows.push_back(std::move(row));
}

void add_own_figures(const CaseResult& result, const Series& series, std::vector<TextRow>& rows) {
  const std::string system = result.series.size() > 1 ? series_label(series) : "";
  if (!series.is_valid()) rows.push_back({result.name, system, "INVALID"});
  for (const Figure& one : series.typical().figures) {
    const int decimals = one.value >= 100 || one.value == std::round(one.value) ? 0 : one.value >= 1 ? 2 : 3;
    rows.push_back({result.name, system, one.name, one.unit, formatted("{:.{}f}", one.value, decimals),
                    interval_text(median_interval(series.values(one.name)), decimals)});
  }
}

/// A note that several cases have is given once.
std::string remarks_text(const BenchResults& results) {
  std::string text;
  for (const Crossover& crossover : find_crossovers(results)) text += printable(crossover.text()) + '\n';
  for (const auto& [name, reason] : results.cases_not_run) {
    text += printable(formatted("{} was not run: {}", name, reason)) + '\n';
  }
  for (const CaseResult& result : results.cases) {
    for (const SystemVersion& system : result.left_out) {
      text += printable(formatted("{}: {} was not run: {}", result.name, system.name, system.not_run)) + '\n';
    }
    for (const std::string& note : result.notes) {
      if (!text.contains(printable(note))) text += printable(formatted("{}: {}", result.name, note)) + '\n';
    }
  }
  return text;
}

std::string faults_text(const CaseResult& result, const Series& series) {
  constexpr size_t kShown = 5;
  std::string text;
  for (const BenchSample& sample : series.samples) {
    for (size_t index = 0; index < std::min(kShown, sample.faults.size()); ++index) {
      text += printable(formatted("INVALID: {}, {} on {}: {}", result.name, series.system, series.dataset.name,
                                  sample.faults[index]));
      text += '\n';
    }
  }
  return text;
}

}  // namespace

std::string results_text(const BenchResults& results) {
  std::vector<TextRow> details = {{"case", "system", "seconds", "95% interval", "time / first's", "CPU s", "GB/s",
                                   "files/s", "peak memory", "Parquet"}};
  std::vector<TextRow> stages = {
      {"case, and seconds by stage", std::string(figure::kLedgerBytes), std::string(figure::kRequests)}};
  std::vector<TextRow> summary = {{"case", "files", "rows", "text", "fastest peer", "speed / peer's", "95% interval",
                                   "time / bare's", "Parquet / DuckDB's", "time / twin's", "load / list --stat",
                                   "--immutable / list", "peak memory"}};
  std::vector<TextRow> own = {{"case", "system", "figure", "unit", "value", "95% interval"}};
  std::string invalid;
  for (const CaseResult& result : results.cases) {
    const bool has_stages = result.measure == "load" || result.measure == "rescan";
    if (!result.has_figures) summary.push_back(ratios_row(result));
    if (has_stages) add_stages(result, stages);
    for (const Series& series : result.series) {
      if (result.has_figures || (!has_stages && series.is_valid())) add_own_figures(result, series, own);
      if (!result.has_figures) details.push_back(timings_row(result, series));
      invalid += faults_text(result, series);
    }
  }
  return formatted("{}\n{}{}{}{}{}{}\n", results_heading(results), aligned(details, 2), aligned(stages, 1),
                   aligned(summary, 1), aligned(own, 4), remarks_text(results),
                   results.is_valid() && !results.cases.empty() ? "Every run passed its check.\n" : invalid);
}

}  // namespace freshet
