#include "cli/flow_command.h"

#include "cli/option_flags.h"
#include "cli/profile_flags.h"
#include "cli/progress_bar.h"
#include "engine/flows/runs.h"
#include "engine/flows/summary.h"
#include "engine/ingest/execute.h"

namespace freshet {
namespace {

/// Prints one line of a log of batches at once. Throws if that fails, also when its reader has left.
void print_batch(std::string_view line, uint64_t batch, const Front& front) {
  try {
    front.print(line);
    front.flush();
  } catch (const Error& error) {
    fail("{}; batch {} is stored", error.what(), batch);  // Without the system's code, which may mean no failure.
  }
}

}  // namespace

FlowSettings flow_settings_of(FlowKind kind, const Arguments& arguments, std::string_view source) {
  FlowSettings settings = flow_settings_from(kind, given_options(arguments));
  settings.source = place_of(arguments, source);
  settings.table = place_of(arguments, "TABLE");
  settings.follows = arguments.has("--follow");
  return settings;
}

Exit exit_after(const LoadSummary& summary, const Front& front) {
  if (front.progress.stop) throw Stopped();
  return summary.files_held > 0 ? Exit::files_held : Exit::done;
}

Exit run_flow_command(const FlowSettings& settings, const Arguments& arguments, Front& front) {
  const bool as_json = arguments.has("--json");
  AskedProfile profile(arguments, front);
  Gauges gauges;
  const auto log = [&](const BatchReport& batch) {
    gauges = batch.gauges;
    if (!settings.follows) return;
    as_json ? print_batch(batch_json(batch).line(), batch.note.batch, front)
            : front.say(batch_line(batch, settings.kind));
  };
  const LoadSummary summary = [&] {
    std::optional<ProgressBar> bar;
    if (!settings.follows && settings.kind != FlowKind::sync) bar.emplace(front);
    return run_flow(settings, front.progress, {.committed = log, .opened = front.opened});
  }();
  const std::optional<JsonLine> stages = profile.finish();
  if (settings.follows) return Exit::done;

  JsonLine json = summary_json(summary);
  add_gauges(json, gauges);
  if (stages) json.json("profile", stages->str());
  if (as_json) front.print(json.line());
  front.say(run_line(summary, settings.kind));
  return exit_after(summary, front);
}

}  // namespace freshet
