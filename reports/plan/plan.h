#pragma once

#include <optional>
#include <string>
#include <vector>

#include "bench/prices.h"
#include "reports/plan/calibration.h"
#include "reports/plan/pace.h"
#include "reports/plan/scale_out.h"
#include "reports/plan/workload.h"

namespace freshet {

/// One way of finding files, on the last day.
struct DiscoveryPlan {
  Pace pace;
  /// The average that looking for files keeps busy.
  Estimate scan_cores;
  Estimate request_cost;
};

/// A source of this many files, on one machine.
struct SizePlan {
  double files = 0;
  Cache scan_cache = Cache::warm;
  Cache load_cache = Cache::warm;
  Estimate scan_seconds;
  Estimate load_seconds;
  Estimate ledger_bytes;
  Estimate table_bytes;
};

/// docs/capacity.md says what each number means.
struct CapacityPlan {
  Workload workload;
  Prices prices;
  Machine calibrated_on;
  std::string calibrated_commit;

  /// The times are for this many machines like this one, each with an equal part of the source.
  double machines = 1;
  unsigned machine_cores = 0;
  double machine_ram_bytes = 0;

  bool by_listing = false;
  std::string reason;
  DiscoveryPlan listing;
  DiscoveryPlan notification;
  /// Counted from 1, and it may lie past the horizon; 0 if the existing files are already too many. Absent if never.
  std::optional<Estimate> listing_stops_on_day;

  Estimate cores;
  Estimate serial_share;
  Estimate memory_bytes;
  Estimate inode_cache_bytes;
  Estimate table_history_bytes;
  /// Absent if it never catches up.
  std::optional<Estimate> catch_up_seconds;
  /// Sizes are of all machines together.
  SizePlan at_end;
  std::vector<SizePlan> growth;
  ScaleOut scale_out;
  std::vector<std::string> notes;

  const DiscoveryPlan& chosen() const { return by_listing ? listing : notification; }
};

/// `workload` has passed its check, and `calibration` is for its format and size of file.
CapacityPlan make_plan(const Workload& workload, const Calibration& calibration, const Prices& prices);

/// For a terminal, with the advice first.
std::string plan_text(const CapacityPlan& plan);
/// One line of versioned JSON.
std::string plan_json(const CapacityPlan& plan);

/// As format_duration, for times of any length.
std::string seconds_text(double seconds);

}  // namespace freshet
