#pragma once

#include <functional>
#include <mutex>

#include "engine/base/retry.h"
#include "engine/ingest/run_observer.h"
#include "engine/ingest/watch_state.h"

namespace freshet {

class Ledger;

/// The state that a running flow of any kind shows, and how it outlasts failures. Any thread may use `state` and
/// `change`; the rest is for the flow's own.
class RunStatus {
 public:
  /// `progress` outlives it.
  explicit RunStatus(Progress& progress, Backoff backoff = Backoff()) : progress_(progress), backoff_(backoff) {}

  WatchState state() const;
  void change(const std::function<void(WatchState&)>& edit);

  /// Takes what the flow's last commit left.
  void resume(const Ledger& ledger);
  void count(const BatchReport& batch);

  /// Calls `turn` until Progress::stop. After a failure it calls `recover`, which throws unless that may pass; then it
  /// tells the user and the observer, and pauses.
  void keep_going(const RunObserver& observer, const std::function<void()>& turn,
                  const std::function<void(const Error&)>& recover);
  /// Ends any failure.
  void succeeded();

 private:
  Progress& progress_;
  Backoff backoff_;
  mutable std::mutex mutex_;
  WatchState state_;
};

}  // namespace freshet
