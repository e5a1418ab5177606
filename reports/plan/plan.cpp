#include "reports/plan/plan.h"

#include <cmath>

#include "engine/base/formatted.h"
#include "engine/base/units.h"
#include "engine/discovery/discovery_settings.h"

namespace freshet {
namespace {

constexpr double kMonthDays = 30;
constexpr double kModestScanCores = 0.5;

/// A commit's log entry, and the least that a data file takes.
constexpr double kLogEntryBytes = 2'500;
constexpr double kDataFileBytes = 6'000;
constexpr double kLogDays = 30;
constexpr double kRemovedFileDays = 7;
/// Compaction merges by tiers, each this many times the one before, until a file has this size.
constexpr double kTierFactor = 16;
constexpr double kCompactedBytes = 64 * kMiB;

class Sizing {
 public:
  Sizing(const Workload& workload, const Calibration& calibration, const Prices& prices)
      : work_(workload),
        calibration_(calibration),
        prices_(prices),
        ram_bytes_(workload.ram_bytes.value_or(static_cast<double>(calibration.machine().memory_bytes))),
        site_(calibration, prices.store, workload.file_bytes,
              static_cast<unsigned>(workload.cores.value_or(calibration.machine().threads)), ram_bytes_) {
    if (!work_.cores) add_cores();
    machines_ = std::max(1.0, std::ceil(busy(site_) / kMostBusy));
  }

  CapacityPlan plan() const {
    CapacityPlan plan = {.workload = work_,
                         .prices = prices_,
                         .calibrated_on = calibration_.machine(),
                         .calibrated_commit = calibration_.commit(),
                         .machines = machines_,
                         .machine_cores = site_.cores(),
                         .machine_ram_bytes = ram_bytes_,
                         .listing = listing(site_),
                         .notification = notification(site_),
                         .listing_stops_on_day = day_listing_stops(),
                         .serial_share = calibration_.serial_share(),
                         .catch_up_seconds = site_.catch_up_seconds(files(), average_rate(), work_.outage_seconds),
                         .at_end = size(work_.files_at_end(), machines_),
                         .scale_out = plan_scale_out(work_, calibration_, site_),
                         .notes = calibration_.notes()};
    choose(plan);
    plan.cores = machines_ * fewest_cores(plan);
    plan.memory_bytes = calibration_.memory_bytes(largest_backlog(), site_.cores());
    plan.inode_cache_bytes = site_.inode_cache_bytes(files());
    plan.table_history_bytes = history_bytes(plan.chosen().pace);
    for (uint64_t count = 100'000; count <= 1'000'000'000; count *= 10) {
      if (static_cast<double>(count) * work_.file_bytes <= kMostPlannedBytes) plan.growth.push_back(size(count, 1));
    }
    add_notes(plan);
    return plan;
  }

 private:
  // These are of one machine.
  double files() const { return work_.files_at_end() / machines_; }
  double average_rate() const { return work_.average_rate() / machines_; }
  double peak_rate() const { return work_.busiest_rate() / machines_; }
  double largest_backlog() const {
    return std::max(
        {1.0, work_.existing_files / machines_, average_rate() * std::max(kDaySeconds, work_.outage_seconds)});
  }
  double busy(const Site& site) const { return peak_rate() * site.file_seconds(Cache::warm).value; }

  Pace listing_with(const Site& site, double known_files) const {
    return listing_pace(site, known_files, peak_rate(), work_.latency_seconds);
  }

  /// Goes past the calibration's cores only for the arrivals' sake: no listing is worth a larger machine.
  void add_cores() {
    const unsigned most = calibration_.most_useful_cores();
    const auto is_timely = [&](const Site& site) {
      return notification_pace(site, peak_rate(), work_.latency_seconds).meets_latency;
    };
    const bool can_be_timely = is_timely(site_.with_cores(most));
    while (site_.cores() + 1 <= most) {
      const Site larger_site = site_.with_cores(site_.cores() + 1);
      const bool helps = busy(larger_site) < busy(site_);
      if (!(busy(site_) > kMostBusy && helps) && (is_timely(site_) || !can_be_timely)) break;
      site_ = larger_site;
    }
  }

