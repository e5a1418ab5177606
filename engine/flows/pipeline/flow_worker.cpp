#include "engine/flows/pipeline/flow_worker.h"

#include <malloc.h>

#include "engine/base/retry.h"
#include "engine/base/text.h"
#include "engine/flows/catalog/known_places.h"
#include "engine/flows/sql/script.h"
#include "engine/flows/summary.h"
#include "engine/ingest/execute.h"

namespace freshet {
namespace {

using Clock = std::chrono::steady_clock;
using std::chrono::milliseconds;

/// The wall clock may be set meanwhile, so it is read this often. A flow that has followed for as long has recovered.
constexpr Duration kAWhile = std::chrono::seconds(10);
/// Between two looks for a table that another flow is yet to make.
constexpr Duration kLongestLookGap = std::chrono::seconds(2);

}  // namespace

FlowWorker::FlowWorker(const Pipeline& pipeline, const PipelineFlow& flow, const PipelineLog& log, Progress& progress,
                       FlowState before)
    : pipeline_(pipeline),
      flow_(flow),
      log_(log),
      progress_(progress),
      state_{.name = flow.name, .source_id = std::move(before.source_id), .last_success_ms = before.last_success_ms} {
  totals_.discovery = flow.kind;
}

void FlowWorker::keep_going(std::counting_semaphore<>& turns) {
  const bool is_scheduled = !flow_.schedule.is_continuous();
  const KnownPlaces known_places;
  Backoff backoff(pipeline_.first_retry, pipeline_.longest_retry);
  for (bool is_due = await_schedule(Duration::max());
       is_due && await_supplies() && (!is_scheduled || await_turn(turns));) {
    const Clock::time_point start = Clock::now();
    const Exit status = attempt();
    malloc_trim(0);
    if (is_scheduled) turns.release();
    if (progress_.stop) break;

    const bool failed = status != Exit::done && status != Exit::files_held;
    if (!failed || state().failures == 1) backoff.reset();
    if (failed) {
      const Duration length = backoff.next();
      progress_.say(formatted("trying again in {}", format_duration(length)));
      is_due = pause(length, FlowActivity::retrying);
    } else {
      is_due = await_schedule(Clock::now() - start);
    }
  }
  const std::scoped_lock lock(mutex_);
  state_.activity = FlowActivity::stopped;
}

Exit FlowWorker::attempt() {
  {
    const std::scoped_lock lock(mutex_);
    state_.activity = FlowActivity::running;
    state_.next_run_ms = 0;
  }
  Exit status = Exit::failed;
  std::string failure;
  try {
    status = run();
  } catch (const Stopped&) {
    status = Exit::done;
  } catch (const Error& error) {
    status = error.exit();
    failure = error.what();
  } catch (const std::exception& error) {
    failure = error.what();
  }
  if (!failure.empty()) progress_.say("failed: " + failure);

  const std::scoped_lock lock(mutex_);
  state_.activity = FlowActivity::stopped;
  if (failure.empty() && progress_.stop && !flow_.settings.follows) return status;
  state_.failures = failure.empty() ? 0 : state_.failures + 1;
  failure.empty() ? void(state_.last_success_ms = now_ms()) : void(++totals_.failures);
  state_.failure = std::move(failure);
  return status;
}

Exit FlowWorker::run() {
  if (const Supply* supply = flow_.missing_supply(progress_)) {
    progress_.say(formatted("nothing to do until {} has made {}", supply->flow, printable(supply->table)));
    return Exit::done;
  }
  const FlowSettings& settings = flow_.settings;
  const RunHooks hooks{.committed = [this](const BatchReport& batch) { note_committed(batch); },
                       .opened = [this](const Run* opened) { note_opened(opened); },
                       .is_retried = true};
  if (flow_.sql.empty()) {
    const LoadSummary summary = run_flow(settings, progress_, hooks);
    const std::scoped_lock lock(mutex_);
    totals_.total.files_held = summary.files_held;
    totals_.total.files_waiting = summary.files_waiting;
    return summary.files_held > 0 ? Exit::files_held : Exit::done;
  }
  GivenOptions options = flow_.sql_options;
  options.emplace_back("memory", std::to_string(settings.resources.memory_bytes));
  if (!settings.state.empty()) options.emplace_back("state", settings.state);
  return sql::run_script(flow_.sql, {.options = std::move(options),
                                     .as_json = log_.as_json,
                                     .printer = log_.printer,
                                     .progress = progress_,
                                     .hooks = hooks});
}

void FlowWorker::note_opened(const Run* opened) {
  const std::scoped_lock lock(mutex_);
  if (opened != nullptr) {
    state_.source_id = opened->source_id();
    opened_at_ = Clock::now();
    const WatchState found = opened->state();
    totals_.gauges = found.gauges;
    totals_.last_commit_ms = std::max(totals_.last_commit_ms, found.last_commit_ms);
  } else if (run_ != nullptr) {
    totals_.failures += run_->state().failures;
    if (has_recovered()) state_.failures = 0;
  }
  run_ = flow_.settings.follows ? opened : nullptr;
}

bool FlowWorker::has_recovered() const { return run_ != nullptr && Clock::now() - opened_at_ >= kAWhile; }

void FlowWorker::note_committed(const BatchReport& batch) {
  {
    const std::scoped_lock lock(mutex_);
    totals_.count(batch.summary, batch.note.time_ms);
    totals_.gauges = batch.gauges;
    if (flow_.settings.follows) {
      state_.failures = 0;
      state_.failure.clear();
      state_.last_success_ms = batch.note.time_ms;
    }
  }
  if (!log_.as_json) return progress_.say(batch_line(batch, flow_.settings.kind));
  log_.printer(batch_json(batch).text("flow", flow_.name).line());
}

bool FlowWorker::pause(Duration length, FlowActivity activity) {
  {
    const std::scoped_lock lock(mutex_);
    state_.activity = activity;
    state_.next_run_ms = now_ms() + std::chrono::floor<milliseconds>(length).count();
  }
  return sleep_unless_stopped(length, progress_.stop);
}

bool FlowWorker::await_schedule(Duration since_last_start) {
  const Schedule& schedule = flow_.schedule;
  if (!schedule.cron) {
    const Duration interval = schedule.interval.value_or(Duration::zero());
    return pause(interval - std::min(interval, since_last_start), FlowActivity::waiting);
  }
  const int64_t due_ms = schedule.cron->next_ms(now_ms());
  {
    const std::scoped_lock lock(mutex_);
    state_.activity = FlowActivity::waiting;
    state_.next_run_ms = due_ms;
  }
  while (now_ms() < due_ms && !progress_.stop) {
    sleep_unless_stopped(std::min<Duration>(milliseconds(due_ms - now_ms()), kAWhile), progress_.stop);
  }
  return !progress_.stop;
}

bool FlowWorker::await_supplies() {
  Backoff backoff(kStopCheckInterval, kLongestLookGap);
  try {
    for (const Supply* said = nullptr; const Supply* supply = flow_.missing_supply(progress_); said = supply) {
      if (supply != said) progress_.say(formatted("waiting for {} to make {}", supply->flow, printable(supply->table)));
      if (!pause(backoff.next(), FlowActivity::waiting)) break;
    }
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the attempt meets it again, and says it.
  }
  return !progress_.stop;
}

bool FlowWorker::await_turn(std::counting_semaphore<>& turns) {
  while (!progress_.stop) {
    if (turns.try_acquire_for(kStopCheckInterval)) return true;
  }
  return false;
}

FlowState FlowWorker::state() const {
  const std::scoped_lock lock(mutex_);
  FlowState now = state_;
  if (run_ == nullptr) return now;
  // A flow that follows outlasts some failures by itself.
  if (std::string failure = run_->state().failure; !failure.empty()) {
    now.activity = FlowActivity::retrying;
    now.failure = std::move(failure);
  } else if (has_recovered()) {
    now.failures = 0;
    now.failure.clear();
  }
  return now;
}

FlowMetrics FlowWorker::metrics() const {
  const FlowState now = state();
  const std::scoped_lock lock(mutex_);
  WatchState shown = totals_;
  if (run_ != nullptr) {
    const WatchState live = run_->state();
    shown = live;
    shown.total = totals_.total;
    shown.total.files_held = live.total.files_held;
    shown.total.files_waiting = live.total.files_waiting;
    shown.failures += totals_.failures;
  }
  shown.failure = now.failure;
  return {flow_.name, now.source_id, std::move(shown), now.last_success_ms};
}

}  // namespace freshet
