#pragma once

#include <algorithm>
#include <cstdint>
#include <string>

#include "engine/ingest/load.h"
#include "engine/ledger/bookmark.h"

namespace freshet {

/// Where a running flow stands.
struct WatchState {
  /// The mode in use, as --discovery or --mode spells it.
  std::string discovery;
  /// The files that were found or hinted at and are not loaded yet, apart from those that wait or are held.
  uint64_t backlog = 0;
  /// Of those, a join's right side's.
  uint64_t right_backlog = 0;
  /// When the oldest hint that has not been dealt with came; 0 if there is none.
  int64_t behind_since_ms = 0;
  /// 0 if the flow has never committed.
  int64_t last_commit_ms = 0;
  /// Since the start; `seconds` is the time spent in batches. The held and waiting files are those of now.
  LoadSummary total;
  uint64_t messages_set_aside = 0;
  uint64_t failures = 0;
  /// Why the last round failed, until one succeeds.
  std::string failure;
  Gauges gauges;

  /// Adds a batch that was committed at this time.
  void count(const LoadSummary& batch, int64_t time_ms) {
    total.add(batch);
    total.seconds += batch.seconds;
    total.table_version = batch.table_version;
    last_commit_ms = time_ms;
  }

  int64_t lag_ms(int64_t time_ms) const {
    return behind_since_ms == 0 ? 0 : std::max<int64_t>(time_ms - behind_since_ms, 0);
  }
};

}  // namespace freshet