  Estimate commits_a_day(const Pace& pace) const {
    return machines_ *
           Estimate(std::min(average_rate() * kDaySeconds, kDaySeconds / pace.interval.value), pace.interval.basis);
  }

  Estimate request_cost(const Pace& pace, double scans_a_day, bool has_events) const {
    if (!prices_.store) return assumed(0);
    const StoreTerms& store = *prices_.store;
    const double pages = machines_ * std::max(1.0, std::ceil(files() / store.page_files));
    const double reads = work_.files_per_day * std::ceil(work_.file_bytes / store.request_bytes) +
                         kReadsPerCommit * commits_a_day(pace).value;
    const double writes = machines_ * kIdleWritesADay + kWritesPerCommit * commits_a_day(pace).value +
                          calibration_.parquet_bytes(work_.files_per_day).value / store.request_bytes;
    return assumed(kMonthDays * (scans_a_day * pages * store.list + reads * store.read + writes * store.write +
                                 (has_events ? work_.files_per_day * store.event : 0)));
  }

  DiscoveryPlan listing(const Site& site) const {
    const Pace pace = listing_with(site, files());
    return {pace, site.scan_cpu_seconds(files()) / pace.interval,
            request_cost(pace, kDaySeconds / pace.interval.value, false)};
  }

  /// Events can be lost, so all is still listed now and then. On a store that costs money, and is done daily.
  double backfill_seconds() const {
    return prices_.store ? kDaySeconds : std::chrono::duration<double>(*DiscoverySettings().backfill_interval).count();
  }

  DiscoveryPlan notification(const Site& site) const {
    const Pace pace = notification_pace(site, peak_rate(), work_.latency_seconds);
    const Estimate between = larger(backfill_seconds(), site.scan_seconds(files()));
    return {pace, (site.scan_cpu_seconds(files()) / between).at_best(Basis::extrapolated),
            request_cost(pace, kDaySeconds / between.value, true)};
  }

  std::optional<Estimate> day_listing_stops() const {
    const auto pace_on = [&](double day) {
      return listing_with(site_, (work_.existing_files + day * work_.files_per_day) / machines_);
    };
    double fails = kMostPlannedDays;
    if (pace_on(fails).meets_latency) return std::nullopt;
    for (double meets = -1; fails - meets > 1;) {
      const double middle = std::floor((meets + fails) / 2);
      (pace_on(middle).meets_latency ? meets : fails) = middle;
    }
    return Estimate(fails, pace_on(fails).interval.basis);
  }

  void choose(CapacityPlan& plan) const {
    const double extra_cost = plan.listing.request_cost.value - plan.notification.request_cost.value;
    const std::string latency = seconds_text(work_.latency_seconds);
    if (!plan.listing.pace.meets_latency) {
      const double day = plan.listing_stops_on_day.value_or(work_.days).value;
      plan.reason = day == 0 ? formatted("listing does not meet {} even at the start", latency)
                             : formatted("listing stops meeting {} on day {:.0f}", latency, day);
    } else if (plan.listing.scan_cores.value > kModestScanCores) {
      plan.reason = formatted("listing meets {}, but by the last day it keeps {:.1f} cores busy", latency,
                              plan.listing.scan_cores.value);
    } else if (extra_cost > prices_.listing_budget) {
      plan.reason = formatted("listing meets {}, but by the last day it costs {:.0f} {} a month more", latency,
                              extra_cost, prices_.currency);
    } else {
      plan.by_listing = true;
      plan.reason = formatted("it meets {} to the last day at modest cost, and needs no set-up", latency);
    }
  }

