#pragma once

#include <chrono>

#include "engine/ingest/flow.h"

namespace freshet {

/// In a watch, work that may find nothing to do is followed by a pause this many times as long.
inline constexpr int kPausePerWork = 10;

/// Calls `clean_source` for a watch, now and then. That reads the whole ledger, so once all that was committed has had
/// its turn it runs only for the stragglers.
class PacedCleaner {
 public:
  /// Takes the time of the last batch of files. Returns the time that it took.
  Duration clean_if_due(Flow& flow, int64_t last_commit_ms);

 private:
  std::chrono::steady_clock::time_point next_;
  int64_t cleaned_ms_ = 0;
};

}  // namespace freshet
