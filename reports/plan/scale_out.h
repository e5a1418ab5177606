#pragma once

#include <array>
#include <optional>
#include <string_view>

#include "reports/plan/calibration.h"
#include "reports/plan/site.h"
#include "reports/plan/workload.h"

namespace freshet {

/// What some work needs, from the least to the most. A watch does not run on Spark, so a feed that one machine cannot
/// follow is split among several.
enum class Means { one_machine, more_cores, split_source, spark };
inline constexpr auto kMeansNames =
    std::to_array<std::string_view>({"one machine", "more cores", "split source", "spark"});

/// The feed at its peak, the backfill of the existing files, or catching up after the outage.
struct Demand {
  Means means = Means::one_machine;
  /// The files a second that it takes to be done in time.
  double rate = 0;
  /// On one machine like the plan's. Absent if that never ends, and for the feed.
  std::optional<Estimate> seconds;
  /// The fewest with which one machine will do, from the plan's up. Absent if no count is enough.
  std::optional<Estimate> cores;
  /// Of one core each, and at least 1.
  Estimate spark_workers;
  /// Each loads its own part of the source. Absent if the driver's cost is not known.
  std::optional<Estimate> spark_drivers;

  bool needs_more_machines() const { return means >= Means::split_source; }
};

/// Where one machine ends, and what takes over. docs/capacity.md has the model.
struct ScaleOut {
  /// One machine's limits: the files a second of a feed, and the files that it backfills in the time that is allowed.
  Estimate most_rate;
  Estimate most_backfill_files;

  /// The time that a file takes of a Spark worker with one core.
  Estimate worker_seconds;
  /// The same of a driver, and the workers that keep one of its cores busy. Absent unless the results have them.
  std::optional<Estimate> driver_seconds;
  std::optional<Estimate> workers_per_driver;

  Demand feed;
  Demand backfill;
  Demand outage;

  bool needs_more_machines() const;
  double highest_rate() const;
};

/// `site` is the plan's machine.
ScaleOut plan_scale_out(const Workload& work, const Calibration& calibration, const Site& site);

}  // namespace freshet
