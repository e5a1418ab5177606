#include "engine/flows/pipeline/pipeline_status.h"

#include <algorithm>

#include "engine/base/text.h"
#include "engine/flows/catalog/kept_table.h"
#include "engine/flows/pipeline/flow_states.h"
#include "engine/flows/pipeline/pipeline.h"
#include "engine/io/paths.h"

namespace freshet {
namespace {

constexpr std::array<std::string_view, 4> kActivities = {"stopped", "waiting", "running", "retrying"};

struct FlowStatus {
  const PipelineFlow& flow;
  FlowState state;
  std::vector<SourceStatus> sources;
  /// Its own, and not its sources'.
  std::vector<std::string> problems;
};

std::string time_text(int64_t time_ms) { return time_ms == 0 ? "" : instant_text(time_ms / 1000 * 1'000'000); }

void add_sources(FlowStatus& status, StatusQuery query, Progress& progress) {
  const FlowSettings& settings = status.flow.settings;
  if (settings.table.empty()) return;
  if (!settings.sync.password_variable.empty() || !settings.sync.password_file.empty()) {
    query.password_variable = settings.sync.password_variable;
    query.password_file = settings.sync.password_file;
  }
  // A join has two sources, and statements may have any number.
  const bool has_one = status.flow.sql.empty() && settings.kind != FlowKind::join;
  try {
    const std::optional<std::string> location = find_table(settings.table, settings.catalog, progress);
    if (!location) return;
    status.sources =
        find_statuses({.table = *location, .source_id = has_one ? status.state.source_id : "", .state = settings.state},
                      query, progress);
  } catch (const Error& error) {
    status.problems.emplace_back(error.what());
  }
}

void judge(FlowStatus& status, bool is_running, const HealthLimits& limits) {
  FlowState& state = status.state;
  if (!is_running) {
    if (state.activity != FlowActivity::stopped) {
      status.problems.emplace_back("the pipeline was killed");
    } else if (limits.needs_watch) {
      status.problems.emplace_back("the pipeline is not running");
    }
    state.activity = FlowActivity::stopped;
    state.next_run_ms = 0;
  }
  if (state.failure.empty()) return;
  status.problems.push_back(state.failures > 1 ? formatted("it has failed {} times: {}", state.failures, state.failure)
                                               : "it has failed: " + state.failure);
}

std::string flow_json(const FlowStatus& status, const std::vector<std::string>& sources,
                      const std::vector<std::string>& problems) {
  JsonLine json;
  json.text("flow", status.flow.name)
      .text("kind", status.flow.kind)
      .text_or_null("table", status.flow.settings.table)
      .text("schedule", status.flow.schedule_text)
      .text("run", kActivities.at(std::to_underlying(status.state.activity)))
      .number("failures", status.state.failures)
      .text_or_null("last_success", time_text(status.state.last_success_ms))
      .text_or_null("next_run", time_text(status.state.next_run_ms))
      .array("sources", sources);
  add_health(json, problems);
  return json.line();
}

std::string flow_text(const FlowStatus& status, const std::vector<std::string>& sources) {
  const FlowState& state = status.state;
  std::string text = formatted("flow {} ({}, {})\n", status.flow.name, status.flow.kind, status.flow.schedule_text);
  if (!status.flow.settings.table.empty()) text += status_line("table", status.flow.settings.table);
  text += status_line("state", kActivities.at(std::to_underlying(state.activity)));
  if (state.last_success_ms != 0) text += status_line("last success", time_text(state.last_success_ms));
  if (state.next_run_ms != 0) text += status_line("next run", time_text(state.next_run_ms));
  for (const std::string& problem : status.problems) text += status_line("problem", problem);
  for (const std::string& source : sources) text += source;
  return text + '\n';
}

}  // namespace

std::vector<std::string> print_pipeline_status(const Pipeline& pipeline, const StatusQuery& query,
                                               const Printer& printer, Progress& progress) {
  const std::unique_ptr<Storage> folder = open_pipeline_folder(pipeline);
  const bool is_running = folder->is_locked(kPipelineLock);
  const std::vector<FlowState> states = read_flow_states(*folder);
  HealthLimits of_sources = query.limits;
  of_sources.needs_watch = false;

  std::vector<std::string> causes;
  for (const PipelineFlow& flow : pipeline.flows) {
    const auto known = std::ranges::find(states, flow.name, &FlowState::name);
    FlowStatus status{flow, known == states.end() ? FlowState() : *known};
    if (is_running && known == states.end()) status.problems.emplace_back("it was added after the pipeline started");
    judge(status, is_running, query.limits);
    add_sources(status, query, progress);

    std::vector<std::string> problems = status.problems;
    std::vector<std::string> sources;
    for (const SourceStatus& source : status.sources) {
      const std::vector<std::string> own = problems_of(source, of_sources);
      sources.push_back(query.as_json ? status_json(source, own).str() : status_text(source, own));
      for (const std::string& problem : own) {
        if (status.state.failure.empty() || !problem.contains(status.state.failure)) problems.push_back(problem);
      }
    }
    printer(query.as_json ? flow_json(status, sources, problems) : flow_text(status, sources));
    for (const std::string& problem : problems) causes.push_back(formatted("flow {}: {}", flow.name, problem));
  }
  return causes;
}

}  // namespace freshet
