#include "bench/rounds.h"

#include <algorithm>

#include "engine/base/formatted.h"
#include "engine/base/units.h"

namespace freshet {
namespace {

/// More runs of such a peer would take most of a suite's time, and could not change which peer is the fastest.
bool is_far_behind(const Series& series, const std::vector<Entrant>& entrants) {
  constexpr double kSlowSeconds = 4;
  constexpr double kFarBehind = 1.5;
  if (series.role != Role::peer || median(series.seconds()) < kSlowSeconds) return false;
  return std::ranges::any_of(entrants, [&](const Entrant& other) {
    return other.series.role == Role::peer && other.series.is_valid() &&
           median(other.series.seconds()) * kFarBehind < median(series.seconds());
  });
}

/// Returns a few words on how it went.
std::string take_turn(Entrant& entrant, CaseResult& result) {
  Series& series = entrant.series;
  RunOutcome outcome = entrant.run(series);
  if (!outcome && series.role != Role::subject) {
    result.left_out.push_back({.name = series.system, .not_run = outcome.error()});
    series.samples.clear();
    return "not run";
  }
  series.samples.push_back(outcome ? std::move(*outcome) : BenchSample{.faults = {outcome.error()}});
  if (!series.is_valid()) return "INVALID";
  const FractionalSeconds time(series.samples.back().usage.seconds);
  return result.has_figures ? "done" : format_duration(std::chrono::duration_cast<Duration>(time));
}

}  // namespace

CaseResult run_rounds(Contest contest, uint64_t runs, Progress& progress) {
  auto& [result, entrants] = contest;
  for (uint64_t round = 0; round < runs; ++round) {
    std::string times;
    for (size_t turn = 0; turn < entrants.size(); ++turn) {
      Entrant& entrant = entrants[(round + turn) % entrants.size()];
      const Series& series = entrant.series;
      if (round > 0 && (!series.is_valid() || is_far_behind(series, entrants))) continue;
      const std::string how = take_turn(entrant, result);
      times += formatted("{} {} {}", times.empty() ? "" : ",", series.role == Role::twin ? "twin" : series.system, how);
    }
    if (!times.empty()) progress.say(formatted("{}, run {} of {}:{}", result.name, round + 1, runs, times));
  }
  for (Entrant& entrant : entrants) {
    if (!entrant.series.samples.empty()) result.series.push_back(std::move(entrant.series));
  }
  return std::move(result);
}

}  // namespace freshet
