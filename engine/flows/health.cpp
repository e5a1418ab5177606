// Whether a source's status is within the user's limits.

#include <array>

#include "engine/base/text.h"
#include "engine/flows/status.h"

namespace freshet {
namespace {

std::string run_problem(const SourceStatus& status, bool needs_watch) {
  const std::optional<Heartbeat>& beat = status.heartbeat;
  constexpr std::array<std::string_view, 3> kRuns = {"watch", "sync", "stream"};
  const std::string_view run = kRuns.at(std::to_underlying(status.kind));
  if (!beat) return needs_watch ? formatted("no {} is running", run) : "";
  const std::string age = format_duration(time_since(beat->time_ms));
  if (beat->ended) return formatted("the {} failed {} ago: {}", run, age, beat->failure);
  if (!beat->failure.empty()) return formatted("the {}'s batch is failing: {}", run, beat->failure);
  if (status.activity == Activity::idle) return formatted("the {} was killed; it was last heard of {} ago", run, age);
  if (!beat->is_stale()) return "";
  return formatted("the {} (process {}) has not been heard of for {}; it is stuck, or cannot write to the table", run,
                   beat->process, age);
}

}  // namespace

std::vector<std::string> problems_of(const SourceStatus& status, const HealthLimits& limits) {
  std::vector<std::string> problems;
  if (std::string problem = run_problem(status, limits.needs_watch); !problem.empty()) problems.push_back(problem);
  if (!status.obstacle.empty()) problems.push_back(status.obstacle);
  if (status.held.size() > limits.max_held) {
    problems.push_back(formatted("{} held back, first {}: {}", counted(status.held.size(), "file"),
                                 printable(status.held.front().path), status.held.front().reason));
  }
  if (const std::chrono::milliseconds lag(status.lag_ms); limits.max_lag && lag > *limits.max_lag) {
    problems.push_back(formatted("the lag is {}, which is past --max-lag", format_duration(lag)));
  }
  if (limits.max_idle && status.last_batch && time_since(status.last_batch->time_ms) > *limits.max_idle) {
    problems.push_back(formatted("the last commit was {} ago, which is past --max-idle",
                                 format_duration(time_since(status.last_batch->time_ms))));
  }
  if (const std::optional<int64_t>& bytes = status.gauges.retained_log_bytes; limits.max_retained) {
    if (!bytes && !status.retained_log_doubt.empty()) {
      problems.push_back("the retained log is unknown: " + status.retained_log_doubt);
    } else if (bytes && std::cmp_greater(*bytes, *limits.max_retained)) {
      problems.push_back(formatted("the retained log is {}, which is past --max-retained", format_bytes(*bytes)));
    }
  }
  const auto check = [&](const std::optional<Limit>& limit, uint64_t count, std::string_view what) {
    if (!limit || !limit->is_passed(count, status.recent.records())) return;
    problems.push_back(formatted("{} of the last {} were {}, which is past --max-{}", format_count(count),
                                 counted(status.recent.records(), "record"), what, what));
  };
  check(limits.max_bad, status.recent.bad_records, "bad");
  check(limits.max_rescued, status.recent.rows_rescued, "rescued");
  return problems;
}

}  // namespace freshet
