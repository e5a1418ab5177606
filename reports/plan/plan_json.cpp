#include "engine/base/formatted.h"
#include "engine/base/text.h"
#include "engine/flows/printing.h"
#include "reports/plan/plan_names.h"

namespace freshet {
namespace {

constexpr int kPlanVersion = 1;

std::string number_json(double value) { return value >= 1e5 ? formatted("{:.0f}", value) : formatted("{:.6g}", value); }

std::string estimate_json(const std::optional<Estimate>& estimate) {
  return JsonLine()
      .json("value", estimate ? number_json(estimate->value) : "null")
      .text("basis", basis_name(estimate.value_or(Estimate(0, Basis::extrapolated))))
      .str();
}

JsonLine& add_size(JsonLine& line, const SizePlan& size) {
  return line.json("files", number_json(size.files))
      .json("scan_seconds", estimate_json(size.scan_seconds))
      .text("scan_cache", cache_name(size.scan_cache))
      .json("load_seconds", estimate_json(size.load_seconds))
      .text("load_cache", cache_name(size.load_cache))
      .json("ledger_bytes", estimate_json(size.ledger_bytes))
      .json("table_bytes", estimate_json(size.table_bytes));
}

JsonLine& add_discovery(JsonLine& line, const DiscoveryPlan& way) {
  return line.json("meets_latency", way.pace.meets_latency ? "true" : "false")
      .json("best_latency_seconds", estimate_json(way.pace.best_latency))
      .json("trigger_seconds", estimate_json(way.pace.interval))
      .json("scan_cores", estimate_json(way.scan_cores))
      .json("request_cost_per_month", estimate_json(way.request_cost));
}

std::string discovery_json(const DiscoveryPlan& way) {
  JsonLine line;
  return add_discovery(line, way).str();
}

std::string workload_json(const Workload& work) {
  return JsonLine()
      .json("files_per_day", number_json(work.files_per_day))
      .json("file_bytes", number_json(work.file_bytes))
      .json("days", number_json(work.days))
      .json("latency_seconds", number_json(work.latency_seconds))
      .json("peak_rate", number_json(work.busiest_rate()))
      .json("existing_files", number_json(work.existing_files))
      .json("outage_seconds", number_json(work.outage_seconds))
      .json("within_seconds", number_json(work.within_seconds))
      .text("format", format_name(work))
      .text("storage", storage_name(work))
      .str();
}

std::string demand_json(const Demand& demand) {
  return JsonLine()
      .text("use", kMeansNames[static_cast<size_t>(demand.means)])
      .json("files_per_second", number_json(demand.rate))
      .json("one_machine_seconds", estimate_json(demand.seconds))
      .json("one_machine_cores", estimate_json(demand.cores))
      .json("spark_workers", estimate_json(demand.spark_workers))
      .json("spark_drivers", estimate_json(demand.spark_drivers))
      .str();
}

std::string scale_out_json(const ScaleOut& scale) {
  return JsonLine()
      .json("one_machine_is_enough", scale.needs_more_machines() ? "false" : "true")
      .json("most_files_per_second", estimate_json(scale.most_rate))
      .json("most_backfill_files", estimate_json(scale.most_backfill_files))
      .json("worker_seconds_per_file", estimate_json(scale.worker_seconds))
      .json("driver_seconds_per_file", estimate_json(scale.driver_seconds))
      .json("workers_per_driver", estimate_json(scale.workers_per_driver))
      .json("feed", demand_json(scale.feed))
      .json("backfill", demand_json(scale.backfill))
      .json("outage", demand_json(scale.outage))
      .str();
}

}  // namespace

std::string plan_json(const CapacityPlan& plan) {
  JsonLine line;
  line.number("version", kPlanVersion).text("discovery", discovery_name(plan)).text("reason", plan.reason);
  add_discovery(line, plan.chosen())
      .json("listing_stops_on_day", estimate_json(plan.listing_stops_on_day))
      .json("cores", estimate_json(plan.cores))
      .json("serial_share", estimate_json(plan.serial_share))
      .json("memory_bytes", estimate_json(plan.memory_bytes))
      .json("inode_cache_bytes", estimate_json(plan.inode_cache_bytes))
      .json("catch_up_seconds", estimate_json(plan.catch_up_seconds));
  add_size(line, plan.at_end).json("table_history_bytes", estimate_json(plan.table_history_bytes));

  std::vector<std::string> growth;
  for (const SizePlan& size : plan.growth) {
    JsonLine row;
    growth.push_back(add_size(row, size).str());
  }
  std::vector<std::string> notes;
  for (const std::string& note : plan.notes) append_json_string(notes.emplace_back(), note);
  const Machine& machine = plan.calibrated_on;
  return line.json("listing", discovery_json(plan.listing))
      .json("notification", discovery_json(plan.notification))
      .json("scale_out", scale_out_json(plan.scale_out))
      .array("growth", growth)
      .json("workload", workload_json(plan.workload))
      .json("machine", JsonLine()
                           .json("count", number_json(plan.machines))
                           .number("cores", plan.machine_cores)
                           .json("ram_bytes", number_json(plan.machine_ram_bytes))
                           .str())
      .json("calibration", JsonLine()
                               .text("cpu", machine.cpu)
                               .number("threads", machine.threads)
                               .number("memory_bytes", machine.memory_bytes)
                               .text("filesystem", machine.data_filesystem)
                               .text_or_null("commit", plan.calibrated_commit)
                               .str())
      .json("prices", JsonLine().text("date", plan.prices.date).text("currency", plan.prices.currency).str())
      .array("notes", notes)
      .line();
}

}  // namespace freshet
