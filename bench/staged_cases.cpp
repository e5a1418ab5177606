#include "bench/staged_cases.h"

#include <algorithm>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <ranges>
#include <tuple>

#include "bench/load_keys.h"
#include "bench/page_cache.h"
#include "datasets/layout.h"
#include "engine/base/error.h"

namespace freshet {
namespace {

using Json = nlohmann::json;

constexpr auto kSyncWorks =
    std::to_array<std::string_view>({"snapshot", "transactions", "bulk", "clustered", "scattered"});
constexpr auto kStreamWorks = std::to_array<std::string_view>({"average", "windows", "dedupe"});
constexpr auto kPythonWorks = std::to_array<std::string_view>({"load", "read"});
constexpr int64_t kMaxRows = 1'000'000'000;

/// The others size their datasets as a load does.
bool is_sized_by_rows(Measure measure) { return measure == Measure::sync || measure == Measure::stream; }

/// None where there is no choice.
std::span<const std::string_view> works_of(Measure measure) {
  if (measure == Measure::sync) return kSyncWorks;
  if (measure == Measure::stream) return kStreamWorks;
  if (measure == Measure::python) return kPythonWorks;
  return {};
}

struct StagedKeys {
  explicit StagedKeys(const BenchCase& work)
      : name(work.toml.text("work").value_or("")),
        rows(work.toml.integer("rows", 1, kMaxRows).value_or(1'000'000)),
        changes(work.toml.integer("changes", 1, kMaxRows).value_or(100'000)),
        flags(work.toml.texts("flags").value_or(std::vector<std::string>())) {
    const auto works = works_of(work.measure);
    if (!works.empty() && !work.toml.choice<size_t>("work", works))
      work.toml.refuse("work", "is missing from this case");
    check_flags(work.toml, "flags", flags);
    if (!is_sized_by_rows(work.measure)) sizes.emplace(work);
  }

  std::string name;
  uint64_t rows;
  uint64_t changes;
  std::vector<std::string> flags;
  std::optional<LoadKeys> sizes;
};

/// A spec gives a size in bytes, so this finds the least that holds the rows.
DatasetSpec spec_with_rows(const BenchCase& work, uint64_t rows, const BenchSettings& settings) {
  constexpr uint64_t kMaxBytes = uint64_t{1} << 44;
  DatasetSpec spec = read_spec(work.dataset, {.files = work.files, .seed = settings.seed});
  spec.bytes_are_per_file = false;
  spec.bytes = *std::ranges::partition_point(std::views::iota(uint64_t{1}, kMaxBytes), [&](uint64_t bytes) {
    spec.bytes = bytes;
    return RowLayout(spec).rows() < rows;
  });
  return spec;
}

/// The script of one measure. It lasts for the scenario, so that cases can share a server and its tables.
/// bench/peers/stage.py has the other side of the talk.
class StageScript {
 public:
  StageScript(Measure measure, const BenchContext& context)
      : progress_(context.progress),
        output_(context.settings.folder),
        scratch_(folder_for(StorageKind::tmpfs, context.settings)),
        script_(context.systems.script(formatted("{}_stage", kMeasureNames[std::to_underlying(measure)])), progress_) {}
  StageScript(const StageScript&) = delete;
  StageScript& operator=(const StageScript&) = delete;

  ~StageScript() {
    try {
      if (script_.id() != 0) script_.end();
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): after a stop it is killed, and its server follows it.
    }
  }

  const std::string& output() const { return output_.path(); }
  const std::string& scratch() const { return scratch_.path(); }

  /// Runs the commands that the script asks for until it answers.
  Json ask(const Json& request) {
    Json reply = exchange(request);
    while (reply.contains("command")) {
      write_back(output());
      const ProcessResult result = run_process(reply["command"].get<std::vector<std::string>>(), progress_);
      reply = exchange({{"failure", result.failure},
                        {"last_line", result.last_line},
                        {"seconds", result.usage.seconds},
                        {"cpu_seconds", result.usage.cpu_seconds},
                        {"peak_rss_bytes", result.usage.peak_rss_bytes},
                        {"disk_read_bytes", result.usage.disk_read_bytes}});
    }
    return reply;
  }

 private:
  Json exchange(const Json& message) {
    if (script_.id() == 0) return {{"error", "the script that sets these cases up has ended"}};
    return Json::parse(script_.ask(message.dump(-1, ' ', false, Json::error_handler_t::replace)));
  }

  const Progress& progress_;
  Workspace output_;
  Workspace scratch_;
  RunningProcess script_;
};

BenchSample sample_of(const Json& reply) {
  if (reply.contains("error")) return {.faults = {reply["error"].get<std::string>()}};
  BenchSample sample = {
      .usage = {reply.at("seconds"), reply.at("cpu_seconds"), reply.at("peak_rss_bytes"), reply.at("disk_read_bytes")},
      .rows = reply.at("rows"),
      .parquet_bytes = reply.at("parquet_bytes"),
      .faults = reply.at("faults").get<std::vector<std::string>>(),
      .data_files = reply.at("data_files")};
  for (const Json& figure : reply.at("figures")) sample.figures.push_back({figure.at(0), figure.at(1), figure.at(2)});
  return sample;
}

Contest prepare_staged(const BenchCase& work, BenchContext& context) {
  const StagedKeys keys(work);
  const BenchSettings& settings = context.settings;
  const Dataset dataset =
      keys.sizes ? context.shelf.stock({keys.sizes->spec(work.dataset, settings)}, StorageKind::tmpfs).front()
                 : context.shelf.stock_enclosed(spec_with_rows(work, settings.scaled(keys.rows), settings),
                                                StorageKind::tmpfs);
  StageScript& stage =
      context.shared<std::map<Measure, StageScript>>().try_emplace(work.measure, work.measure, context).first->second;
  const Json reply = stage.ask({{"work", keys.name},
                                {"dataset", dataset.folder},
                                {"changes", settings.scaled(keys.changes)},
                                {"flags", keys.flags},
                                {"program", std::filesystem::weakly_canonical(settings.program).native()},
                                {"output", stage.output()},
                                {"scratch", stage.scratch()}});
  if (reply.contains("error")) fail("{}", reply["error"].get<std::string>());

  for (const auto& [name, version] : reply.at("versions").items()) {
    if (!std::ranges::contains(context.versions, name, &SystemVersion::name))
      context.versions.push_back({name, version});
  }
  Contest contest = {{.parameters = {{"rows", std::to_string(dataset.manifest.rows)}}}};
  if (keys.sizes) contest.result.parameters = keys.sizes->parameters(dataset);
  if (work.toml.has("changes")) contest.result.parameters["changes"] = std::to_string(settings.scaled(keys.changes));
  const auto enter = [&](Role role, const std::string& system) {
    contest.entrants.push_back({{role, system, dataset.manifest, role == Role::peer},
                                [&stage, system](const Series&) { return sample_of(stage.ask({{"run", system}})); }});
  };
  enter(Role::subject, "freshet");
  for (const Json& system : reply.at("variants")) enter(Role::variant, system);
  for (const Json& system : reply.at("peers")) {
    if (std::ranges::contains(context.peers, system.get<std::string>())) enter(Role::peer, system);
  }
  for (const Json& system : reply.at("ceilings")) enter(Role::ceiling, system);
  return contest;
}

}  // namespace

Method staged_method(Measure measure) {
  Method method = {.keys = {"bytes", "file_bytes", "columns", "tree"},
                   .check = [](const BenchCase& work) { std::ignore = StagedKeys(work); },
                   .prepare = prepare_staged};
  if (is_sized_by_rows(measure)) method.keys = {"rows", "flags"};
  if (!works_of(measure).empty()) method.keys.emplace_back("work");
  if (measure == Measure::sync) method.keys.emplace_back("changes");
  return method;
}

}  // namespace freshet
