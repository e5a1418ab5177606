#pragma once

#include <cstdint>
#include <span>

#include "engine/ingest/execute.h"

namespace freshet {

/// What about `sample_bytes` of text show of a job's records: the starts of files that are spread evenly from its first
/// to its last. `text_bytes` has each file's size. The result depends on no thread's timing.
Evidence sample_evidence(const Job& job, std::span<const uint64_t> text_bytes, uint64_t sample_bytes,
                         Progress& progress);

/// What all of them show.
Evidence whole_evidence(const Job& job, Progress& progress);

}  // namespace freshet
