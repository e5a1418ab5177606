#include "bench/suite.h"

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "bench/listing_volume.h"
#include "bench/method.h"
#include "bench/run.h"
#include "datasets/plain_file.h"
#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/io/folder_reader.h"
#include "engine/io/paths.h"

namespace freshet {
namespace {

/// Keys that shape or place generated data, or only name and pace a case.
constexpr auto kKeysWithoutSource = std::to_array<std::string_view>(
    {"name", "measure", "runs", "dataset", "files", "bytes", "file_bytes", "columns", "tree", "partition_by", "twin",
     "convert", "give_schema", "storage", "peers", "peer_seconds"});

/// On one folder, cases that differ only in their data are the same case.
void keep_cases_for_source(Suite& suite) {
  std::set<std::string> names;
  for (Scenario& scenario : suite.scenarios) {
    std::vector<BenchCase> kept;
    for (BenchCase& work : scenario.cases) {
      if (!method_of(work.measure).takes_source) continue;
      work.name = work.family = kMeasureNames[std::to_underlying(work.measure)];
      std::erase_if(work.parameters,
                    [](const auto& one) { return std::ranges::contains(kKeysWithoutSource, one.first); });
      for (const std::string& key : work.toml.keys()) {
        if (!std::ranges::contains(kKeysWithoutSource, key))
          work.name += formatted(" {}={}", key, work.toml.spelling(key));
      }
      if (names.insert(work.name).second) kept.push_back(std::move(work));
    }
    scenario.cases = std::move(kept);
  }
  std::erase_if(suite.scenarios, [](const Scenario& scenario) { return scenario.cases.empty(); });
  if (suite.scenarios.empty()) {
    fail(Exit::usage, "no case of this scenario can run on --source; use load, rescan or listing");
  }
}

void check_source(const Suite& suite, const BenchSettings& settings, const SuiteOutput& output) {
  if (!open_folder(settings.source.c_str())) {
    fail(Exit::usage, "--source must name a folder, and {} cannot be read as one: {}", printable(settings.source),
         std::generic_category().message(errno));
  }
  if (settings.scale != 1 || settings.seed || !settings.data_folder.empty()) {
    fail(Exit::usage, "--scale, --seed and --data are for generated data, and cannot go with --source");
  }
  const auto keep_out = [&](const std::string& path, std::string_view flag) {
    if (path.empty() || !is_within(canonical_path(path), settings.source)) return;
    fail(Exit::usage, "nothing is written in --source, and {} lies in it; name a place outside with {}",
         printable(path), flag);
  };
  keep_out(output.file, "-o");
  for (const Scenario& scenario : suite.scenarios) keep_out(scenario.folder, "--dir");
}

/// Fails now, not after the first case, and keeps what the file holds until there is something to put there.
void check_writable(const std::string& file) {
  if (std::error_code unknown; std::filesystem::is_directory(file, unknown)) fail_system("write", file, EISDIR);
  const bool is_there = ::access(file.c_str(), F_OK) == 0;
  const std::string place = is_there ? file : std::string(parent_of(canonical_path(file)));
  if (::access(place.c_str(), W_OK) != 0) fail_system("write", file);
}

bool mounts_volumes(const Scenario& scenario) {
  return std::ranges::any_of(scenario.cases, [](const BenchCase& work) {
    return work.measure == Measure::listing && work.toml.text("cache") == "cold";
  });
}

}  // namespace

bool run_suite(Suite suite, BenchSettings settings, const SuiteOutput& output, Progress& progress) {
  if (!settings.source.empty()) {
    settings.source = canonical_path(settings.source);
    keep_cases_for_source(suite);
    check_source(suite, settings, output);
  }
  if (!output.file.empty()) check_writable(output.file);
  if (std::ranges::any_of(suite.scenarios, mounts_volumes)) keep_mounts_private();
  std::string finished;
  bool any_ran = false;
  bool is_valid = true;
  const auto keep = [&](const BenchResults& so_far) {
    if (!output.file.empty()) write_plain_file(output.file, finished + results_json(so_far));
  };
  for (const Scenario& scenario : suite.scenarios) {
    settings.folder = scenario.folder;
    const BenchResults results = run_scenario(scenario, settings, progress, keep);
    any_ran = any_ran || !results.cases.empty();
    output.show(results);
    finished += results_json(results);
    is_valid = is_valid && results.is_valid();
  }
  if (!any_ran) fail("no case could run here");
  return is_valid;
}

}  // namespace freshet
