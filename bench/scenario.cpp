#include "bench/scenario.h"

#include <algorithm>
#include <set>

#include "bench/method.h"
#include "datasets/spec.h"
#include "engine/base/error.h"
#include "engine/base/text.h"

namespace freshet {
namespace {

constexpr int kMaxIncludeDepth = 4;

BenchCase read_point(const TomlTable& toml, const std::vector<std::string>& swept, std::string_view origin) {
  BenchCase work = {.toml = toml, .origin = std::string(origin)};
  work.measure = toml.choice<Measure>("measure", kMeasureNames).value_or(Measure::load);
  const Method method = method_of(work.measure);
  std::vector<std::string_view> keys = {"name", "measure", "sweep", "runs"};
  if (method.has_dataset) keys.insert(keys.end(), {"dataset", "files"});
  keys.insert(keys.end(), method.keys.begin(), method.keys.end());
  toml.allow_only(keys);
  if (method.has_dataset && !toml.has("dataset")) toml.refuse("dataset", "is missing from this case");

  const bool is_named_by_dataset = toml.has("dataset") && !std::ranges::contains(swept, "dataset");
  work.name = work.family = toml.text("name").value_or(
      is_named_by_dataset ? *toml.text("dataset") : std::string(kMeasureNames[std::to_underlying(work.measure)]));
  for (const std::string& key : swept) {
    work.parameters[key] = toml.spelling(key);
    work.name += formatted(" {}={}", key, work.parameters[key]);
  }
  work.dataset = work.dataset_at("dataset").value_or("");
  work.files = toml.integer("files", 1, kMaxDatasetFiles);
  work.runs = toml.integer("runs", 1, kMaxBenchRuns).value_or(0);
  work.known_files = toml.integer("known_files", 0, kMaxDatasetFiles).value_or(0);
  work.rate = toml.integer("rate", 1, kMaxDatasetFiles).value_or(work.rate);
  if (method.check) method.check(work);
  return work;
}

std::vector<BenchCase> read_cases(const TomlTable& toml, std::string_view origin) {
  std::vector<BenchCase> cases;
  for (const TomlTable& entry : toml.tables("cases")) {
    const auto swept = entry.table("sweep").transform(&TomlTable::keys).value_or(std::vector<std::string>());
    for (const TomlTable& point : entry.swept("sweep")) {
      BenchCase next = read_point(point, swept, origin);
      if (std::ranges::contains(cases, next.name, &BenchCase::name)) {
        entry.refuse("name", formatted("gives a second case \"{}\"; give each its own", excerpt(next.name)));
      }
      cases.push_back(std::move(next));
    }
  }
  return cases;
}

Scenario read_own(const TomlTable& toml, std::string_view name) {
  Scenario scenario = {.name = std::string(name), .description = toml.text("description").value_or("")};
  scenario.runs = toml.integer("runs", 1, kMaxBenchRuns).value_or(scenario.runs);
  if (const auto folder = toml.text("dir")) scenario.folder = *folder;
  scenario.peers = toml.texts("peers").value_or(scenario.peers);
  scenario.cases = read_cases(toml, name);
  for (const std::string& peer : scenario.peers) {
    if (std::ranges::count(scenario.peers, peer) > 1) toml.refuse("peers", formatted("repeats \"{}\"", excerpt(peer)));
    const auto runs_it = [&](const BenchCase& work) {
      return std::ranges::contains(method_of(work.measure).peers, peer);
    };
    if (!has_adapter(peer) && std::ranges::none_of(scenario.cases, runs_it)) {
      toml.refuse("peers", formatted("names \"{}\", which has no adapter", excerpt(peer)));
    }
  }
  return scenario;
}

[[noreturn]] void refuse_name(std::string_view noun, std::string_view name, const std::set<std::string>& known) {
  fail(Exit::usage, "the scenario has no {} named \"{}\"; it has {}", noun, excerpt(name),
       known.empty() ? "none" : comma_list(known, printable));
}

void check_peers(const Suite& suite, const std::vector<std::string>& names) {
  std::set<std::string> known;
  for (const Scenario& scenario : suite.scenarios) known.insert(scenario.peers.begin(), scenario.peers.end());
  for (const std::string& name : names) {
    if (!known.contains(name)) refuse_name("peer", name, known);
  }
}

void leave_out_slower(Suite& suite, const std::vector<std::string>& names) {
  check_peers(suite, names);
  for (Scenario& scenario : suite.scenarios) {
    for (const std::string& name : names) {
      if (std::erase(scenario.peers, name) > 0) scenario.slower_peers.push_back(name);
    }
  }
}

Suite read_nested(std::string_view name, int depth);

Suite read_included(const TomlTable& entry, std::string_view origin, int depth) {
  entry.allow_only({"scenario", "cases", "peers", "slower", "runs", "scale"});
  if (!entry.has("scenario")) entry.refuse("scenario", "is missing; name what to include");
  if (depth == kMaxIncludeDepth) entry.refuse("scenario", "is included through too many others; look for a circle");
  const std::string name = named_from(origin, *entry.text("scenario"));
  entry.blaming("scenario", [&] { toml_text(name, built_in_scenarios(), "scenario"); });
  Suite suite = read_nested(name, depth + 1);
  if (const auto names = entry.texts("cases")) entry.blaming("cases", [&] { keep_cases(suite, *names); });
  if (const auto names = entry.texts("peers")) entry.blaming("peers", [&] { keep_peers(suite, *names); });
  if (const auto names = entry.texts("slower")) entry.blaming("slower", [&] { leave_out_slower(suite, *names); });
  for (Scenario& scenario : suite.scenarios) {
    if (const auto runs = entry.integer("runs", 1, kMaxBenchRuns)) set_runs(scenario, *runs);
    scenario.scale *= entry.number("scale", 0, kMaxBenchScale).value_or(1);
    if (scenario.scale == 0) entry.refuse("scale", "must be above 0");
  }
  return suite;
}

Suite read_nested(std::string_view name, int depth) {
  const TomlTable toml = TomlTable::parse(toml_text(name, built_in_scenarios(), "scenario"), std::string(name));
  toml.allow_only({"description", "runs", "dir", "peers", "cases", "include"});
  Scenario own = read_own(toml, name);
  Suite suite = {own.description};
  for (const TomlTable& entry : toml.tables("include")) {
    std::ranges::move(read_included(entry, name, depth).scenarios, std::back_inserter(suite.scenarios));
  }
  if (!own.cases.empty()) {
    suite.scenarios.push_back(std::move(own));
  } else if (suite.scenarios.empty()) {
    toml.refuse("cases", "is missing; list at least one case");
  } else {
    for (const std::string_view key : {"runs", "dir"}) {
      if (toml.has(key)) toml.refuse(key, "is for this file's own `cases`, and it has none");
    }
  }
  return suite;
}

}  // namespace

std::optional<std::string> BenchCase::dataset_at(std::string_view key) const {
  if (!toml.has(key)) return std::nullopt;
  std::string spec = named_from(origin, *toml.text(key));
  toml.blaming(key, [&] { read_spec(spec); });
  return spec;
}

bool has_adapter(const std::string& peer) {
  return std::ranges::contains(peer_scripts(), peer + "_peer", &EmbeddedFile::name);
}

Suite read_suite(std::string_view name) { return read_nested(name, 0); }

Scenario read_scenario(std::string_view name) {
  Suite suite = read_suite(name);
  if (suite.scenarios.size() > 1) {
    fail(Exit::usage, "{} is a suite of several scenarios; name one of them, such as {}", printable(name),
         printable(suite.scenarios.front().name));
  }
  return std::move(suite.scenarios.front());
}

void keep_cases(Suite& suite, const std::vector<std::string>& names) {
  if (names.empty()) fail(Exit::usage, "name at least one case");
  std::set<std::string> families;
  std::set<std::string> unmet(names.begin(), names.end());
  for (Scenario& scenario : suite.scenarios) {
    std::erase_if(scenario.cases, [&](const BenchCase& work) {
      families.insert(work.family);
      unmet.erase(work.family);
      unmet.erase(work.name);
      return !std::ranges::contains(names, work.name) && !std::ranges::contains(names, work.family);
    });
  }
  if (!unmet.empty()) refuse_name("case", *unmet.begin(), families);
  std::erase_if(suite.scenarios, [](const Scenario& scenario) { return scenario.cases.empty(); });
}

void keep_peers(Suite& suite, const std::vector<std::string>& names) {
  check_peers(suite, names);
  for (Scenario& scenario : suite.scenarios) {
    std::erase_if(scenario.peers, [&](const std::string& peer) { return !std::ranges::contains(names, peer); });
  }
}

void set_runs(Scenario& scenario, uint64_t runs) {
  if (runs == 0 || runs > kMaxBenchRuns) fail(Exit::usage, "--runs must be from 1 to {}", kMaxBenchRuns);
  scenario.runs = runs;
  for (BenchCase& work : scenario.cases) work.runs = 0;
}

}  // namespace freshet
