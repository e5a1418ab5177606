#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "engine/ingest/execute.h"
#include "engine/ingest/file_outcomes.h"
#include "engine/ingest/parts.h"

namespace freshet {

/// One reading of some of a job's files.
struct Pass {
  /// In order.
  std::vector<uint32_t> files;
  /// For a pass that redoes work: each file's spans, in order. The rest of the file is passed over.
  std::unordered_map<uint32_t, std::vector<Span>> redo;
  /// The versions that were too fresh last time. A file that still has its one has settled.
  std::unordered_map<uint32_t, FileVersion> settled;

  bool is_redo() const { return !redo.empty(); }
};

/// What one thread made of a pass.
struct PassResult {
  Evidence evidence;
  std::vector<Part> parts;
  /// Spans whose rows were already found to be wrong.
  std::vector<Span> redo;
};

/// Runs a pass on all threads, each of which starts from `evidence`.
std::vector<PassResult> run_pass(const Job& job, const Pass& pass, const Evidence& evidence, FileOutcomes& outcomes,
                                 Destination& destination, Progress& progress);

}  // namespace freshet