  Estimate fewest_cores(const CapacityPlan& plan) const {
    const auto pace_on = [&](const Site& site) { return (plan.by_listing ? listing(site) : notification(site)).pace; };
    Site site = site_.with_cores(1);
    while (site.cores() < site_.cores() &&
           (busy(site) > kMostBusy || (plan.chosen().pace.meets_latency && !pace_on(site).meets_latency))) {
      site = site.with_cores(site.cores() + 1);
    }
    return {static_cast<double>(site.cores()), pace_on(site).interval.basis};
  }

  SizePlan size(double count, double machines) const {
    const double each = count / machines;
    return {count,
            site_.scan_cache(each),
            site_.load_cache(each),
            site_.scan_seconds(each),
            site_.load_seconds(each),
            calibration_.ledger_bytes(count),
            calibration_.parquet_bytes(count)};
  }

  /// The log, and the data files that compaction replaced and vacuum has yet to remove.
  Estimate history_bytes(const Pace& pace) const {
    const double commits = commits_a_day(pace).value;
    if (commits == 0) return assumed(0);
    const double rows_bytes = calibration_.parquet_bytes(work_.files_per_day).value;
    const double file_bytes = kDataFileBytes + rows_bytes / commits;
    const double merges = std::max(0.0, std::ceil(std::log(kCompactedBytes / file_bytes) / std::log(kTierFactor)));
    const double replaced = merges == 0 ? 0 : commits * kDataFileBytes + merges * rows_bytes;
    return assumed(std::min(work_.days, kLogDays) * commits * kLogEntryBytes +
                   std::min(work_.days, kRemovedFileDays) * replaced);
  }

  void add_notes(CapacityPlan& plan) const;

  const Workload& work_;
  const Calibration& calibration_;
  const Prices& prices_;
  double ram_bytes_;
  Site site_;
  double machines_ = 1;
};

void Sizing::add_notes(CapacityPlan& plan) const {
  std::vector<std::string>& notes = plan.notes;
  const double scan = plan.at_end.scan_seconds.value;
  if (machines_ > 1) notes.push_back(formatted("Times and memory are for each of {:.0f} machines.", machines_));
  if (prices_.store) {
    notes.emplace_back(
        "The store's times are the guesses in the price file. With notification, give -o backfillInterval=1day.");
  }
  if (plan.scale_out.needs_more_machines() && prices_.store &&
      plan.scale_out.highest_rate() > prices_.store->reads_per_second) {
    notes.push_back(
        formatted("The store gives about {:.0f} reads a second for one prefix, so spread the files over many.",
                  prices_.store->reads_per_second));
  }
  if (plan.memory_bytes.value > ram_bytes_) {
    notes.emplace_back("The process needs more memory than the machine has, for the backlog that it may meet.");
  }
  if (!plan.catch_up_seconds) notes.emplace_back("After the outage, files come faster than the disk gives them back.");
  if (plan.by_listing) {
    const double quiet = work_.files_per_day > 0 ? 1 / average_rate() : kDaySeconds;
    const double pause = idle_listing_pause(scan, quiet);
    if (quiet > scan && pause > plan.listing.pace.interval.value) {
      notes.push_back(
          formatted("While nothing comes, `watch --discovery listing` pauses for up to {}. To hold the latency, run "
                    "`freshet load` every {}, or let `watch` use events.",
                    seconds_text(pause), seconds_text(plan.listing.pace.interval.value)));
    }
  } else if (scan > work_.latency_seconds) {
    notes.push_back(
        formatted("A watch still lists everything when it starts and every `-o backfillInterval`, and loads nothing "
                  "for those {}. "
                  "Lengthen the interval, or keep the source small with `cleanSource`.",
                  seconds_text(scan)));
  }
}

}  // namespace

CapacityPlan make_plan(const Workload& workload, const Calibration& calibration, const Prices& prices) {
  return Sizing(workload, calibration, prices).plan();
}

}  // namespace freshet
