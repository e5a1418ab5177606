#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "engine/ingest/execute.h"
#include "engine/ingest/flow.h"
#include "engine/ingest/run_observer.h"
#include "engine/schema/changes.h"

namespace freshet {

/// What a batch is for, beyond its files.
struct BatchOptions {
  BatchKind kind = BatchKind::load;
  bool patient = true;
  /// The fewest files that must load.
  uint64_t min_files = 0;
  /// Commits even if nothing loaded.
  bool always_commits = false;
  /// Types that replace the table's; Kind::null drops a column.
  std::vector<Hint> retypes;
  /// If not null, the rows go through it, and it is told whether more files wait.
  BatchStage* stage = nullptr;
  bool is_last = true;
};

struct BatchResult {
  LoadSummary summary;
  std::vector<Hold> holds;
};

/// One batch of files on its way into the table. The flow and the work outlive it.
class FileBatch {
 public:
  FileBatch(Flow& flow, const Work& work, BatchOptions options);
  ~FileBatch();

  /// Reads, parses and encodes the files, here or on the flow's cluster, for the table as it now is.
  void execute();
  /// Commits the rows with the ledger's record of them, and tells the user what is worth knowing. False if another
  /// writer's commit conflicts: `execute` again. Throws, with none of the rows stored, where the schema's mode or a
  /// limit says so.
  [[nodiscard]] bool commit();

  BatchResult& result() { return result_; }
  /// Adds the result to `total` and, if there was a commit, tells `committed`. `backlog` files are still to come.
  void report(BatchResult& total, uint64_t backlog, const std::function<void(const BatchReport&)>& committed);

 private:
  class Attempt;

  Flow& flow_;
  const Work& work_;
  const BatchOptions options_;
  const std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  const bool had_table_;
  std::unique_ptr<Attempt> attempt_;
  int conflicts_ = 0;
  BatchResult result_;
};

/// Executes `work` until it can be committed.
BatchResult store_batch(Flow& flow, const Work& work, const BatchOptions& options);

/// Names the files that a run held back, and completes its summary.
LoadSummary conclude(const Flow& flow, BatchResult total);

/// The job that reads `work`, without the rules for its rows.
Job reading_job(const Flow& flow, const Work& work);
/// The job that reads `work` for a table that has `schema`.
Job job_for(const Flow& flow, const Work& work, const Type& schema);

/// What the ledger notes of an execution, apart from its files of bad records and its changes to the table.
BatchNote note_of(BatchKind kind, const Execution& execution);

/// What an execution adds to a summary.
LoadSummary summary_of(const Execution& execution);

}  // namespace freshet
