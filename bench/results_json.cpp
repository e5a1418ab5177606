#include <algorithm>
#include <charconv>
#include <limits>
#include <nlohmann/json.hpp>
#include <ranges>
#include <utility>

#include "bench/results.h"
#include "datasets/named.h"
#include "datasets/plain_file.h"
#include "engine/base/error.h"
#include "engine/base/text.h"

namespace freshet {
namespace {

using OrderedJson = nlohmann::ordered_json;

constexpr int kResultsVersion = 1;
constexpr auto kRoleNames = std::to_array<std::string_view>({"subject", "peer", "twin", "variant", "ceiling"});

template <typename Item>
OrderedJson list_of(const std::vector<Item>& items, OrderedJson (*one)(const Item&)) {
  OrderedJson list = OrderedJson::array();
  for (const Item& item : items) list.push_back(one(item));
  return list;
}

template <typename Item>
std::vector<Item> list_from(const OrderedJson& list, Item (*one)(const OrderedJson&)) {
  std::vector<Item> items;
  for (const OrderedJson& item : list.get_ref<const OrderedJson::array_t&>()) items.push_back(one(item));
  return items;
}

/// JSON has no NaN or infinity, and writes them as null.
double number_or_nan(const OrderedJson& number) {
  return number.is_null() ? std::numeric_limits<double>::quiet_NaN() : number.get<double>();
}

uint64_t count_at(const OrderedJson& object, const char* key) {
  if (!object.at(key).is_number_unsigned()) fail("`{}` is not a count", key);
  return object.at(key);
}

double seconds_at(const OrderedJson& object, const char* key) {
  if (!object.at(key).is_number() || object.at(key).get<double>() < 0) fail("`{}` is not a time", key);
  return object.at(key);
}

OrderedJson machine_json(const Machine& machine) {
  return {{"cpu", machine.cpu},
          {"threads", machine.threads},
          {"simd", machine.simd},
          {"memory_bytes", machine.memory_bytes},
          {"kernel", machine.kernel},
          {"data_filesystem", machine.data_filesystem},
          {"output_filesystem", machine.output_filesystem}};
}

Machine machine_from(const OrderedJson& json) {
  return {json.at("cpu"),
          static_cast<unsigned>(count_at(json, "threads")),
          json.at("simd"),
          count_at(json, "memory_bytes"),
          json.at("kernel"),
          json.at("data_filesystem"),
          json.at("output_filesystem")};
}

OrderedJson system_json(const SystemVersion& system) {
  if (!system.not_run.empty()) return {{"name", system.name}, {"not_run", system.not_run}};
  return {{"name", system.name}, {"version", system.version}};
}

SystemVersion system_from(const OrderedJson& json) {
  return {json.at("name"), json.value("version", ""), json.value("not_run", "")};
}

OrderedJson dataset_json(const DatasetManifest& dataset) {
  return {{"name", dataset.name},
          {"seed", dataset.seed},
          {"digest", formatted("{:016x}", dataset.digest)},
          {"format", kDatasetFormatNames[std::to_underlying(dataset.format)]},
          {"compression", kDatasetCodecNames[std::to_underlying(dataset.compression)]},
          {"tree", kTreeShapeNames[std::to_underlying(dataset.tree.shape)]},
          {"files", dataset.tree.files},
          {"rows", dataset.rows},
          {"misfit_rows", dataset.misfit_rows},
          {"malformed_records", dataset.malformed_records},
          {"text_bytes", dataset.text_bytes},
          {"stored_bytes", dataset.stored_bytes}};
}

DatasetManifest dataset_from(const OrderedJson& json) {
  DatasetManifest dataset = {.name = json.at("name"), .seed = count_at(json, "seed")};
  const std::string digest = json.at("digest");
  if (std::from_chars(digest.data(), digest.data() + digest.size(), dataset.digest, 16).ec != std::errc()) {
    fail("`digest` is not hexadecimal");
  }
  dataset.format = named<DatasetFormat>(json.at("format"), kDatasetFormatNames);
  dataset.compression = named<DatasetCodec>(json.at("compression"), kDatasetCodecNames);
  dataset.tree.shape = named<TreeShape>(json.at("tree"), kTreeShapeNames);
  dataset.tree.files = count_at(json, "files");
  dataset.rows = count_at(json, "rows");
  if (json.contains("misfit_rows")) dataset.misfit_rows = count_at(json, "misfit_rows");
  if (json.contains("malformed_records")) dataset.malformed_records = count_at(json, "malformed_records");
  dataset.text_bytes = count_at(json, "text_bytes");
  dataset.stored_bytes = count_at(json, "stored_bytes");
  return dataset;
}

OrderedJson figure_json(const Figure& figure) {
  return {{"name", figure.name}, {"value", figure.value}, {"unit", figure.unit}};
}

Figure figure_from(const OrderedJson& json) {
  return {json.at("name"), number_or_nan(json.at("value")), json.at("unit")};
}

OrderedJson point_json(const Distribution::Point& point) {
  return OrderedJson::array({point.percentile, point.milliseconds});
}

Distribution::Point point_from(const OrderedJson& json) { return {json.at(0), json.at(1)}; }

OrderedJson distribution_json(const Distribution& distribution) {
  return {{"name", distribution.name}, {"points", list_of(distribution.points, point_json)}};
}

Distribution distribution_from(const OrderedJson& json) {
  return {json.at("name"), list_from(json.at("points"), point_from)};
}

OrderedJson sample_json(const BenchSample& sample) {
  return {{"seconds", sample.usage.seconds},
          {"cpu_seconds", sample.usage.cpu_seconds},
          {"peak_rss_bytes", sample.usage.peak_rss_bytes},
          {"disk_read_bytes", sample.usage.disk_read_bytes},
          {"rows", sample.rows},
          {"parquet_bytes", sample.parquet_bytes},
          {"data_files", sample.data_files},
          {"figures", list_of(sample.figures, figure_json)},
          {"distributions", list_of(sample.distributions, distribution_json)},
          {"faults", sample.faults}};
}

BenchSample sample_from(const OrderedJson& json) {
  return {.usage = {seconds_at(json, "seconds"), seconds_at(json, "cpu_seconds"), count_at(json, "peak_rss_bytes"),
                    count_at(json, "disk_read_bytes")},
          .rows = count_at(json, "rows"),
          .parquet_bytes = count_at(json, "parquet_bytes"),
          .faults = json.at("faults").get<std::vector<std::string>>(),
          .data_files = count_at(json, "data_files"),
          .figures = list_from(json.at("figures"), figure_from),
          .distributions = list_from(json.at("distributions"), distribution_from)};
}

OrderedJson interval_json(const std::optional<Interval>& interval) {
  return interval ? OrderedJson::array({interval->low, interval->high}) : OrderedJson();
}

/// For readers that would rather not work it out from the samples. Freshet never reads it back.
OrderedJson summary_json(const Series& series) {
  if (!series.is_valid()) return nullptr;
  const double seconds = median(series.seconds());
  return {{"seconds", seconds},
          {"seconds_interval", interval_json(median_interval(series.seconds()))},
          {"bytes_per_second", static_cast<double>(series.dataset.text_bytes) / seconds},
          {"files_per_second", static_cast<double>(series.dataset.tree.files) / seconds}};
}

OrderedJson series_json(const Series& series) {
  return {{"system", series.system},
          {"role", kRoleNames[std::to_underlying(series.role)]},
          {"dataset", dataset_json(series.dataset)},
          {"schema_given", series.schema_given},
          {"valid", series.is_valid()},
          {"summary", summary_json(series)},
          {"samples", list_of(series.samples, sample_json)}};
}

Series series_from(const OrderedJson& json) {
  Series series = {named<Role>(json.at("role"), kRoleNames), json.at("system"), dataset_from(json.at("dataset")),
                   json.at("schema_given"), list_from(json.at("samples"), sample_from)};
  if (series.samples.empty()) fail("the series \"{}\" has no samples", excerpt(series.system));
  return series;
}

OrderedJson ratios_json(const Ratios& ratios) {
  OrderedJson known = OrderedJson::object();
  if (ratios.speedup) {
    known = {{"fastest_peer", ratios.fastest_peer},
             {"speedup", *ratios.speedup},
             {"speedup_interval", interval_json(ratios.speedup_interval)}};
  }
  if (ratios.parquet_to_duckdb) known["parquet_to_duckdb"] = *ratios.parquet_to_duckdb;
  if (ratios.time_to_twin) known["time_to_twin"] = *ratios.time_to_twin;
  if (ratios.time_to_ceiling) known["time_to_ceiling"] = *ratios.time_to_ceiling;
  if (ratios.rescan_to_stat) known["rescan_to_stat"] = *ratios.rescan_to_stat;
  if (ratios.immutable_to_list) known["immutable_to_list"] = *ratios.immutable_to_list;
  return known;
}

OrderedJson case_json(const CaseResult& result) {
  return {{"name", result.name},
          {"measure", result.measure},
          {"family", result.family},
          {"parameters", result.parameters},
          {"has_figures", result.has_figures},
          {"notes", result.notes},
          {"left_out", list_of(result.left_out, system_json)},
          {"ratios", ratios_json(result.ratios())},
          {"series", list_of(result.series, series_json)}};
}

CaseResult case_from(const OrderedJson& json) {
  CaseResult result = {.name = json.at("name"),
                       .series = list_from(json.at("series"), series_from),
                       .has_figures = json.at("has_figures"),
                       .measure = json.at("measure"),
                       .family = json.at("family"),
                       .parameters = json.at("parameters").get<std::map<std::string, std::string>>(),
                       .left_out = list_from(json.at("left_out"), system_from),
                       .notes = json.at("notes").get<std::vector<std::string>>()};
  if (result.series.empty()) fail("the case \"{}\" has no series", excerpt(result.name));
  return result;
}

OrderedJson case_not_run_json(const CaseNotRun& skipped) {
  return {{"name", skipped.name}, {"reason", skipped.reason}};
}

CaseNotRun case_not_run_from(const OrderedJson& json) { return {json.at("name"), json.at("reason")}; }

/// Copying or printing a value recurses, so depth is bounded while it is read.
bool refuse_depth(int depth, OrderedJson::parse_event_t /*event*/, OrderedJson& /*value*/) {
  constexpr int kMaxDepth = 32;
  if (depth > kMaxDepth) fail("it is nested too deeply");
  return true;
}

BenchResults results_from(std::string_view line, const std::string& place) {
  int64_t version = 0;
  try {
    const OrderedJson json = OrderedJson::parse(line, refuse_depth);
    if (json.is_object() && json.contains("scenario") && json.contains("version")) version = json.at("version");
    if (version == kResultsVersion) {
      return {.scenario = json.at("scenario"),
              .started_ms = json.at("started_ms"),
              .scale = json.at("scale"),
              .machine = machine_from(json.at("machine")),
              .commit = json.at("commit"),
              .systems = list_from(json.at("systems"), system_from),
              .cases = list_from(json.at("cases"), case_from),
              .cases_not_run = list_from(json.value("cases_not_run", OrderedJson::array()), case_not_run_from)};
    }
  } catch (const std::exception& error) {
    fail(
        "{} is damaged, or holds no benchmark results: {}; name a file that `freshet bench -o FILE` wrote, which has "
        "one JSON object a line",
        place, excerpt(error.what(), 200));
  }
  if (version > kResultsVersion) {
    fail("{} has results of version {}, and this Freshet reads version {}; use a newer Freshet", place, version,
         kResultsVersion);
  }
  fail("{} holds no benchmark results; name a file that `freshet bench -o FILE` wrote", place);
}

}  // namespace

std::string results_json(const BenchResults& results) {
  const OrderedJson all = {{"version", kResultsVersion},
                           {"scenario", results.scenario},
                           {"valid", results.is_valid()},
                           {"started_ms", results.started_ms},
                           {"scale", results.scale},
                           {"commit", results.commit},
                           {"machine", machine_json(results.machine)},
                           {"systems", list_of(results.systems, system_json)},
                           {"cases", list_of(results.cases, case_json)},
                           {"cases_not_run", list_of(results.cases_not_run, case_not_run_json)}};
  return all.dump(-1, ' ', false, OrderedJson::error_handler_t::replace) + '\n';
}

std::vector<BenchResults> read_results_file(const std::string& path) {
  return parse_results(read_plain_file(path), path);
}

std::vector<BenchResults> parse_results(std::string_view text, const std::string& path) {
  std::vector<BenchResults> all;
  for (const auto [index, part] : std::views::enumerate(std::views::split(text, '\n'))) {
    const std::string_view line(part);
    if (line.find_first_not_of(" \t\r") == std::string_view::npos) continue;
    all.push_back(results_from(line, formatted("{}, line {},", printable(path), index + 1)));
  }
  if (all.empty()) fail("{} is empty; name a file that `freshet bench -o FILE` wrote", printable(path));
  return all;
}

}  // namespace freshet
