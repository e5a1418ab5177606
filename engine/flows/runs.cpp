#include "engine/flows/runs.h"

#include <unistd.h>

#include <boost/scope/scope_exit.hpp>

#include "engine/flows/alerts.h"
#include "engine/flows/background_upkeep.h"
#include "engine/flows/catalog/kept_table.h"
#include "engine/flows/flow_settings.h"
#include "engine/flows/heartbeat.h"
#include "engine/flows/metrics.h"
#include "engine/flows/open_run.h"
#include "engine/ingest/execute.h"

namespace freshet {
namespace {

using namespace std::chrono_literals;

/// Publishes a following flow's state from a thread of its own, so that a long batch does not look like a dead process.
class Pulse {
 public:
  Pulse(const Run& run, const FlowSettings& settings)
      : run_(run), kind_(source_kind(settings)), storage_(open_storage(settings.table)), ticker_(std::in_place, [this] {
          publish(current());
          return Duration(1s);
        }) {}

  void end() {
    ticker_.reset();
    despite_failure([&] { remove_heartbeat(*storage_, run_.source_id()); });
  }

  void end(const std::exception& cause) {
    ticker_.reset();
    Heartbeat last = current();
    last.failure = cause.what();
    last.ended = true;
    publish(last);
  }

 private:
  Heartbeat current() const {
    WatchState state = run_.state();
    return {.time_ms = published_.time_ms,
            .process = static_cast<uint64_t>(::getpid()),
            .root = run_.root(),
            .kind = kind_,
            .discovery = std::move(state.discovery),
            .backlog = state.backlog - state.right_backlog,
            .right_backlog = state.right_backlog,
            .behind_since_ms = state.behind_since_ms,
            .failure = std::move(state.failure),
            .retained_log_bytes = state.gauges.retained_log_bytes};
  }

  void publish(Heartbeat heartbeat) {
    const std::chrono::milliseconds age(std::abs(now_ms() - published_.time_ms));
    if (heartbeat == published_ && age < kHeartbeatInterval) return;
    heartbeat.time_ms = now_ms();
    if (despite_failure([&] { write_heartbeat(*storage_, run_.source_id(), heartbeat); })) published_ = heartbeat;
  }

  /// What keeps a heartbeat from being written fails the batches too, which say so; and `status` sees it grow old.
  static bool despite_failure(const std::function<void()>& write) {
    try {
      write();
      return true;
    } catch (const Error&) {
      return false;
    }
  }

  const Run& run_;
  SourceKind kind_;
  std::unique_ptr<Storage> storage_;
  Heartbeat published_;
  std::optional<Ticker> ticker_;
};

RunObserver observer_for(Alerts& alerts, KeptTable& table, const RunHooks& hooks) {
  return {.committed =
              [&](const BatchReport& batch) {
                table.note_commit();
                alerts.committed(batch);
                hooks.committed(batch);
              },
          .held = [&](std::span<const Hold> holds) { alerts.held(holds); },
          .retrying = [&](const Error& error) { alerts.failed(error, true); }};
}

/// Runs `run`, and raises an alert if it fails.
template <typename Work>
auto alerting(Alerts& alerts, bool is_retried, Work run) {
  try {
    return run();
  } catch (const Stopped&) {
    throw;
  } catch (const Error& error) {
    alerts.failed(error, is_retried);
    throw;
  } catch (const std::exception& error) {
    alerts.failed(Error(Exit::failed, error.what()), is_retried);
    throw;
  }
}

void follow_source(Run& run, const FlowSettings& settings, Progress& progress, const RunObserver& observer) {
  std::optional<MetricsServer> metrics;
  if (!settings.watch.metrics_address.empty()) {
    metrics.emplace(settings.watch.metrics_address,
                    [&] { return std::vector<FlowMetrics>{{.source_id = run.source_id(), .state = run.state()}}; });
    progress.say(formatted("serving metrics at {}", metrics->url()));
  }
  const BackgroundUpkeep upkeep(settings, run.source_id(), progress);
  Pulse pulse(run, settings);
  try {
    run.follow(observer);
  } catch (const std::exception& error) {
    pulse.end(error);
    throw;
  }
  pulse.end();
}

LoadSummary catch_up_once(Run& run, const LoadSettings& settings, Progress& progress, const RunObserver& observer) {
  const bool had_table = run.table().exists();
  const LoadSummary summary = run.catch_up(observer);
  remove_heartbeat(run.table().storage(), run.source_id());  // That of a watch that failed is history now.
  keep_up_after(run, settings, !had_table, progress);
  return summary;
}

LoadSummary run_located(const FlowSettings& settings, Progress& progress, const RunHooks& hooks,
                        const RunObserver& observer) {
  const std::unique_ptr<Run> run = open_run(settings, progress);
  const boost::scope::scope_exit closing([&] { hooks.opened(nullptr); });
  hooks.opened(run.get());
  if (!settings.follows) return catch_up_once(*run, settings, progress, observer);
  follow_source(*run, settings, progress, observer);
  return {};
}

}  // namespace

LoadSummary run_flow(const FlowSettings& settings, Progress& progress, const RunHooks& hooks) {
  Alerts alerts(settings, shown_source(settings), progress);
  return alerting(alerts, hooks.is_retried, [&] {
    const auto start = std::chrono::steady_clock::now();
    KeptTable table(settings.table, settings.catalog, TableUse::make, progress);
    LoadSummary summary = run_located(with_locations(settings, table.location(), progress), progress, hooks,
                                      observer_for(alerts, table, hooks));
    table.finish();
    if (!settings.follows)
      summary.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    return summary;
  });
}

}  // namespace freshet
