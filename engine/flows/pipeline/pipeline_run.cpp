#include "engine/flows/pipeline/pipeline_run.h"

#include <algorithm>
#include <boost/scope/scope_exit.hpp>
#include <deque>

#include "engine/base/background.h"
#include "engine/base/call_context.h"
#include "engine/base/text.h"
#include "engine/base/ticker.h"
#include "engine/flows/catalog/kept_table.h"
#include "engine/flows/open_run.h"
#include "engine/flows/pipeline/flow_worker.h"
#include "engine/flows/pipeline/progress_group.h"
#include "engine/ingest/execute.h"
#include "engine/ingest/table_source.h"
#include "engine/ledger/flow_lock.h"

namespace freshet {
namespace {

constexpr size_t kChecksAtOnce = 8;

/// A pipeline's workers, with its lock. Publishes their states.
class Crew {
 public:
  Crew(const Pipeline& pipeline, const PipelineLog& log, Progress& progress)
      : progress_(progress), group_(pipeline, progress) {
    take_folder(pipeline);
    const std::vector<FlowState> before = folder_ ? read_flow_states(*folder_) : std::vector<FlowState>();
    for (const PipelineFlow& flow : pipeline.flows) {
      const auto known = std::ranges::find(before, flow.name, &FlowState::name);
      workers_.emplace_back(pipeline, flow, log, group_[workers_.size()], known == before.end() ? FlowState() : *known);
    }
    ticker_.emplace([this] {
      publish();
      return 2 * kStopCheckInterval;
    });
  }
  Crew(const Crew&) = delete;
  ~Crew() {
    ticker_.reset();
    publish();
  }

  std::deque<FlowWorker>& workers() { return workers_; }
  void stop() { group_.stop(); }

 private:
  /// The flows do without a state folder, so the pipeline does too.
  void take_folder(const Pipeline& pipeline) {
    try {
      folder_ = open_pipeline_folder(pipeline);
      lock_ = await_lock(*folder_, std::string(kPipelineLock), "is running this pipeline", progress_.stop);
    } catch (const Error& error) {
      if (error.system_code() == EBUSY) throw;
      folder_.reset();
      progress_.say(formatted("{}; `freshet status` will know of the tables, and not of the flows", error.what()));
    }
  }

  void publish() {
    std::vector<FlowState> states;
    states.reserve(workers_.size());
    for (const FlowWorker& worker : workers_) states.push_back(worker.state());
    try {
      if (folder_ && states != published_) write_flow_states(*folder_, states);
      published_ = std::move(states);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it is advisory, and the next tick tries again.
    }
  }

  Progress& progress_;
  ProgressGroup group_;
  std::unique_ptr<Storage> folder_;
  std::unique_ptr<Lock> lock_;
  std::deque<FlowWorker> workers_;
  std::vector<FlowState> published_;
  std::optional<Ticker> ticker_;
};

struct Finding {
  bool is_ready = true;
  std::string text;
};

/// Reaches the sources of a flow that cannot be opened before another has run.
void check_other_sources(const PipelineFlow& flow, Progress& progress) {
  for (const std::string& read : places_read(flow.settings)) {
    if (std::ranges::contains(flow.supplies, read, &Supply::table)) continue;
    const std::string location = is_files_source(flow.settings, read)
                                     ? read
                                     : locate_table(read, flow.settings.catalog, TableUse::read, progress);
    if (is_delta_table(location)) continue;
    FlowSettings plain;
    plain.source = location;
    plain.catalog = flow.settings.catalog;
    plain.table = flow.settings.table;
    plain.state = flow.settings.state;
    check_flow(plain, progress);
  }
}

Finding check_readiness(const PipelineFlow& flow, Progress& progress) {
  if (!flow.sql.empty()) return {true, "its statements are well formed"};
  try {
    if (const Supply* supply = flow.missing_supply(progress)) {
      check_other_sources(flow, progress);
      return {true, formatted("it will read the table that {} is yet to make", supply->flow)};
    }
    check_flow(flow.settings, progress);
    return {};
  } catch (const std::exception& error) {
    return {false, error.what()};
  }
}

}  // namespace

void run_pipeline(const Pipeline& pipeline, const PipelineLog& log, Progress& progress) {
  Crew crew(pipeline, log, progress);
  std::optional<MetricsServer> metrics;
  if (!pipeline.metrics_address.empty()) {
    metrics.emplace(pipeline.metrics_address, [&] {
      std::vector<FlowMetrics> flows;
      for (const FlowWorker& worker : crew.workers()) flows.push_back(worker.metrics());
      return flows;
    });
    progress.say(formatted("serving metrics at {}", metrics->url()));
  }
  progress.say(formatted("running {}", counted(pipeline.flows.size(), "flow")));
  std::counting_semaphore<> turns(static_cast<ptrdiff_t>(pipeline.concurrency));
  std::vector<std::jthread> threads;
  threads.reserve(pipeline.flows.size());
  const boost::scope::scope_exit ending([&] { crew.stop(); });
  for (FlowWorker& worker : crew.workers()) threads.emplace_back(in_this_context([&] { worker.keep_going(turns); }));
  sleep_unless_stopped(Duration::max(), progress.stop);
}

Exit run_pipeline_once(const Pipeline& pipeline, const PipelineLog& log, Progress& progress) {
  Crew crew(pipeline, log, progress);
  Exit status = Exit::done;
  for (FlowWorker& worker : crew.workers()) {
    const Exit own = worker.attempt();
    if (progress.stop) throw Stopped();
    if (own != Exit::done && (status == Exit::done || status == Exit::files_held)) status = own;
  }
  return status;
}

void check_pipeline(const Pipeline& pipeline, const PipelineLog& log, Progress& progress) {
  std::vector<Finding> findings(pipeline.flows.size());
  ProgressGroup group(pipeline, progress);
  for_each_in_flight(findings.size(), kChecksAtOnce,
                     [&](size_t index) { findings[index] = check_readiness(pipeline.flows[index], group[index]); });
  TextTable out({{"flow"}, {"kind"}, {"schedule"}, {"memory", true}, {"ready"}}, log.printer);
  std::string failed;
  for (size_t index = 0; index < findings.size(); ++index) {
    const PipelineFlow& flow = pipeline.flows[index];
    const auto& [is_ready, text] = findings[index];
    if (!is_ready) failed += formatted("{}{}: {}", failed.empty() ? "" : "; ", flow.name, text);
    if (!log.as_json) {
      out.add({flow.name, flow.kind, flow.schedule_text, format_bytes(flow.settings.resources.memory_bytes),
               is_ready ? formatted("yes{}{}", text.empty() ? "" : ": ", text) : "no"});
      continue;
    }
    log.printer(JsonLine()
                    .text("flow", flow.name)
                    .text("kind", flow.kind)
                    .text("schedule", flow.schedule_text)
                    .number("memory_bytes", flow.settings.resources.memory_bytes)
                    .json("ready", is_ready ? "true" : "false")
                    .text_or_null("message", text)
                    .line());
  }
  out.finish();
  if (!failed.empty()) fail("not ready: {}", failed);
}

}  // namespace freshet
