#pragma once

// Flows as the user means them: with their catalog, upkeep, alerts, heartbeat and metrics.

#include <functional>

#include "engine/base/progress.h"
#include "engine/ingest/run.h"

namespace freshet {

struct FlowSettings;

/// What the front hears of a flow, on the flow's own thread.
struct RunHooks {
  std::function<void(const BatchReport&)> committed = [](const BatchReport&) {};
  /// Takes the run once it is open, and null before it is closed.
  std::function<void(const Run*)> opened = [](const Run*) {};
  /// Whether the front will try again after any failure, which alerts say.
  bool is_retried = false;
};

/// Catches up, and then does the upkeep that is due. If the settings say to follow, it goes on until Progress::stop,
/// throws only a failure that will not pass, and returns an empty summary.
LoadSummary run_flow(const FlowSettings& settings, Progress& progress, const RunHooks& hooks = {});

}  // namespace freshet
