#pragma once

#include <algorithm>
#include <cstdint>

#include "engine/ingest/settings.h"

namespace freshet {

/// What a run remembers of each file that waits for a later batch.
inline constexpr uint64_t kBacklogFileBytes = 20;
/// And of each file in the batch.
inline constexpr uint64_t kBatchFileBytes = 1000;

/// Unless the user says otherwise, a cluster commits after this much, so that a failure costs minutes and not days.
inline constexpr uint64_t kClusterBatchBytes = 1024 * kGiB;

/// The most files in a batch. Its records, and the backlog behind it, must fit the memory. A limit that the user raised
/// stands.
inline uint64_t batch_limit(uint64_t max_files, uint64_t memory_bytes, uint64_t backlog) {
  constexpr uint64_t kOtherBytes = 150'000'000;
  constexpr uint64_t kFewestFiles = 20'000;
  if (max_files > PlanSettings().max_files) return max_files;
  const uint64_t room = memory_bytes - std::min(memory_bytes, kOtherBytes + backlog * kBacklogFileBytes);
  return std::clamp<uint64_t>(max_files, 1, std::max(room / kBatchFileBytes, kFewestFiles));
}

}  // namespace freshet
