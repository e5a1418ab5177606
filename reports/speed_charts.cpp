#include <algorithm>

#include "bench/figure_names.h"
#include "engine/base/formatted.h"
#include "engine/base/stages.h"
#include "reports/chart.h"

namespace freshet::report {
namespace {

Axis bytes_axis(std::string_view scale) { return {"Text loaded", scale, std::string(kBytesASecond)}; }
Axis files_axis() { return {"Files a second", "log"}; }

View ratio_view(std::string title) {
  return {.value = {std::move(title), "linear", std::string(kTimes)}, .guides = {{.at = 1}}};
}

void add_peer_ratio(const Entry& entry, View& view) {
  for (const Contest& contest : contests({entry}, Role::peer)) {
    const Verdict verdict = contest.verdict();
    const auto [name, look] = verdict == Verdict::win    ? std::pair("Freshet is faster", "win")
                              : verdict == Verdict::loss ? std::pair("The peer is faster", "loss")
                                                         : std::pair("Too close to call", "unclear");
    view.add_to_row(contest.entry.label, name, look, contest.lead, contest.rival->system);
  }
}

void add_twin_ratio(const Entry& entry, View& view) {
  for (const Contest& contest : contests({entry}, Role::twin)) {
    view.add_to_row(entry.label, entry.subject().system, "subject", inverse(contest.lead));
  }
}

void add_stages(const Entry& entry, View& view) {
  for (const auto& [stage, share] : stage_shares(entry)) view.add_to_row(entry.label, stage, "", share);
  // A stage that only a later row has still takes its place in the pipeline.
  std::ranges::stable_sort(view.traces, {}, [](const Trace& trace) {
    return std::ranges::find(kStageNames, trace.name) - kStageNames.begin();
  });
}

std::vector<View> sweep_views(const std::vector<Entry>& entries, std::string_view parameter, const Axis& along,
                              const Axis& value, const Measure& measure) {
  std::vector<View> views;
  for (const Sweep& sweep : sweeps_along(entries, parameter)) {
    views.push_back(line_view(sweep, parameter, along, value, measure));
  }
  return views;
}

}  // namespace

Section loading_section(const ResultSet& set) {
  const std::vector<Entry> loads = set.measuring("load");
  return {"Loading",
          {{"peer-ratios", "bars", "Against the fastest peer",
            "Each bar names the peer that was fastest on that case. Longer is better.",
            row_views(loads, ratio_view("Freshet's speed over the fastest peer's"), add_peer_ratio)},
           {"load-speed", "dots", "Every system, and the ceiling",
            "The ceiling is the speed of merely reading the same files. Further right is better.",
            dot_views(loads, bytes_axis("log"), bytes_a_second)},
           {"twins", "bars", "Against the twin dataset",
            "What dirt, drift or another shape costs Freshet. Shorter is better.",
            row_views(loads, ratio_view("Time a byte over the twin's"), add_twin_ratio)}}};
}

Section listing_section(const ResultSet& set) {
  const std::vector<Entry> listings = set.measuring("listing");
  const std::vector<Entry> rescans = set.measuring("rescan");
  return {"Listing",
          {{"listing-speed", "dots", "Every system, and the ceiling",
            "The ceiling is the bare system calls. Further right is better.",
            dot_views(listings, files_axis(), files_a_second)},
           {"listing-by-files", "lines", "As the tree grows", "A level line is a steady time a file. Higher is better.",
            sweep_views(listings, "files", {"Files", "log"}, files_axis(), files_a_second)},
           {"rescan", "dots", "A load that finds nothing new", "The whole process. Further left is better.",
            dot_views(rescans, {"Time", "log", std::string(kSeconds)}, seconds_of)}}};
}

Section scaling_section(const ResultSet& set) {
  const std::vector<Entry> loads = set.measuring("load");
  const auto chart = [&](std::string_view id, std::string_view title, std::string_view parameter, const Axis& along) {
    return Chart{id, "lines", title, "Load speed. Higher is better.",
                 sweep_views(loads, parameter, along, bytes_axis("log"), bytes_a_second)};
  };
  return {"Scaling",
          {chart("by-threads", "By threads", "threads", {"Threads", "log"}),
           chart("by-file-size", "By file size", "file_bytes", {"Size of a file", "log", std::string(kBytes)}),
           chart("by-width", "By width", "columns", {"Columns", "log"}),
           chart("by-files", "By count of files", "files", {"Files", "log"})}};
}

Section flows_section(const ResultSet& set) {
  const std::vector<Entry> streams = set.measuring("stream");
  std::vector<Entry> contested = set.measuring("sync");
  contested.append_range(streams);
  std::erase_if(contested, [](const Entry& entry) { return entry.result->series.size() == 1; });
  const Axis time = {"Time", "log", std::string(kSeconds)};
  return {"Databases and streams",
          {{"flow-ratios", "bars", "Merges and windows against their peers", "Longer is better.",
            row_views(contested, ratio_view("Freshet's speed over the peer's"), add_peer_ratio)},
           {"flow-times", "dots", "Every system, and the ceiling",
            "The ceiling is the database's own client, which keeps nothing. Further left is better.",
            dot_views(contested, time, seconds_of)},
           {"commit-by-state", "lines", "A small batch as the state grows",
            "From a file's arrival to its commit. A level line does not depend on the state.",
            sweep_views(streams, "rows", {"Live keys", "log"}, time,
                        [](const Series& series) { return figure_of(series, figure::kSmallBatchFollowing); })}}};
}

Section python_section(const ResultSet& set) {
  std::vector<Entry> entries = set.measuring("python");
  entries.append_range(set.measuring("spark"));
  return {"Python and Spark",
          {{"python-ratios", "bars", "Reads into Arrow and loads on Spark against their peers", "Longer is better.",
            row_views(entries, ratio_view("Freshet's speed over the fastest peer's"), add_peer_ratio)},
           {"python-times", "dots", "Every system", "“freshet load” is the command. Further left is better.",
            dot_views(entries, {"Time", "log", std::string(kSeconds)}, seconds_of)}}};
}

Section stages_section(const ResultSet& set) {
  const View blank = {.value = {"Share of the threads' time", "linear", std::string(kPercent)}};
  return {"Time by stage",
          {{"stages", "stacks", "Where a load's time goes", "From a profiled run, summed over threads.",
            row_views(set.measuring("load"), blank, add_stages)}}};
}

Section kernels_section(const ResultSet& set) {
  // Bytes are alike in every kernel, so they share a view. Items are alike only within a case.
  std::vector<View> views;
  for (const Entry& entry : set.measuring("kernel")) {
    for (const Series& series : entry.result->series) {
      const Measured rate = figure_of(series, figure::kKernelRate);
      const bool has_rate = rate && rate->value > 0;
      const Measured quantity = has_rate ? rate : figure_of(series, figure::kKernelTime);
      if (!quantity) continue;
      const std::string name =
          formatted("{}, in {}", quantity->unit == kBytesASecond ? entry.run->scenario : entry.label, quantity->unit);
      const Axis axis = {has_rate ? "Rate: longer is better" : "Time: shorter is better", "linear", quantity->unit};
      const auto own = std::ranges::find(views, name, &View::name);
      View& view = own == views.end() ? views.emplace_back(name, axis) : *own;
      const bool is_ceiling = series.role == Role::ceiling;
      // A kernel that another case or run also has gets a row of its own.
      const bool is_repeat = std::ranges::contains(view.rows, series.system);
      view.add_to_row(is_repeat ? formatted("{} in {}", series.system, entry.label) : series.system,
                      is_ceiling ? "ceiling" : "kernel", is_ceiling ? "ceiling" : "subject", *quantity);
    }
  }
  return {"Kernels", {{"kernels", "bars", "Inner loops", "Each timed alone, by Google Benchmark.", views}}};
}

}  // namespace freshet::report
