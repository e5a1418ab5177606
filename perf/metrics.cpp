#include "perf/metrics.h"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "bench/figure_names.h"
#include "engine/base/error.h"
#include "engine/base/text.h"

namespace freshet {
namespace {

constexpr double kLeastSeconds = 0.002;
constexpr double kLeastLatencyMs = 5;
constexpr double kLeastMemoryBytes = 8e6;
constexpr double kLeastOutputBytes = 4e3;
constexpr double kLeastRequests = 10;

struct JudgedFigure {
  std::string_view name;
  MetricKind kind;
  double least_change = 0;
};

constexpr auto kJudgedFigures = std::to_array<JudgedFigure>({
    {figure::kCommitP99, MetricKind::p99, kLeastLatencyMs},
    {figure::kDiscoveryP99, MetricKind::p99, kLeastLatencyMs},
    {figure::kLatencyP99, MetricKind::p99, kLeastLatencyMs},
    {figure::kRequests, MetricKind::requests, kLeastRequests},
    {figure::kLedgerBytes, MetricKind::size, kLeastOutputBytes},
    {figure::kLedgerBytesAFile, MetricKind::size},
    {figure::kHighestRate, MetricKind::rate},
    {figure::kKernelTime, MetricKind::time},
    {figure::kBurstSeconds, MetricKind::time, kLeastSeconds},
    {figure::kOldCommit, MetricKind::time},
    {figure::kIndexedRescan, MetricKind::time, kLeastSeconds},
    {figure::kSmallBatch, MetricKind::time, kLeastSeconds},
    {figure::kSmallBatchFollowing, MetricKind::time, kLeastSeconds},
});

}  // namespace

std::vector<double> Reading::above_zero() const {
  std::vector<double> raised = values;
  std::ranges::replace(raised, 0.0, 1.0);
  return raised;
}

void set_threshold(Metrics& metrics, std::string_view text) {
  const size_t equals = text.find('=');
  const std::string_view name = equals == std::string_view::npos ? "time" : text.substr(0, equals);
  const std::string_view amount = text.substr(equals + 1);
  auto* const metric = std::ranges::find(metrics, name, &Metric::name);
  if (metric == metrics.end()) {
    fail(Exit::usage, "--threshold: \"{}\" is not one of time, p99, memory, requests, size and rate", excerpt(name));
  }
  double percent = 0;
  const auto [end, error] = std::from_chars(amount.begin(), amount.end(), percent);
  if (error != std::errc() || std::string_view(end, amount.end()) != "%" || !(percent > 0 && percent <= 1000)) {
    fail(Exit::usage, "--threshold: \"{}\" is not a percentage above 0, such as 10% or memory=20%", excerpt(text));
  }
  metric->threshold = percent / 100;
}

std::vector<Reading> readings_of(const CaseResult& result, const Series& series) {
  std::vector<Reading> readings;
  // A watch runs for as long as it is left to, and what it writes depends on how its batches fall.
  if (result.reads_text() || result.counts_rows() || result.measure == "rescan" || result.measure == "listing") {
    readings.push_back({MetricKind::time, "time", "s", kLeastSeconds, series.seconds()});
  }
  readings.push_back({MetricKind::memory, "peak memory", "bytes", kLeastMemoryBytes,
                      series.each([](const BenchSample& sample) { return sample.usage.peak_rss_bytes; })});
  if (result.reads_text()) {
    readings.push_back({MetricKind::size, "Parquet bytes", "bytes", kLeastOutputBytes,
                        series.each([](const BenchSample& sample) { return sample.parquet_bytes; })});
  }
  for (const JudgedFigure& judged : kJudgedFigures) {
    for (const BenchSample& sample : series.samples) {
      const auto found = std::ranges::find(sample.figures, judged.name, &Figure::name);
      if (found == sample.figures.end()) continue;
      readings.push_back({judged.kind, found->name, found->unit, judged.least_change, series.values(judged.name)});
      break;
    }
  }
  std::erase_if(readings, [](const Reading& reading) {
    return !std::ranges::all_of(reading.values, [&](double value) {
      return std::isfinite(value) && (value > 0 || (value == 0 && reading.kind == MetricKind::rate));
    });
  });
  return readings;
}

}  // namespace freshet
