#include "reports/plan/scale_out.h"

#include <algorithm>
#include <cmath>
#include <functional>

namespace freshet {
namespace {

/// How long one machine takes for some work. Absent if it never ends.
using TimeOn = std::function<std::optional<Estimate>(const Site&)>;

/// How many it takes to give `cores` of work, with none more than kMostBusy.
Estimate count_for(Estimate cores) {
  return Estimate(std::max(1.0, std::ceil(cores.value / kMostBusy)), cores.basis).at_best(Basis::extrapolated);
}

class ScaleOutPlanner {
 public:
  ScaleOutPlanner(const Workload& work, const Calibration& calibration, const Site& site)
      : work_(work), calibration_(calibration), site_(site) {}

  ScaleOut plan() const {
    const double rate = work_.average_rate();
    const TimeOn backfill = [&](const Site& site) {
      return work_.existing_files > 0 ? site.backfill_seconds(work_.existing_files, rate) : Estimate(0);
    };
    const TimeOn catch_up = [&](const Site& site) {
      return site.catch_up_seconds(work_.files_at_end(), rate, work_.outage_seconds);
    };
    const std::optional<Estimate> driver = calibration_.spark_driver_seconds();
    return {.most_rate = most_rate(site_),
            .most_backfill_files = most_backfill_files(),
            .worker_seconds = worker_seconds(),
            .driver_seconds = driver,
            .workers_per_driver = driver.transform(
                [&](Estimate seconds) { return (worker_seconds() / seconds).at_best(Basis::extrapolated); }),
            .feed = demand(work_.busiest_rate(), 0, Means::split_source,
                           [&](const Site& site) { return work_.busiest_rate() <= most_rate(site).value; }),
            .backfill = backlog(work_.existing_files, 0, backfill),
            .outage = backlog(rate * work_.outage_seconds, work_.files_at_end(), catch_up)};
  }

 private:
  static Estimate most_rate(const Site& site) {
    return (kMostBusy / site.file_seconds(Cache::warm)).at_best(Basis::extrapolated);
  }

  /// A worker does no better than one core of a machine, which on a store also waits for its requests.
  Estimate worker_seconds() const {
    const Estimate alone = site_.with_cores(1).file_seconds(Cache::warm);
    const std::optional<Estimate> measured = calibration_.spark_worker_seconds();
    return measured ? larger(*measured, alone) : alone.at_best(Basis::assumed);
  }

  bool is_in_time(const std::optional<Estimate>& seconds) const {
    return seconds && seconds->value <= work_.within_seconds;
  }

  Estimate most_backfill_files() const {
    const auto time_of = [&](double files) { return site_.backfill_seconds(files, work_.average_rate()); };
    double fits = 0;
    // Whole numbers below this are exact in a double, so the halving ends.
    for (double fails = 1e15; fails - fits > 1;) {
      const double middle = std::floor((fits + fails) / 2);
      (is_in_time(time_of(middle)) ? fits : fails) = middle;
    }
    return {fits, time_of(fits).value_or(Estimate(0, Basis::extrapolated)).basis};
  }

  /// Spark must also list `known_files` in the time. The driver is taken to spend as much on each as on a new one.
  Demand demand(double rate, double known_files, Means beyond_one,
                const std::function<bool(const Site&)>& is_enough) const {
    const Estimate listing = known_files > 0 ? site_.with_cores(1).scan_seconds(known_files) / work_.within_seconds : 0;
    const double listed_rate = rate + known_files / work_.within_seconds;
    Demand found = {.means = beyond_one,
                    .rate = rate,
                    .spark_workers = count_for(rate * worker_seconds() + listing),
                    .spark_drivers = calibration_.spark_driver_seconds().transform(
                        [&](Estimate seconds) { return count_for(listed_rate * seconds); })};
    // A machine that the user described is the one that there is.
    const unsigned most = work_.cores ? site_.cores() : std::max(site_.cores(), calibration_.most_useful_cores());
    for (unsigned cores = site_.cores(); cores <= most && !found.cores; ++cores) {
      const Site site = site_.with_cores(cores);
      if (!is_enough(site)) continue;
      found.means = cores == site_.cores() ? Means::one_machine : Means::more_cores;
      found.cores = Estimate(cores, most_rate(site).basis);
    }
    return found;
  }

  Demand backlog(double files, double known_files, const TimeOn& time_on) const {
    const double rate = files > 0 ? files / work_.within_seconds + work_.average_rate() : 0;
    Demand found = demand(rate, known_files, Means::spark,
                          [&](const Site& site) { return files == 0 || is_in_time(time_on(site)); });
    found.seconds = time_on(site_);
    return found;
  }

  const Workload& work_;
  const Calibration& calibration_;
  const Site& site_;
};

}  // namespace

bool ScaleOut::needs_more_machines() const {
  return feed.needs_more_machines() || backfill.needs_more_machines() || outage.needs_more_machines();
}

double ScaleOut::highest_rate() const { return std::max({feed.rate, backfill.rate, outage.rate}); }

ScaleOut plan_scale_out(const Workload& work, const Calibration& calibration, const Site& site) {
  return ScaleOutPlanner(work, calibration, site).plan();
}

}  // namespace freshet
