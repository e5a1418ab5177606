#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "bench/results.h"

namespace freshet {

enum class Cache { warm, cold };

/// The typical run of Freshet, with default settings and clean uncompressed data, in one case.
struct Observation {
  std::string name;
  std::string dataset;
  DatasetFormat format = DatasetFormat::json;
  TreeShape tree = TreeShape::flat;
  double files = 0;
  double file_bytes = 0;
  unsigned threads = 0;
  Cache cache = Cache::warm;
  bool on_disk = false;

  double seconds = 0;
  double cpu_seconds = 0;
  double memory_bytes = 0;
  double parquet_bytes = 0;
  std::optional<double> ledger_bytes;
};

/// The typical CPU time of a file in a load on Spark.
struct SparkObservation {
  DatasetFormat format = DatasetFormat::json;
  double file_bytes = 0;
  double driver_seconds = 0;
  double worker_seconds = 0;
};

/// All that a plan can learn from. Invalid runs are left out, and so are those whose reads from the disk show that
/// the cache was not as the case says.
struct Observations {
  std::vector<Observation> loads;
  /// Loads that found nothing new.
  std::vector<Observation> scans;
  /// Runs of `list --stat`, which is most of a scan.
  std::vector<Observation> walks;
  std::vector<SparkObservation> spark_loads;
  /// The p99 from arrival to commit of each watch that had notifications.
  std::vector<double> latency_seconds;
};

Observations observe(std::span<const BenchResults> results);

}  // namespace freshet
