// Each thread guesses types from the records that it has seen. When all have finished, their evidence is merged into
// the one plan that fits the whole batch, and only output that was built on a wrong guess is done again.

#include "engine/ingest/execute.h"

#include <algorithm>
#include <numeric>
#include <thread>

#include "engine/base/stages.h"
#include "engine/ingest/pass.h"
#include "engine/ingest/projection.h"
#include "engine/ingest/table_rules.h"

namespace freshet {
namespace {

using Why = FileOutcomes::Failure::Why;

/// Passes that neither hold a file back nor wait for one. Two do, unless a redone record shows something new.
constexpr int kMostRedos = 20;

class Executor {
 public:
  Executor(const Job& job, Destination& destination, Progress& progress)
      : job_(job), destination_(destination), progress_(progress), outcomes_(job.files.size()) {}

  Execution run() && {
    forget_evidence();
    read(all_files());
    if (job_.patient) read(once_settled());
    for (int redos = 0;; ++redos) {
      // A file that is held back must leave no trace in the schema.
      while (outcomes_.take_bad_teachers()) start_again();
      plan_ = make_plan(job_.rules.schema, evidence_);
      drop_wrong_parts();
      if (redo_.empty()) return result();
      if (redos == kMostRedos) fail("no schema could be settled for this batch; give one with --schema");
      read(redo_pass());
    }
  }

 private:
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
    const int64_t until_ns = std::min(newest_ns, now_ns()) + job_.read.settle.count();
    while (!pass.files.empty() && now_ns() < until_ns) {
      if (progress_.stop) throw Stopped();
      const InStage stage(Stage::wait_files);
      std::this_thread::sleep_for(std::min<Duration>(Duration(until_ns - now_ns()), std::chrono::milliseconds(50)));
    }
    for (const uint32_t file : pass.files) outcomes_.forgive(file);
    return pass;
  }

  void forget_evidence() { evidence_ = job_.foreseen != nullptr ? *job_.foreseen : Evidence(); }

  void start_again() {
    forget_evidence();
    for (Part& part : std::exchange(parts_, {})) redo_.append_range(part.spans);
    read(redo_pass());
  }

  /// A column that came later is null in a part's rows, but a partition column also decides where they lie.
  bool is_partitioned_right(const Part& part) const {
    const auto& names = job_.rules.schema.partition_columns;
    return partition_columns_in(part.plan->type, names) == partition_columns_in(plan_.type, names);
  }

  void drop_wrong_parts() {
    const auto of_failed_file = [&](const Span& span) { return outcomes_.has_failed(span.file); };
    std::erase_if(parts_, [&](const Part& part) {
      const bool stands = agrees(*part.plan, plan_) && is_partitioned_right(part) &&
                          std::ranges::none_of(part.spans, of_failed_file) && part.writer->stands_under(plan_.type);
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
      if (kept != file) records[kept] = std::move(records[file]);
      ++kept;
    }
    records.resize(execution.loaded_indexes.size());
    execution.loaded = std::move(records);
    return execution;
  }

  const Job& job_;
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

}  // namespace

Execution execute(const Job& job, Destination& destination, Progress& progress) {
  if (!job.sieve) return Executor(job, destination, progress).run();
  Sieve sieve(*job.sieve, job.rules, job.rules_of_table(), destination);
  Execution execution = Executor(job, sieve, progress).run();
  execution.breaches = sieve.breaches();

  const bool saw_records = sieve.saw_rows() || !execution.plan.shape.routes.empty();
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
