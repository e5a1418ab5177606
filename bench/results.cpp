#include "bench/results.h"

#include <algorithm>
#include <charconv>

#include "bench/figure_names.h"

namespace freshet {
namespace {

std::optional<double> time_ratio(const Series* above, const Series* below) {
  if (above == nullptr || below == nullptr || !above->is_valid() || !below->is_valid()) return std::nullopt;
  return median(above->seconds()) / median(below->seconds());
}

double seconds_a_byte(const Series& series) {
  return series.typical().usage.seconds / static_cast<double>(series.dataset.text_bytes);
}

}  // namespace

std::optional<double> BenchSample::figure(std::string_view name) const {
  const auto found = std::ranges::find(figures, name, &Figure::name);
  return found == figures.end() ? std::nullopt : std::optional(found->value);
}

bool Series::is_valid() const {
  return !samples.empty() && std::ranges::all_of(samples, [](const BenchSample& one) { return one.faults.empty(); });
}

std::vector<double> Series::seconds() const {
  return each([](const BenchSample& one) { return one.usage.seconds; });
}

std::vector<double> Series::values(std::string_view figure) const {
  std::vector<double> found;
  for (const BenchSample& one : samples) {
    if (const std::optional<double> value = one.figure(figure)) found.push_back(*value);
  }
  return found;
}

BenchSample Series::typical() const {
  BenchSample all = {.rows = samples.front().rows, .data_files = samples.front().data_files};
  all.usage.seconds = median(seconds());
  all.usage.cpu_seconds = median(each([](const BenchSample& one) { return one.usage.cpu_seconds; }));
  all.parquet_bytes = static_cast<uint64_t>(median(each([](const BenchSample& one) { return one.parquet_bytes; })));
  for (const BenchSample& one : samples) {
    all.usage.peak_rss_bytes = std::max(all.usage.peak_rss_bytes, one.usage.peak_rss_bytes);
    all.usage.disk_read_bytes = std::max(all.usage.disk_read_bytes, one.usage.disk_read_bytes);
  }
  if (!is_valid()) return all;
  all.figures = samples.front().figures;
  for (Figure& figure : all.figures) figure.value = median(values(figure.name));
  all.distributions = samples[samples.size() / 2].distributions;
  return all;
}

Ratios CaseResult::ratios() const {
  Ratios found;
  const Series& subject = series.front();
  if (!subject.is_valid()) return found;
  const BenchSample ours = subject.typical();
  found.rescan_to_stat = time_ratio(&subject, find(series_name::kListStat));
  found.immutable_to_list = time_ratio(find(series_name::kImmutable), find(series_name::kList));
  for (const Series& other : series) {
    if (!other.is_valid()) continue;
    if (other.role == Role::twin) found.time_to_twin = seconds_a_byte(subject) / seconds_a_byte(other);
    const BenchSample theirs = other.typical();
    if (other.role == Role::ceiling) found.time_to_ceiling = ours.usage.seconds / theirs.usage.seconds;
    if (other.role != Role::peer) continue;
    const double speedup = theirs.usage.seconds / ours.usage.seconds;
    if (!found.speedup || speedup < *found.speedup) {
      found.speedup = speedup;
      found.fastest_peer = other.system;
      found.speedup_interval = ratio_interval(other.seconds(), subject.seconds());
    }
    if (other.system == "duckdb" && theirs.parquet_bytes > 0) {
      found.parquet_to_duckdb = static_cast<double>(ours.parquet_bytes) / static_cast<double>(theirs.parquet_bytes);
    }
  }
  return found;
}

bool CaseResult::reads_text() const {
  return measure == "load" || measure == "bucket-load" || measure == "python" || measure == "spark";
}

const Series* CaseResult::find(std::string_view system) const {
  const auto found = std::ranges::find(series, system, &Series::system);
  return found == series.end() ? nullptr : &*found;
}

std::optional<double> CaseResult::number(const std::string& parameter) const {
  const auto found = parameters.find(parameter);
  if (found == parameters.end()) return std::nullopt;
  const char* end = found->second.data() + found->second.size();
  double value = 0;
  const auto [stop, error] = std::from_chars(found->second.data(), end, value);
  return error == std::errc() && stop == end ? std::optional(value) : std::nullopt;
}

bool BenchResults::is_valid() const {
  return std::ranges::all_of(cases,
                             [](const CaseResult& one) { return std::ranges::all_of(one.series, &Series::is_valid); });
}

}  // namespace freshet
