#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "engine/base/error.h"
#include "engine/base/progress.h"
#include "engine/ingest/destination.h"
#include "engine/ingest/holds.h"
#include "engine/ingest/settings.h"
#include "engine/ingest/sieve.h"
#include "engine/ingest/work.h"

namespace freshet {

/// All that reading a batch needs. It refers to no table and no ledger.
struct Job {
  std::string root;
  std::span<const WorkFile> files;
  /// Appends a file's `_source_file`. Any thread may call it.
  std::function<void(std::string&, const FileRecord&)> append_label;
  RowRules rules;
  ReadSettings read;
  Resources resources;
  /// The FileRecord::reading of the files that load.
  uint32_t reading = 0;
  /// Whether to wait for files that are too fresh to trust, rather than leave them waiting.
  bool patient = true;
  /// What is known of the records beforehand, if anything.
  const Evidence* foreseen = nullptr;
  BlockOrder* order = nullptr;

  /// If rows are to be judged, filtered or reshaped once they are built.
  std::optional<SieveRules> sieve;
  /// Set if a select list makes the table's rules differ from `rules`.
  std::optional<RowRules> table_rules;
  /// If set, every column that the query names must be one of those that it picks from the batch's plan.
  std::function<Type(const Job&, const Plan&)> known_columns;

  const RowRules& rules_of_table() const { return table_rules ? *table_rules : rules; }
};

struct Execution {
  /// Of the table's rows.
  Plan plan;
  Tally tally;
  Breaches breaches;
  /// The records of the files that loaded, up to date, and the index in the job of each.
  std::vector<FileRecord> loaded;
  std::vector<uint32_t> loaded_indexes;
  std::vector<Hold> holds;
  uint64_t bytes_read = 0;
  /// The paths of those that loaded only in part, as they are still being written.
  std::vector<std::string> unfinished;
};

/// Thrown once Progress::stop has made a job drop the batch in hand.
class Stopped : public Error {
 public:
  Stopped() : Error(Exit::failed, "stopped by a signal; run it again to load the rest") {}
};

/// Reads, parses and encodes the files on all threads, and has `destination` keep the result. Neither the schema nor
/// the rows depend on the number of threads or the chunk size. A file gives all its records or, held back, none. Throws
/// if the destination does, or Stopped; then nothing was kept.
Execution execute(const Job& job, Destination& destination, Progress& progress);

// `execute` in steps, for a batch that is shared among processes.

/// What some of a batch's files gave, under the plan that suits them alone.
struct Share {
  /// Its plan is the one that follows from `evidence`.
  Execution execution;
  Evidence evidence;
  bool saw_rows = false;
  /// False if the query does not suit these files' types, so that nothing was kept. It may suit the batch's.
  bool is_built = true;
};

/// A file with no path is not read: it holds the place of one that Job::foreseen names.
Share execute_share(const Job& job, Destination& destination, Progress& progress);

/// Whether what was built under a share's plan is right under its batch's. Throws if the query does not suit that.
bool share_stands(const Job& job, const Plan& share, const Plan& batch, Destination& destination);

/// Throws once work has been redone so often that its types will never settle.
void check_redos(int redos);

/// Takes the sum of a batch's shares, all of which stand under its plan.
Execution conclude_shares(const Job& job, Share sum, Destination& destination);

}  // namespace freshet
