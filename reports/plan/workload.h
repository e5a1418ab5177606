#pragma once

#include <cstdint>
#include <optional>

#include "bench/prices.h"
#include "datasets/spec.h"

namespace freshet {

inline constexpr double kDaySeconds = 86'400;
inline constexpr double kMostPlannedBytes = 1e18;
inline constexpr double kMostPlannedDays = 36'500;

/// What the user expects to load.
struct Workload {
  double files_per_day = 0;
  double file_bytes = 4'000;
  double days = 730;
  double latency_seconds = 5;
  /// Files a second. The day's average if absent.
  std::optional<double> peak_rate;
  double existing_files = 0;
  double outage_seconds = 3'600;
  /// For loading the existing files, and for catching up after the outage.
  double within_seconds = kDaySeconds;
  DatasetFormat format = DatasetFormat::json;
  SourceStorage storage = SourceStorage::local;
  /// Of the machine that will do it. The calibration's if absent.
  std::optional<uint64_t> cores;
  std::optional<double> ram_bytes;

  double files_at_end() const { return existing_files + files_per_day * days; }
  /// In files a second.
  double average_rate() const { return files_per_day / kDaySeconds; }
  double busiest_rate() const { return peak_rate.value_or(average_rate()); }
  /// Throws a usage error that names the flag of a value that makes no sense.
  void check() const;
};

}  // namespace freshet
