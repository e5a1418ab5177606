#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "engine/base/progress.h"
#include "engine/columns/json_text.h"
#include "engine/ingest/settings.h"
#include "engine/ledger/batch_note.h"

namespace freshet {

struct LoadSummary {
  uint64_t files_loaded = 0;
  uint64_t files_held = 0;
  uint64_t files_waiting = 0;
  /// Loaded files whose content equals another's.
  uint64_t files_repeated = 0;
  uint64_t rows_written = 0;
  uint64_t rows_rescued = 0;
  uint64_t bad_records = 0;
  uint64_t values_dropped = 0;
  uint64_t fields_missing = 0;
  uint64_t bytes_read = 0;
  uint64_t bytes_written = 0;
  uint64_t batches = 0;
  RowFates fates;
  /// -1 while there is no table.
  int64_t table_version = -1;
  double seconds = 0;

  /// Adds a batch's counts of what it loaded.
  void add(const LoadSummary& batch);
};

class BatchStage;
class Flow;
struct BatchResult;
struct RunObserver;

/// Loads what is new in the flow's source, batch by batch, and says what it held back and why. The summary lacks the
/// time. Throws Error, with its exit status, when a batch cannot be stored; earlier batches stay.
LoadSummary load(Flow& flow, const RunObserver& observer);
/// What a load does after its batches: it stores and names the holds, and cleans the source.
LoadSummary finish_load(Flow& flow, BatchResult total, const RunObserver& observer);

/// What `load` would do.
struct Preview {
  LoadSummary summary;
  Type schema;
  /// The first rows, each a JSON object.
  std::vector<std::string> rows;
};

/// How many rows a Preview has at most, and how they are spelled.
struct PreviewRows {
  size_t count = 0;
  JsonStyle style = JsonStyle::display;
};

/// Reads all that `load` would, and writes nothing.
Preview dry_run(const LoadSettings& settings, PreviewRows rows, Progress& progress);
/// The same for a flow that is open for a preview, through `stage` unless that is null.
Preview dry_run(Flow& flow, PreviewRows rows, BatchStage* stage);

}  // namespace freshet
