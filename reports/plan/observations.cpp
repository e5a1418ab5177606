#include "reports/plan/observations.h"

#include "bench/figure_names.h"
#include "bench/page_cache.h"

namespace freshet {
namespace {

/// The least that an inode takes on a disk.
constexpr double kStoredInodeBytes = 128;
/// Of what a cold run must read, a warm one reads at most the first share, and a cold one at least the second.
constexpr double kWarmShare = 0.1;
constexpr double kColdShare = 0.5;

std::string parameter(const CaseResult& result, const std::string& name, std::string_view otherwise = {}) {
  const auto found = result.parameters.find(name);
  return found == result.parameters.end() ? std::string(otherwise) : found->second;
}

bool is_plain(const DatasetManifest& dataset) {
  return dataset.compression == DatasetCodec::none && dataset.misfit_rows == 0 && dataset.malformed_records == 0 &&
         dataset.tree.files > 0;
}

void add_observation(const CaseResult& result, const Machine& machine, std::vector<Observation>& observations) {
  const Series& series = result.series.front();
  const DatasetManifest& dataset = series.dataset;
  if (!is_plain(dataset)) return;
  const BenchSample typical = series.typical();
  const auto files = static_cast<double>(dataset.tree.files);
  const Cache cache = parameter(result, "cache") == "cold" ? Cache::cold : Cache::warm;

  const bool is_load = result.measure == "load";
  const double cold_bytes = is_load ? static_cast<double>(dataset.stored_bytes) : files * kStoredInodeBytes;
  const std::vector<double> reads = series.each([](const BenchSample& sample) { return sample.usage.disk_read_bytes; });
  if (cache == Cache::cold ? median(reads) < kColdShare * cold_bytes
                           : median(reads) > kWarmShare * cold_bytes + kOtherReadBytes)
    return;
  if (typical.usage.seconds <= 0 || (is_load && dataset.text_bytes == 0)) return;

  const double threads = std::clamp<double>(result.number("threads").value_or(0), 0, machine.threads);
  observations.push_back({.name = result.name,
                          .dataset = dataset.name,
                          .format = dataset.format,
                          .tree = dataset.tree.shape,
                          .files = files,
                          .file_bytes = static_cast<double>(dataset.text_bytes) / files,
                          .threads = threads >= 1 ? static_cast<unsigned>(threads) : machine.threads,
                          .cache = cache,
                          .on_disk = parameter(result, "storage", machine.data_filesystem) != "tmpfs",
                          .seconds = typical.usage.seconds,
                          .cpu_seconds = typical.usage.cpu_seconds,
                          .memory_bytes = static_cast<double>(typical.usage.peak_rss_bytes),
                          .parquet_bytes = static_cast<double>(typical.parquet_bytes),
                          .ledger_bytes = typical.figure(figure::kLedgerBytes)});
}

void add_latencies(const CaseResult& result, std::vector<double>& latency_seconds) {
  for (const Series& series : result.series) {
    if (!series.is_valid() || series.system == "listing") continue;
    const BenchSample typical = series.typical();
    const auto p99 = typical.figure(figure::kCommitP99).or_else([&] { return typical.figure(figure::kLatencyP99); });
    if (p99 && *p99 > 0) latency_seconds.push_back(*p99 / 1e3);
  }
}

void add_spark_load(const Series& series, std::vector<SparkObservation>& observations) {
  const DatasetManifest& dataset = series.dataset;
  const BenchSample typical = series.typical();
  const double driver = typical.figure(figure::kDriverCpu).value_or(0) / 1e6;
  const double worker = typical.figure(figure::kWorkerCpu).value_or(0) / 1e6;
  if (!is_plain(dataset) || dataset.text_bytes == 0 || !(driver > 0 && worker > 0)) return;
  const double file_bytes = static_cast<double>(dataset.text_bytes) / static_cast<double>(dataset.tree.files);
  observations.push_back({dataset.format, file_bytes, driver, worker});
}

}  // namespace

Observations observe(std::span<const BenchResults> results) {
  Observations seen;
  for (const BenchResults& scenario : results) {
    for (const CaseResult& result : scenario.cases) {
      if (result.measure == "latency" || result.measure == "discovery") add_latencies(result, seen.latency_seconds);
      if (!result.series.front().is_valid()) continue;
      if (result.measure == "load") add_observation(result, scenario.machine, seen.loads);
      if (result.measure == "rescan") add_observation(result, scenario.machine, seen.scans);
      if (result.measure == "spark") add_spark_load(result.series.front(), seen.spark_loads);
      if (result.measure == "listing" && parameter(result, "stat") == "true") {
        add_observation(result, scenario.machine, seen.walks);
      }
    }
  }
  return seen;
}

}  // namespace freshet
