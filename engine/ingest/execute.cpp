// Each thread guesses types from the records that it has seen. When all have finished, their evidence is merged into
// the one plan that fits the whole batch, and only output that was built on a wrong guess is done again.

#include "engine/ingest/execute.h"

#include <algorithm>

#include "engine/base/retry.h"
#include "engine/base/stages.h"
#include "engine/ingest/pass.h"
#include "engine/ingest/projection.h"
#include "engine/ingest/table_rules.h"

namespace freshet {
namespace {

/// A column that came later is null in a part's rows, but a partition column also decides where they lie.
bool part_stands(const Job& job, const Plan& own, const PartWriter& writer, const Plan& plan) {
  const auto& names = job.rules.schema.partition_columns;
  return agrees(own, plan) && partition_columns_in(own.type, names) == partition_columns_in(plan.type, names) &&
         writer.stands_under(plan.type);
}

class Executor {
 public:
  Executor(const Job& job, bool is_share, Destination& destination, Progress& progress)
      : job_(job),
        is_share_(is_share),
        destination_(destination),
        progress_(progress),
        outcomes_(job.files.size(), job.resources.threads) {
    for (uint32_t file = 0; is_share && file < job.files.size(); ++file) {
      if (job.files[file].path.empty()) outcomes_.fail(file, {Why::gone});
    }
  }

  Share run() && {
    forget_evidence();
    read(all_files());
    if (job_.patient) read(once_settled());
    for (int redos = 0;; ++redos) {
      // A file that is held back must leave no trace in the schema.
      while (outcomes_.take_bad_teachers()) start_again();
      plan_ = make_plan(job_.rules.schema, evidence_);
      try {
        drop_wrong_parts();
      } catch (const PlacedError&) {
        if (!is_share_) throw;
        parts_.clear();
        return {.execution = result(), .evidence = std::move(evidence_), .is_built = false};
      }
      if (redo_.empty()) return {result(), std::move(evidence_)};
      check_redos(redos);
      read(redo_pass());
    }
  }

 private:
  using Why = FileOutcomes::Failure::Why;

  void read(const Pass& pass) {
    if (pass.files.empty()) return;
    const InStage stage(Stage::read);
    for (PassResult& result : run_pass(job_, pass, evidence_, outcomes_, destination_, progress_)) {
      evidence_.merge(result.evidence);
      parts_.insert(parts_.end(), std::move_iterator(result.parts.begin()), std::move_iterator(result.parts.end()));
      redo_.append_range(result.redo);
    }
  }

  Pass all_files() const {
    Pass pass;
    pass.files.reserve(job_.files.size());
    for (uint32_t file = 0; file < job_.files.size(); ++file) {
      if (!outcomes_.has_failed(file)) pass.files.push_back(file);
    }
    return pass;
  }

  /// Waits out --settle for the files that were too fresh.
  Pass once_settled() {
    Pass pass;
    int64_t newest_ns = 0;
    for (const auto& [file, failure] : outcomes_.failures()) {
      if (failure.why != Why::too_fresh) continue;
      pass.files.push_back(file);
      pass.settled.emplace(file, failure.version);
      newest_ns = std::max(newest_ns, failure.version.ctime_ns);
    }
    if (pass.files.empty()) return pass;
    const int64_t until_ns = std::min(newest_ns, now_ns()) + job_.read.settle.count();
    const InStage stage(Stage::wait_files);
    if (!sleep_unless_stopped(std::max(Duration(until_ns - now_ns()), Duration::zero()), progress_.stop))
      throw Stopped();
    for (const uint32_t file : pass.files) outcomes_.forgive(file);
    return pass;
  }

  void forget_evidence() { evidence_ = job_.foreseen != nullptr ? *job_.foreseen : Evidence(); }

  void start_again() {
    forget_evidence();
    for (Part& part : std::exchange(parts_, {})) redo_.append_range(part.spans);
    read(redo_pass());
  }

  void drop_wrong_parts() {
    const auto of_failed_file = [&](const Span& span) { return outcomes_.has_failed(span.file); };
    std::erase_if(parts_, [&](const Part& part) {
      const bool stands =
          std::ranges::none_of(part.spans, of_failed_file) && part_stands(job_, *part.plan, *part.writer, plan_);
      if (!stands) redo_.append_range(part.spans);
      return !stands;
    });
    std::erase_if(redo_, of_failed_file);
  }

  Pass redo_pass() {
    Pass pass;
    std::ranges::sort(redo_, {}, [](const Span& span) { return std::pair(span.file, span.begin); });
    for (const Span& span : std::exchange(redo_, {})) {
      if (outcomes_.has_failed(span.file)) continue;
      std::vector<Span>& spans = pass.redo[span.file];
      if (spans.empty()) pass.files.push_back(span.file);
      if (!spans.empty() && spans.back().end >= span.begin) {
        spans.back().end = std::max(spans.back().end, span.end);
      } else {
        spans.push_back(span);
      }
    }
    return pass;
  }

