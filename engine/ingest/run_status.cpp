#include "engine/ingest/run_status.h"

#include <utility>

#include "engine/ingest/execute.h"
#include "engine/ledger/ledger.h"

namespace freshet {

WatchState RunStatus::state() const {
  const std::scoped_lock lock(mutex_);
  return state_;
}

void RunStatus::change(const std::function<void(WatchState&)>& edit) {
  const std::scoped_lock lock(mutex_);
  edit(state_);
}

void RunStatus::resume(const Ledger& ledger) {
  if (ledger.batches() == 0) return;
  const std::scoped_lock lock(mutex_);
  state_.last_commit_ms = ledger.last_note().time_ms;
  state_.gauges = ledger.bookmark().gauges;
}

void RunStatus::count(const BatchReport& batch) {
  const std::scoped_lock lock(mutex_);
  state_.count(batch.summary, batch.note.time_ms);
  // That one comes from the server, not from a commit.
  const std::optional<int64_t> retained_log_bytes = state_.gauges.retained_log_bytes;
  state_.gauges = batch.gauges;
  state_.gauges.retained_log_bytes = retained_log_bytes;
}

void RunStatus::keep_going(const RunObserver& observer, const std::function<void()>& turn,
                           const std::function<void(const Error&)>& recover) {
  while (!progress_.stop) {
    try {
      turn();
    } catch (const Stopped&) {
      return;
    } catch (const Error& error) {
      recover(error);
      if (progress_.stop) return;
      change([&](WatchState& state) {
        ++state.failures;
        state.failure = error.what();
      });
      const Duration pause = backoff_.next();
      progress_.say(formatted("{}; trying again in {}", error.what(), format_duration(pause)));
      observer.retrying(error);
      sleep_unless_stopped(pause, progress_.stop);
    }
  }
}

void RunStatus::succeeded() {
  backoff_.reset();
  std::unique_lock lock(mutex_);
  if (std::exchange(state_.failure, {}).empty()) return;
  lock.unlock();
  progress_.say("the failure has passed");
}

}  // namespace freshet
