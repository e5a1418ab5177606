#include "engine/ingest/paced_cleaner.h"

#include <algorithm>

#include "engine/base/formatted.h"
#include "engine/base/text.h"
#include "engine/ingest/clean_source.h"

namespace freshet {

Duration PacedCleaner::clean_if_due(Flow& flow, int64_t last_commit_ms) {
  constexpr Duration kLongestPause = std::chrono::hours(1);
  constexpr Duration kSlack = std::chrono::seconds(1);
  const CleanSettings& settings = flow.settings().clean;
  const auto start = std::chrono::steady_clock::now();
  if (settings.mode == CleanMode::off || start < next_) return {};
  const Duration since_commit = std::chrono::milliseconds(cleaned_ms_ - last_commit_ms);
  if (since_commit - kSlack > settings.retention && start < next_ + kLongestPause) return {};

  cleaned_ms_ = now_ms();
  if (const uint64_t files = clean_source(flow); files > 0) {
    flow.progress().say(formatted("cleaned {} away from the source", counted(files, "file")));
  }
  const Duration took = std::chrono::steady_clock::now() - start;
  next_ = start + took + std::max(kPausePerWork * took, std::min(settings.retention / 10, kLongestPause));
  return took;
}

}  // namespace freshet
