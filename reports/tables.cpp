#include "reports/tables.h"

#include <algorithm>
#include <array>
#include <chrono>

#include "engine/base/formatted.h"
#include "reports/estimates.h"

namespace freshet::report {
namespace {

struct Topic {
  std::string_view measure;
  /// Empty if the time of the whole process means nothing.
  std::string_view times_title;
  std::string_view figures_title;
};

constexpr auto kTopics =
    std::to_array<Topic>({{"load", "Loading", "Loading: stages and storage"},
                          {"rescan", "Finding nothing new", "Finding nothing new: other figures"},
                          {"listing", "Listing", "Listing: other figures"},
                          {"discovery", "", "Listing against notification"},
                          {"max-rate", "", "Highest rate"},
                          {"bucket-load", "Loading from a bucket", "Loading from a bucket: requests"},
                          {"bucket-discovery", "", "A bucket: listing against its queue"},
                          {"sync", "Databases", "Databases: other figures"},
                          {"stream", "Streams", "Streams: state and small batches"},
                          {"python", "From Python", "From Python: other figures"},
                          {"spark", "On Spark", "On Spark: the driver and the workers"},
                          {"latency", "", "Watching: latency"},
                          {"burst", "", "Watching: a burst"},
                          {"idle", "", "Watching: at rest"},
                          {"aging", "", "Watching: an aging table"},
                          {"ledger", "", "The ledger"},
                          {"kernel", "", "Kernels"}});

constexpr std::string_view kTimesNote =
    "Freshet's lead is this row's time over that of the case's first row: above 1×, the first row is the faster. "
    "Against a twin it is by time a byte. Peak memory is the highest of any run.";

Cell text_cell(std::string column, std::string text) { return {.column = std::move(column), .text = std::move(text)}; }

/// Empty for 0, which stands for what was not measured.
Cell amount_cell(std::string column, double value, std::string_view unit = "") {
  return {std::move(column), value > 0 ? Measured({value, std::string(unit)}) : std::nullopt};
}

Origin origin_of(const Entry& entry, const Series& series) {
  std::string parameters;
  for (const auto& [name, value] : entry.result->parameters) {
    parameters += formatted("{}{}={}", parameters.empty() ? "" : " ", name, value);
  }
  return {entry.run->scenario, entry.label, parameters, series.dataset.name, system_label(series)};
}

Row opening(const Entry& entry, const Series& series) {
  return {origin_of(entry, series),
          {text_cell("state", series.is_valid() ? "" : "invalid"),
           amount_cell("runs", static_cast<double>(series.samples.size()))}};
}

Row times_row(const Entry& entry, const Series& series) {
  Row row = opening(entry, series);
  if (!series.is_valid()) return row;
  const bool is_subject = &series == &entry.subject();
  const BenchSample typical = series.typical();
  row.cells.append_range(std::array{
      Cell{"time", seconds_of(series)}, Cell{"Freshet's lead", is_subject ? std::nullopt : lead_over(entry, series)},
      Cell{"of the ceiling", is_subject ? share_of_ceiling(entry) : std::nullopt},
      Cell{"text read", entry.result->reads_text() ? bytes_a_second(series) : std::nullopt},
      entry.result->counts_rows() ? amount_cell("rows in the table", static_cast<double>(typical.rows))
                                  : Cell{"files", files_a_second(series)},
      amount_cell("CPU time", typical.usage.cpu_seconds, kSeconds),
      amount_cell("peak memory", static_cast<double>(typical.usage.peak_rss_bytes), kBytes),
      amount_cell("read from disk", static_cast<double>(typical.usage.disk_read_bytes), kBytes),
      amount_cell("Parquet", static_cast<double>(typical.parquet_bytes), kBytes)});
  return row;
}

Row figures_row(const Entry& entry, const Series& series) {
  Row row = opening(entry, series);
  if (!series.is_valid()) return row;
  for (const Figure& one : series.samples.front().figures) row.cells.push_back({one.name, figure_of(series, one.name)});
  return row;
}

Table faults_table(const ResultSet& set) {
  Table table = {"Invalid runs"};
  for (const Entry& entry : set.entries) {
    for (const Series& series : entry.result->series) {
      for (size_t run = 0; run < series.samples.size(); ++run) {
        for (const std::string& fault : series.samples[run].faults) {
          table.rows.push_back(
              {origin_of(entry, series), {text_cell("fault", formatted("run {}: {}", run + 1, fault))}});
        }
      }
    }
  }
  return table;
}

Table notes_table(const ResultSet& set) {
  Table table = {"Notes on cases"};
  for (const Entry& entry : set.entries) {
    Origin origin = origin_of(entry, entry.subject());
    origin.system.clear();
    for (const std::string& note : entry.result->notes) table.rows.push_back({origin, {text_cell("note", note)}});
    for (const SystemVersion& system : entry.result->left_out) {
      origin.system = system.name;
      table.rows.push_back({origin, {text_cell("note", "not run: " + system.not_run)}});
    }
  }
  return table;
}

Table machine_table(const ResultSet& set) {
  const Machine& machine = set.machine();
  const Row row = {.cells = {text_cell("processor", machine.cpu), amount_cell("threads", machine.threads),
                             text_cell("SIMD", machine.simd),
                             amount_cell("memory", static_cast<double>(machine.memory_bytes), kBytes),
                             text_cell("kernel", machine.kernel), text_cell("commit", set.commit())}};
  return {.title = "Machine and commit", .rows = {row}};
}

Table versions_table(const ResultSet& set) {
  Table table = {"Versions"};
  for (const BenchResults* run : set.runs) {
    for (const SystemVersion& system : run->systems) {
      const std::string state = system.not_run.empty() ? system.version : "not run: " + system.not_run;
      const bool is_known = std::ranges::any_of(
          table.rows, [&](const Row& row) { return row.origin.system == system.name && row.cells[0].text == state; });
      if (!is_known) table.rows.push_back({{.system = system.name}, {text_cell("version", state)}});
    }
  }
  return table;
}

Table scenarios_table(const ResultSet& set) {
  Table table = {"Scenarios"};
  for (const BenchResults* run : set.runs) {
    const std::chrono::sys_seconds started(std::chrono::seconds(run->started_ms / 1000));
    table.rows.push_back(
        {{.scenario = run->scenario},
         {text_cell("scenario", run->scenario), text_cell("started", formatted("{:%F %R} UTC", started)),
          amount_cell("scale", run->scale, kTimes), text_cell("data on", run->machine.data_filesystem),
          text_cell("output on", run->machine.output_filesystem)}});
  }
  return table;
}

Table datasets_table(const ResultSet& set) {
  Table table = {"Datasets and seeds"};
  for (const Entry& entry : set.entries) {
    for (const Series& series : entry.result->series) {
      const DatasetManifest& dataset = series.dataset;
      if (dataset.name.empty() || (&series != &entry.subject() && same_dataset(series, entry.subject()))) continue;
      Origin origin = origin_of(entry, series);
      origin.system.clear();
      table.rows.push_back(
          {origin,
           {text_cell("dataset", dataset.name), amount_cell("files", static_cast<double>(dataset.tree.files)),
            amount_cell("text", static_cast<double>(dataset.text_bytes), kBytes),
            amount_cell("rows", static_cast<double>(dataset.rows)), text_cell("seed", std::to_string(dataset.seed)),
            text_cell("digest", formatted("{:016x}", dataset.digest)), text_cell("parameters", origin.parameters)}});
    }
  }
  return table;
}

std::vector<Table> with_rows(std::vector<Table> tables) {
  std::erase_if(tables, [](const Table& table) { return table.rows.empty(); });
  return tables;
}

}  // namespace

std::vector<Table> figure_tables(const ResultSet& set) {
  std::vector<Table> tables = {faults_table(set), notes_table(set)};
  for (const Topic& topic : kTopics) {
    Table times = {topic.times_title, kTimesNote};
    Table figures = {topic.figures_title};
    for (const Entry& entry : set.measuring(topic.measure)) {
      for (const Series& series : entry.result->series) {
        const bool is_timed = !topic.times_title.empty();
        if (is_timed) times.rows.push_back(times_row(entry, series));
        if (!is_timed || (series.is_valid() && !series.samples.front().figures.empty())) {
          figures.rows.push_back(figures_row(entry, series));
        }
      }
    }
    tables.push_back(std::move(times));
    tables.push_back(std::move(figures));
  }
  return with_rows(std::move(tables));
}

std::vector<Table> setting_tables(const ResultSet& set) {
  return with_rows({machine_table(set), versions_table(set), scenarios_table(set), datasets_table(set)});
}

}  // namespace freshet::report
