#include "engine/ingest/load.h"

#include <algorithm>

#include "engine/ingest/batch_checks.h"
#include "engine/ingest/clean_source.h"
#include "engine/ingest/copy.h"
#include "engine/ingest/stream_guard.h"

namespace freshet {
namespace {

/// Stores the holds, and reports the held files that the last run did not hold for the same reason.
void record_holds(Flow& flow, const std::vector<Hold>& holds, const RunObserver& observer) {
  const std::string& id = flow.ledger().source().id;
  const std::vector<Hold> before = read_holds(flow.storage(), id);
  std::vector<Hold> news;
  std::ranges::copy_if(holds, std::back_inserter(news), [&](const Hold& hold) {
    const auto known = std::ranges::lower_bound(before, hold.path, {}, &Hold::path);
    return !hold.waiting && (known == before.end() || known->path != hold.path || known->reason != hold.reason);
  });
  write_holds(flow.storage(), id, holds);
  if (!news.empty()) observer.held(news);
}

}  // namespace

void LoadSummary::add(const LoadSummary& batch) {
  files_loaded += batch.files_loaded;
  files_repeated += batch.files_repeated;
  rows_written += batch.rows_written;
  rows_rescued += batch.rows_rescued;
  bad_records += batch.bad_records;
  values_dropped += batch.values_dropped;
  fields_missing += batch.fields_missing;
  bytes_read += batch.bytes_read;
  bytes_written += batch.bytes_written;
  batches += batch.batches;
  fates += batch.fates;
}

LoadSummary load(Flow& flow, const RunObserver& observer) {
  const LoadSettings& settings = flow.settings();
  check_is_no_stream(flow);

  Planner planner(flow);
  planner.survey();  // 1. Discover.  2. Filter by the ledger.
  if (!flow.progress().stop) check_enough_files(planner.backlog(), settings.min_files);
  if (settings.statement.copy) return finish_load(flow, copy_files_in(flow, planner, observer), observer);

  BatchResult total{.holds = planner.holds()};
  for (std::optional<Work> work; !flow.progress().stop && (work = planner.next()); work.reset()) {
    const uint64_t other_files = total.summary.files_loaded + planner.backlog();
    FileBatch batch(flow, *work, {.min_files = settings.min_files - std::min(settings.min_files, other_files)});
    do {
      batch.execute();  // 3. Read.  4. Parse.  5. Encode.
    } while (!batch.commit());  // 6. Commit.
    batch.report(total, planner.backlog(), observer.committed);
  }
  return finish_load(flow, std::move(total), observer);
}

LoadSummary finish_load(Flow& flow, BatchResult total, const RunObserver& observer) {
  if (flow.progress().stop) return total.summary;
  record_holds(flow, total.holds, observer);
  if (flow.settings().clean.mode != CleanMode::off) clean_source(flow);
  return conclude(flow, std::move(total));
}

}  // namespace freshet