  Execution result() {
    Execution execution{.plan = std::move(plan_)};
    std::vector<FileRecord>& records = outcomes_.records;
    for (Part& part : parts_) {
      part.writer->keep();
      execution.tally.merge(part.tally);
      for (const Span& span : part.spans) {
        records[span.file].rows += span.counts.rows;
        records[span.file].bad_records += span.counts.bad_records;
      }
    }
    for (const auto& [file, failure] : outcomes_.failures()) {
      if (failure.why == Why::gone) continue;
      execution.holds.push_back({job_.files[file].path, failure.why != Why::held, failure.reason, failure.version});
      if (failure.why != Why::too_fresh) continue;
      execution.holds.back().ready_ns = std::min(failure.version.ctime_ns, now_ns()) + job_.read.settle.count();
    }
    execution.loaded_indexes = all_files().files;
    for (size_t kept = 0; const uint32_t file : execution.loaded_indexes) {
      const auto& known = job_.files[file].known;
      execution.bytes_read += records[file].bytes - (known ? known->bytes : 0);
      if (outcomes_.left_open[file] != 0 && records[file].bytes < records[file].version.size)
        execution.unfinished.push_back(records[file].path);
      if (kept != file) records[kept] = std::move(records[file]);
      ++kept;
    }
    records.resize(execution.loaded_indexes.size());
    execution.loaded = std::move(records);
    return execution;
  }

  const Job& job_;
  bool is_share_;
  Destination& destination_;
  Progress& progress_;
  FileOutcomes outcomes_;
  Evidence evidence_;
  Plan plan_;
  std::vector<Part> parts_;
  std::vector<Span> redo_;
};

/// A misspelled name, or a header that was read as a row, would otherwise fill the table with nulls.
void check_names(const Job& job, const Sieve& sieve, const Plan& plan) {
  try {
    sieve.table_type(job.known_columns(job, plan), false);
  } catch (const PlacedError& error) {
    const std::string_view advice = job.read.csv.header
                                        ? "name it in schemaHints if files may lack it"
                                        : "without 'header' = 'true' the files' columns are _c0, _c1 and so on";
    fail_at(error.offset(), "{}; {}", error.what(), advice);
  }
}

Share execute_files(const Job& job, bool is_share, Destination& destination, Progress& progress) {
  if (!job.sieve) return Executor(job, is_share, destination, progress).run();
  Sieve sieve(*job.sieve, job.rules, job.rules_of_table(), destination);
  Share share = Executor(job, is_share, sieve, progress).run();
  share.execution.breaches = sieve.breaches();
  share.saw_rows = sieve.saw_rows();
  return share;
}

}  // namespace

void check_redos(int redos) {
  // Two passes do, unless a redone record shows something new.
  constexpr int kMostRedos = 20;
  if (redos == kMostRedos) fail("no schema could be settled for this batch; give one with --schema");
}

Execution execute(const Job& job, Destination& destination, Progress& progress) {
  return conclude_shares(job, execute_files(job, false, destination, progress), destination);
}

Share execute_share(const Job& job, Destination& destination, Progress& progress) {
  return execute_files(job, true, destination, progress);
}

bool share_stands(const Job& job, const Plan& share, const Plan& batch, Destination& destination) {
  if (!job.sieve) return part_stands(job, share, *destination.open(share.type, 0), batch);
  Sieve sieve(*job.sieve, job.rules, job.rules_of_table(), destination);
  sieve.table_type(batch.type, true);
  return part_stands(job, share, *sieve.open(share.type, 0), batch);
}

Execution conclude_shares(const Job& job, Share sum, Destination& destination) {
  Execution execution = std::move(sum.execution);
  if (!job.sieve) return execution;
  const Sieve sieve(*job.sieve, job.rules, job.rules_of_table(), destination);
  const bool saw_records = sum.saw_rows || !execution.plan.shape.routes.empty();
  if (job.known_columns && saw_records) check_names(job, sieve, execution.plan);
  if (job.table_rules) {
    const bool keeps_schema = !saw_records && !is_first_schema(*job.table_rules);
    execution.plan =
        plain_plan(keeps_schema ? job.table_rules->schema.base : sieve.table_type(execution.plan.type, true));
    // What the select list does not read is not dropped by mistake.
    if (job.rules.drops_unknown && !job.table_rules->drops_unknown) execution.tally.values_dropped = 0;
  }
  return execution;
}

}  // namespace freshet
