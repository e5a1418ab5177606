#include "bench/run.h"

#include <algorithm>
#include <deque>

#include "bench/method.h"
#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/base/units.h"

namespace freshet {
namespace {

/// One build of Freshet, with what its cases share.
struct MeasuredBuild {
  MeasuredBuild(const BenchProgram& program, BenchSettings all, DataShelf& shelf, const std::vector<std::string>& peers,
                BenchResults& results, Progress& progress)
      : name(program.name),
        settings(std::move(all)),
        systems(program.path, settings.python, settings.folder, progress),
        context(settings, systems, shelf, peers, results.systems, progress) {
    settings.program = program.path;
  }

  std::string name;
  BenchSettings settings;
  Systems systems;
  BenchContext context;
};

/// The subject of each build, and nothing else.
Contest contest_of_builds(const Method& method, const BenchCase& work, std::deque<MeasuredBuild>& sides) {
  Contest contest;
  for (MeasuredBuild& side : sides) {
    Contest own = method.prepare(work, side.context);
    contest.result = std::move(own.result);
    Series& series = contest.entrants.emplace_back(std::move(own.entrants.front())).series;
    series.system = side.name;
    series.role = contest.entrants.size() == 1 ? Role::subject : Role::variant;
  }
  contest.result.left_out.clear();
  return contest;
}

CaseResult run_case(const Method& method, const BenchCase& work, std::deque<MeasuredBuild>& sides) {
  BenchContext& context = sides.front().context;
  try {
    Contest contest =
        context.settings.contenders.empty() ? method.prepare(work, context) : contest_of_builds(method, work, sides);
    contest.result.name = work.name;
    return run_rounds(std::move(contest), work.runs, context.progress);
  } catch (const Error& error) {
    if (context.progress.stop || error.exit() == Exit::usage) throw;
    context.progress.say(formatted("{} is INVALID: {}", work.name, error.what()));
    return {.series = {{.system = sides.front().name,
                        .dataset = {.name = work.dataset},
                        .samples = {{.faults = {error.what()}}}}}};
  }
}

CaseResult labelled(CaseResult result, const BenchCase& work, const Scenario& scenario) {
  result.name = work.name;
  result.measure = kMeasureNames[std::to_underlying(work.measure)];
  result.family = work.family;
  result.parameters.insert(work.parameters.begin(), work.parameters.end());
  const std::optional<std::vector<std::string>> own_peers = work.toml.texts("peers");
  for (const std::string& peer : scenario.slower_peers) {
    if (own_peers && !std::ranges::contains(*own_peers, peer)) continue;
    result.left_out.push_back({.name = peer, .not_run = "it is known to be slower than another peer"});
  }
  return result;
}

/// Adds the versions of the peers and of the reader, and returns the peers that can run.
std::vector<std::string> probe_systems(const Scenario& scenario, const Systems& systems, BenchResults& results) {
  std::optional<SystemVersion> reader;
  if (std::ranges::any_of(scenario.cases,
                          [](const BenchCase& work) { return method_of(work.measure).checks_tables; })) {
    reader = systems.probe_reader();
  }
  std::vector<std::string> runnable;
  for (const std::string& peer : scenario.peers) {
    if (!has_adapter(peer) || results.systems.emplace_back(systems.probe_peer(peer)).not_run.empty()) {
      runnable.push_back(peer);
    }
  }
  if (reader) results.systems.push_back(*reader);
  return runnable;
}

}  // namespace

BenchResults run_scenario(const Scenario& scenario, const BenchSettings& settings, Progress& progress,
                          const std::function<void(const BenchResults&)>& keep) {
  if (!(settings.scale > 0 && settings.scale <= kMaxBenchScale)) {
    fail(Exit::usage, "--scale must be above 0 and at most {}", kMaxBenchScale);
  }
  BenchSettings scaled = settings;
  scaled.scale *= scenario.scale;
  BenchResults results = {.scenario = scenario.name,
                          .started_ms = now_ms(),
                          .scale = scaled.scale,
                          .commit = std::string(built_commit()),
                          .systems = {{"freshet", std::string(built_version())}}};
  DataShelf shelf(scaled, progress);
  std::vector<std::string> peers;
  std::deque<MeasuredBuild> sides;
  for (const BenchProgram& program : scaled.contenders)
    sides.emplace_back(program, scaled, shelf, peers, results, progress);
  if (sides.empty())
    sides.emplace_back(BenchProgram("freshet", scaled.program), scaled, shelf, peers, results, progress);
  Scenario wanted = scenario;
  if (!scaled.contenders.empty()) wanted.peers.clear();
  peers = probe_systems(wanted, sides.front().systems, results);

  const std::string& data = !scaled.source.empty()        ? scaled.source
                            : !scaled.data_folder.empty() ? scaled.data_folder
                                                          : scaled.folder;
  for (BenchCase& work : wanted.cases) {
    const Method method = method_of(work.measure);
    if (const std::string why = method.obstacle ? method.obstacle(work, scaled) : ""; !why.empty()) {
      progress.say(formatted("{} is not run: {}", work.name, why));
      results.cases_not_run.push_back({work.name, why});
    } else {
      if (work.runs == 0) work.runs = scenario.runs;
      results.cases.push_back(labelled(run_case(method, work, sides), work, scenario));
    }
    results.machine = describe_machine(data, scaled.folder);
    if (keep) keep(results);
  }
  return results;
}

}  // namespace freshet
