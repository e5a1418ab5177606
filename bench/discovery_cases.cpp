#include "bench/discovery_cases.h"

#include <unistd.h>

#include <algorithm>
#include <cmath>

#include "bench/crossover.h"
#include "bench/discovery_calls.h"
#include "bench/discovery_search.h"
#include "bench/discovery_trial.h"
#include "bench/figure_names.h"
#include "bench/watch_stage.h"
#include "bench/watch_stream.h"
#include "engine/base/error.h"

namespace freshet {
namespace {

constexpr auto kModes = std::to_array<std::string_view>({"listing", "inotify", "fanotify"});
constexpr double kDefaultSeconds = 4;
constexpr double kLongestSeconds = 3600;
constexpr int64_t kLongestTargetMs = 3'600'000;
constexpr uint64_t kFilesToPaceWriter = 20'000;
/// A writer that is later than this share of a trial did not keep the rate, whatever the latency.
constexpr double kMostWriterLateness = 0.05;

struct DiscoveryKeys {
  explicit DiscoveryKeys(const BenchCase& work)
      : seconds(work.toml.number("seconds", 0.1, kLongestSeconds).value_or(kDefaultSeconds)),
        target_ms(work.toml.integer(kTargetParameter, 1, kLongestTargetMs).value_or(kDefaultTargetMs)),
        immutable(work.toml.flag("immutable").value_or(false)) {
    if (work.files) work.toml.refuse("files", "has no meaning here; `rate` and `seconds` say how many files arrive");
    if (static_cast<double>(work.rate) * seconds > kMaxDatasetFiles) {
      work.toml.refuse("rate", formatted("would bring more than {} in `seconds`", counted(kMaxDatasetFiles, "file")));
    }
  }

  double seconds;
  uint64_t target_ms;
  bool immutable;
};

using ModeRun = std::function<RunOutcome(Trial trial, DatasetManifest& dataset)>;

Contest contest_of_modes(const BenchCase& work, BenchContext& context, const ModeRun& run) {
  const DiscoveryKeys keys(work);
  Contest contest = {{.has_figures = true}};
  contest.result.parameters = {{"known_files", std::to_string(WatchStage(work, context).known_files())},
                               {std::string(kTargetParameter), std::to_string(keys.target_ms)}};
  for (const std::string_view mode : kModes) {
    const Trial trial = {std::string(mode), static_cast<double>(work.rate), keys.seconds, keys.immutable};
    contest.entrants.push_back(
        {{mode == kModes.front() ? Role::subject : Role::variant, trial.mode}, [trial, run, &context](Series& series) {
           return catching_faults([&] { return run(trial, series.dataset); }, context.progress);
         }});
  }
  return contest;
}

/// Why system calls cannot be counted, or nothing.
std::string counting_refusal() {
  try {
    const SystemCallCounter trial(::getpid());
    return "";
  } catch (const Error& error) {
    return error.what();
  }
}

Contest prepare_discovery(const BenchCase& work, BenchContext& context) {
  const std::string refusal = counting_refusal();
  Contest contest = contest_of_modes(work, context, [work, &context, refusal](Trial trial, DatasetManifest& dataset) {
    trial.counts_calls = refusal.empty();
    return trial.run(work, context, dataset);
  });
  contest.result.parameters["rate"] = std::to_string(work.rate);
  if (!refusal.empty()) contest.result.notes.push_back(formatted("System calls were not counted: {}.", refusal));
  return contest;
}

/// Files a second, with no watch beside it.
double writer_rate(const BenchCase& work, BenchContext& context) {
  const Workspace folder(context.settings.folder);
  const uint64_t files = std::clamp<uint64_t>(context.settings.scaled(kFilesToPaceWriter), 100, kFilesToPaceWriter);
  std::optional<BenchClock::time_point> first;
  FractionalSeconds time(0);
  const auto arrive = [&](const Arrival& arrival) {
    first = first.value_or(arrival.scheduled);
    time = arrival.appeared - *first;
  };
  replay(WatchStage(work, context).spec_of(files), folder.path(), {kMaxDatasetFiles}, arrive, context.progress);
  return static_cast<double>(files) / time.count();
}

/// The sample is that of the last trial, with the search's figures. A trial that is not run or invalid ends the search.
RunOutcome search(const BenchCase& work, BenchContext& context, Trial trial, DatasetManifest& dataset, double ceiling) {
  const auto target_ms = static_cast<double>(DiscoveryKeys(work).target_ms);
  const double lateness_ms = 1e3 * kMostWriterLateness * trial.seconds;
  RunOutcome last;
  bool watch_limits = false;
  const double rate = highest_rate(std::min(trial.rate, ceiling), [&](double tried) {
    if (!last || !last->faults.empty()) return false;
    trial.rate = tried;
    last = trial.run(work, context, dataset);
    if (!last) return false;
    const double commit_ms = last->figure(figure::kCommitP99).value_or(0);
    const double writer_ms = last->figure(figure::kWriterP99).value_or(0);
    context.progress.say(formatted("  {} at {:.0f} files a second: commit p99 {:.0f} ms, the writer {:.0f} ms late",
                                   trial.mode, tried, commit_ms, writer_ms));
    if (commit_ms <= target_ms && writer_ms <= lateness_ms) return true;
    // Each rate that fails is lower than the last that did.
    watch_limits = writer_ms <= lateness_ms;
    return false;
  });
  if (!last) return last;
  last->distributions.clear();
  last->figures = {{std::string(figure::kHighestRate), std::round(rate), "files/s"},
                   {std::string(figure::kWriterRate), std::round(ceiling), "files/s"},
                   {std::string(figure::kLimitedByWatch), watch_limits ? 1.0 : 0.0, ""}};
  return last;
}

Contest prepare_max_rate(const BenchCase& work, BenchContext& context) {
  const double ceiling = writer_rate(work, context);
  return contest_of_modes(work, context, [work, &context, ceiling](Trial trial, DatasetManifest& dataset) {
    if (!work.toml.has("rate")) trial.rate = ceiling;
    return search(work, context, std::move(trial), dataset, ceiling);
  });
}

Method method_with(Contest (*prepare)(const BenchCase&, BenchContext&)) {
  return {.keys = {"known_files", "rate", "seconds", kTargetParameter, "immutable"},
          .check = [](const BenchCase& work) { std::ignore = DiscoveryKeys(work); },
          .prepare = prepare};
}

}  // namespace

Method discovery_method() { return method_with(prepare_discovery); }
Method max_rate_method() { return method_with(prepare_max_rate); }

}  // namespace freshet
