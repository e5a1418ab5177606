#include <cmath>

#include "engine/base/formatted.h"
#include "engine/base/text.h"
#include "engine/base/units.h"
#include "engine/flows/printing.h"
#include "reports/plan/plan_names.h"

namespace freshet {
namespace {

constexpr double kYear = 365.25 * kDaySeconds;

std::string bytes_text(double bytes) {
  return bytes < 1e18 ? format_bytes(static_cast<uint64_t>(bytes)) : formatted("{:.3g} EB", bytes / 1e18);
}

std::string count_text(double count) {
  if (count < 100) return formatted("{:.3g}", count);
  return count < 1e18 ? format_count(static_cast<uint64_t>(std::round(count))) : formatted("{:.3g}", count);
}

std::string cost_text(double cost, const Prices& prices) {
  return formatted("{} {}", cost < 100 ? formatted("{:.2f}", cost) : count_text(cost), prices.currency);
}

std::string spark_text(const Demand& demand) {
  const double drivers = demand.spark_drivers.value_or(1).value;
  return formatted("`freshet.spark.load` with about {} worker core{}{}", count_text(demand.spark_workers.value),
                   demand.spark_workers.value > 1 ? "s" : "",
                   drivers > 1
                       ? formatted(", shared among {} drivers that each take a part of the source", count_text(drivers))
                       : "");
}

/// Empty if the plan's machine is enough.
std::string backlog_text(std::string_view work, const Demand& demand, const CapacityPlan& plan) {
  if (demand.means == Means::one_machine) return "";
  const std::string means = demand.means == Means::more_cores
                                ? formatted("a machine with {} cores", count_text(demand.cores->value))
                                : spark_text(demand);
  return formatted("{} {} on one machine with {}. To do it within {}, use {}.\n", work,
                   demand.seconds ? "takes " + seconds_text(demand.seconds->value) : "never ends",
                   counted(plan.machine_cores, "core"), seconds_text(plan.workload.within_seconds), means);
}

std::string scale_out_text(const CapacityPlan& plan) {
  const ScaleOut& scale = plan.scale_out;
  std::string text;
  if (scale.feed.needs_more_machines()) {
    text = formatted(
        "One machine does not keep up with the peak. Split the source {} ways, each with a watch on a machine of its "
        "own, or where minutes of latency will do, repeat {}.\n",
        count_text(plan.machines), spark_text(scale.feed));
  }
  text += backlog_text("Loading the existing files", scale.backfill, plan);
  text += backlog_text("Catching up after the outage", scale.outage, plan);
  if (text.empty()) return "One machine is enough.\n";
  if (!scale.needs_more_machines() || scale.driver_seconds) return text;
  return text +
         "The results have no load on Spark, so a driver's limit is not known; `freshet bench spark` measures it.\n";
}

std::string advice_text(const CapacityPlan& plan) {
  const Workload& work = plan.workload;
  std::string text =
      formatted("{} files a day, each {} of {}, on {} storage, with {} there now: {} after {} days.\n\n",
                count_text(work.files_per_day), bytes_text(work.file_bytes), format_name(work), storage_name(work),
                count_text(work.existing_files), count_text(work.files_at_end()), count_text(work.days));
  text += formatted("Find files by {}: {}.\n", discovery_name(plan), printable(plan.reason));
  if (const Pace& pace = plan.chosen().pace; !pace.meets_latency) {
    text += formatted("A latency of {} cannot be met. Loading and committing a batch sets the least, {}.\n",
                      seconds_text(work.latency_seconds), seconds_text(pace.best_latency.value_or(0).value));
  }
  return text + scale_out_text(plan);
}

std::string stop_text(const CapacityPlan& plan) {
  if (!plan.listing_stops_on_day) return "never";
  const double day = plan.listing_stops_on_day->value;
  if (day == 0) return "at once";
  return formatted("day {}{}", count_text(day), day > plan.workload.days ? ", past the end" : "");
}

void print_needs(const CapacityPlan& plan, const Printer& printer) {
  TextTable table({{"On the last day"}, {"", true}, {"Basis"}}, printer);
  const auto add = [&](std::string name, std::string value, const std::optional<Estimate>& estimate) {
    table.add({std::move(name), std::move(value), basis_name(estimate.value_or(Estimate(0, Basis::extrapolated)))});
  };
  const auto add_bytes = [&](std::string name, Estimate bytes) {
    add(std::move(name), bytes_text(bytes.value), bytes);
  };
  const auto add_time = [&](std::string name, const std::optional<Estimate>& time) {
    add(std::move(name), time ? seconds_text(time->value) : "never", time);
  };
  const SizePlan& end = plan.at_end;
  add(formatted("Cores, for a peak of {} files a second", count_text(plan.workload.busiest_rate())),
      count_text(plan.cores.value), plan.cores);
  add_bytes("Memory of the process", plan.memory_bytes);
  if (plan.by_listing && !plan.prices.store) add_bytes("Memory that keeps a scan warm", plan.inode_cache_bytes);
  add_bytes("Ledger", end.ledger_bytes);
  add_bytes("Table", end.table_bytes);
  add_bytes("Table's log and replaced files", plan.table_history_bytes);
  add_time(formatted("Catching up after an outage of {}", seconds_text(plan.workload.outage_seconds)),
           plan.catch_up_seconds);
  const auto with_cache = [&](std::string_view name, Cache cache) {
    return plan.prices.store ? std::string(name) : formatted("{}, {}", name, cache_name(cache));
  };
  add_time(with_cache("One scan", end.scan_cache), end.scan_seconds);
  add_time(with_cache("Loading all anew", end.load_cache), end.load_seconds);
  if (plan.chosen().pace.meets_latency) add_time("Longest --trigger", plan.chosen().pace.interval);
  add("Listing stops meeting the latency", stop_text(plan), plan.listing_stops_on_day);
  for (const auto& [name, way] : {std::pair("listing", &plan.listing), std::pair("notification", &plan.notification)}) {
    add_time(formatted("Least latency by {}", name), way->pace.best_latency);
    add(formatted("Requests a month by {}", name), cost_text(way->request_cost.value, plan.prices), way->request_cost);
  }
  table.finish();
}

void print_limits(const CapacityPlan& plan, const Printer& printer) {
  TextTable table({{"Limits"}, {"", true}, {"Basis"}}, printer);
  const auto add = [&](std::string name, Estimate count) {
    table.add({std::move(name), count_text(count.value), basis_name(count)});
  };
  const ScaleOut& scale = plan.scale_out;
  add("Files a second that one machine follows", scale.most_rate);
  add(formatted("Files that one machine backfills in {}", seconds_text(plan.workload.within_seconds)),
      scale.most_backfill_files);
  add("Files a second of one core of a Spark worker", 1 / scale.worker_seconds);
  if (scale.driver_seconds) {
    add("Files a second of one Spark driver", 1 / *scale.driver_seconds);
    add("Worker cores that one driver feeds", *scale.workers_per_driver);
  }
  table.finish();
}

void print_growth(const CapacityPlan& plan, const Printer& printer) {
  TextTable table({{"Files", true}, {"Scan", true}, {"Load", true}, {"Ledger", true}, {"Table", true}}, printer);
  const auto marked = [](const std::string& text, Estimate estimate) {
    return formatted("{} {}", text, basis_name(estimate).front());
  };
  const auto time = [&](Estimate seconds, Cache cache) {
    return marked(formatted("{}{}", cache == Cache::cold ? "cold, " : "", seconds_text(seconds.value)), seconds);
  };
  for (const SizePlan& size : plan.growth) {
    table.add({count_text(size.files), time(size.scan_seconds, size.scan_cache),
               time(size.load_seconds, size.load_cache), marked(bytes_text(size.ledger_bytes.value), size.ledger_bytes),
               marked(bytes_text(size.table_bytes.value), size.table_bytes)});
  }
  table.finish();
  printer("m: measured, e: extrapolated, a: assumed\n");
}

}  // namespace

std::string seconds_text(double seconds) {
  // What a user gave comes back as it was meant: "1 h", not "60.0 min".
  for (const auto& [unit, name] : {std::pair(3600.0, "h"), std::pair(60.0, "min"), std::pair(1.0, "s")}) {
    if (seconds < 48 * unit && seconds >= unit && std::fmod(seconds, unit) == 0) {
      return formatted("{} {}", seconds / unit, name);
    }
  }
  if (seconds >= 2 * kYear) return formatted("{} years", count_text(seconds / kYear));
  return format_duration(std::chrono::duration_cast<Duration>(std::chrono::duration<double>(seconds)));
}

std::string plan_text(const CapacityPlan& plan) {
  std::string text = advice_text(plan) + "\n";
  const Printer printer = [&](std::string_view lines) { text += lines; };
  print_needs(plan, printer);
  text += "\n";
  print_limits(plan, printer);
  text += "\n";
  print_growth(plan, printer);
  const Machine& machine = plan.calibrated_on;
  text += formatted("\nTimes are for {} and {} of memory. {:.0f}% of a load is serial ({}).\n",
                    counted(plan.machine_cores, "core"), bytes_text(plan.machine_ram_bytes),
                    100 * plan.serial_share.value, basis_name(plan.serial_share));
  text += printable(formatted("Calibrated on {}, {}, {}, {}{}{}.", machine.cpu, counted(machine.threads, "thread"),
                              format_bytes(machine.memory_bytes), machine.data_filesystem,
                              plan.calibrated_commit.empty() ? "" : ", at commit ", plan.calibrated_commit));
  text += plan.prices.store ? formatted("\nPrices are of {}.\n", plan.prices.date) : "\n";
  for (const std::string& note : plan.notes) text += printable(note) + "\n";
  return text;
}

}  // namespace freshet
