#pragma once

#include <vector>

#include "engine/connectors/sink/outcome.h"
#include "engine/connectors/sink/tombstones.h"

namespace freshet {

struct MergeResult {
  MergeCounts counts;
  std::vector<DataFile> removed;
  /// As FileWeights has it, before the merge.
  uint64_t table_weight = 0;
};

/// Writes to `output` the data files that apply a finished log to `rows`. `tombstones` is set if the table has a key
/// and a sequence column. `ahead` may be null. Nothing is committed.
MergeResult merge_changes(const MergeRules& rules, const StoredRows& rows, ReadAhead* ahead, TombstoneStore* tombstones,
                          const SinkBudget& budget, NewFiles& output);

}  // namespace freshet
