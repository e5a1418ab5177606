#include "engine/ingest/batch.h"

#include <algorithm>

#include "engine/base/parallel.h"
#include "engine/base/retry.h"
#include "engine/base/stages.h"
#include "engine/base/text.h"
#include "engine/delta/commit.h"
#include "engine/ingest/bad_copy.h"
#include "engine/ingest/batch_checks.h"
#include "engine/ingest/batch_messages.h"
#include "engine/ingest/batch_stage.h"
#include "engine/ingest/contract.h"
#include "engine/ingest/query_rules.h"
#include "engine/ingest/reload.h"
#include "engine/ingest/retype.h"
#include "engine/ingest/scatter/scattered_execution.h"
#include "engine/ingest/source_identity.h"
#include "engine/ingest/table_destination.h"
#include "engine/ingest/table_rules.h"
#include "engine/ingest/table_source.h"
#include "engine/schema/retyped.h"

namespace freshet {

/// One try at a batch, against one version of the table.
class FileBatch::Attempt {
 public:
  Attempt(Flow& flow, const Work& work, const BatchOptions& options)
      : flow_(flow),
        settings_(flow.settings()),
        table_(flow.table()),
        work_(work),
        options_(options),
        before_(table_.exists() ? table_.schema() : Type::structure({})),
        checks_(table_.checks()),
        job_(job_for(flow, work, retyped(before_, options.retypes))),
        destination_(flow.storage(), layout(),
                     settings_.read.mode == ParseMode::drop_malformed ? "" : flow.ledger().bad_folder(), job_) {
    job_.patient = options.patient;
    for (const Hint& hint : options.retypes) {
      if (hint.type.kind == Kind::null) job_.rules.schema.hints.push_back(hint);
    }
  }

  void execute() {
    if (options_.stage != nullptr) {
      execution_ = options_.stage->execute(flow_, job_, destination_, options_.is_last);
    } else if (settings_.scatter.cluster != nullptr) {
      execution_ = execute_scattered(flow_, job_, destination_);
    } else {
      execution_ = freshet::execute(job_, destination_, flow_.progress());
    }
  }

  /// Nothing after a conflict.
  std::optional<BatchResult> store() {
    BatchStage* const stage = options_.stage;
    check_batch(settings_, job_, execution_, options_.min_files);
    BatchResult result{summary_of(execution_), execution_.holds};
    if (execution_.loaded.empty() && work_.settled.empty() && !work_.files.empty() && !options_.always_commits)
      return result;

    const std::optional<Error> stop = new_columns_stop(settings_, job_, execution_);
    if (stop) {
      keep_only_the_schema();
    } else if (stage != nullptr) {
      staged_ = stage->settle(flow_, execution_);
      result.summary = summary_of(execution_);
      result.summary.fates = staged_.fates;
    }
    result.summary.files_repeated = flow_.ledger().count_repeated(execution_.loaded, settings_.resources.threads);
    for (const NewFile& file : destination_.files().data) result.summary.bytes_written += file.summary.bytes;
    if (!commit()) return std::nullopt;
    if (stop) throw Error(*stop);
    if (stage != nullptr) stage->committed();

    say_what_happened(flow_, job_, execution_, before_.fields.empty() ? std::vector<ColumnChange>() : changes_);
    say_passed_over(flow_, work_.settled);
    copy_bad_records(settings_, flow_.storage(), note_.bad_files, result.holds, flow_.progress());
    result.summary.batches = 1;
    return result;
  }

 private:
  TableLayout layout() const {
    TableLayout layout = table_.layout();
    layout.partition_columns = job_.rules_of_table().schema.partition_columns;
    return layout;
  }

  void keep_only_the_schema() {
    destination_.discard();
    execution_ = {.plan = std::move(execution_.plan)};
  }

  bool commit() {
    Transaction transaction = changes_to_table();
    std::vector<FileRecord> records = std::move(execution_.loaded);
    records.insert(records.begin(), work_.settled.begin(), work_.settled.end());

    // If the commit throws it may have happened, so the files stay; vacuum finds them if they are orphans.
    TableDestination::Files files = destination_.hand_over();
    transaction.added = files.data;
    note_.bad_files = files.bad;
    const int64_t base = table_.version();
    try {
      if (flow_.commit(transaction, records, note_, staged_.bookmark)) return true;
    } catch (const Error& error) {
      // Otherwise each retry on a full disk, or of a log that we may not write, would leave another copy.
      if (commit_was_refused(table_, base, error)) destination_.files() = std::move(files);
      throw;
    }
    destination_.files() = std::move(files);
    return false;
  }

  /// The new schema, and the data files that must be rewritten for it or to take replaced rows out.
  Transaction changes_to_table() {
    const Type schema = table_schema(execution_.plan.type, &before_, settings_.schema.drop_all_null);
    changes_ = changes_between(before_, execution_.plan);
    fill_note();

    Transaction transaction{.checks_met = checks_};
    if (!table_.exists() || schema != before_) transaction.schema = schema;
    transaction.partition_columns = partition_columns_in(schema, job_.rules_of_table().schema.partition_columns);
    if (!table_.exists()) {
      transaction.properties = settings_.statement.properties;
      transaction.comment = settings_.statement.comment;
      const Query& query = settings_.statement.query;
      if (!passes_column(query, kRescuedColumn) || !passes_column(query, kSourceColumn)) {
        transaction.properties.emplace(kDeclaredProperty, "true");
      }
      return transaction;
    }
    Rewrite rewrite =
        rewrite_rows(table_, {schema, changes_, job_.rules_of_table(), note_.superseded, options_.retypes}, settings_,
                     flow_.progress());
    transaction.removed = std::move(rewrite.removed);
    destination_.files().data.append_range(rewrite.added);
    if (!options_.retypes.empty()) check_no_nulls(schema, rewrite.added);
    return transaction;
  }

  void fill_note() {
    note_ = note_of(options_.kind, execution_);
    note_.fates = staged_.fates;
    for (const ColumnChange& change : changes_) {
      if (std::ranges::contains(job_.rules_of_table().schema.own_columns, change.path.front())) continue;
      note_.schema_changes.push_back({path_text(change.path), change.before ? type_text(*change.before) : "",
                                      change.after ? type_text(*change.after) : "",
                                      change.cause ? work_.files[*change.cause].path : ""});
    }
    for (const uint32_t file : execution_.loaded_indexes) {
      if (work_.files[file].replaces) note_.superseded.push_back(flow_.ledger().label(work_.files[file].record()));
    }
  }

  Flow& flow_;
  const LoadSettings& settings_;
  DeltaTable& table_;
  const Work& work_;
  const BatchOptions& options_;
  const Type before_;
  const std::vector<Check> checks_;
  Job job_;
  TableDestination destination_;
  Execution execution_;
  BatchStage::Outcome staged_;
  std::vector<ColumnChange> changes_;
  BatchNote note_;
};

namespace {

/// Whether no batch of the source has been committed with the flow's query.
bool has_new_query(const Flow& flow) {
  const auto query_in = [](StoredOptions options) {
    std::erase_if(options, [](const auto& option) {
      return option.first != "selectList" && option.first != "rowFilter" && option.first != "expectation";
    });
    return options;
  };
  const StoredOptions query = query_in(flow.settings().reading_options);
  if (query.empty()) return false;
  const std::vector<KnownSource> known = sources_of(flow.table());
  const KnownSource* source = find_source(known, flow.ledger().source().id, {});
  return source == nullptr || !std::ranges::contains(source->readings, query, query_in);
}

/// Gives the job what the statement and the table's constraints ask for, if anything.
void add_sieve(Job& job, const Flow& flow, const Type& schema) {
  const LoadSettings& settings = flow.settings();
  if (!add_query(job, settings, conditions_for_new_rows(flow.table(), schema))) return;
  // A stream's later files may lack a column that earlier ones had.
  const bool stands_alone = settings.statement.copy || flow.ledger().batches() == 0;
  if (stands_alone || has_new_query(flow))
    check_query_names(job, settings, stands_alone ? Type::structure({}) : schema);
}

}  // namespace

Job reading_job(const Flow& flow, const Work& work) {
  const LoadSettings& settings = flow.settings();
  Job job{
      .root = flow.root(),
      .files = work.files,
      .append_label = [&flow](std::string& out, const FileRecord& record) { flow.ledger().append_label(out, record); },
      .read = settings.read,
      .resources = settings.resources,
      .reading = flow.reading()};
  job.read.max_record_bytes = std::min(job.read.max_record_bytes, job.resources.memory_bytes / 2);
  return job;
}

Job job_for(const Flow& flow, const Work& work, const Type& schema) {
  Job job = reading_job(flow, work);
  job.rules = row_rules(flow.settings(), flow.table(), schema);
  add_sieve(job, flow, schema);
  return job;
}

BatchNote note_of(BatchKind kind, const Execution& execution) {
  const Tally& tally = execution.tally;
  return {.kind = kind,
          .files = execution.loaded.size(),
          .rows = tally.rows,
          .rows_rescued = tally.rows_rescued,
          .bad_records = tally.bad_records,
          .values_dropped = tally.values_dropped,
          .bytes = execution.bytes_read};
}

LoadSummary summary_of(const Execution& execution) {
  const Tally& tally = execution.tally;
  return {.files_loaded = execution.loaded.size(),
          .rows_written = tally.rows,
          .rows_rescued = tally.rows_rescued,
          .bad_records = tally.bad_records,
          .values_dropped = tally.values_dropped,
          .fields_missing = tally.fields_missing,
          .bytes_read = execution.bytes_read};
}

LoadSummary conclude(const Flow& flow, BatchResult total) {
  std::ranges::sort(total.holds, {}, [](const Hold& hold) { return std::tie(hold.waiting, hold.path); });
  say_holds(flow, total.holds);
  total.summary.files_waiting = std::ranges::count_if(total.holds, &Hold::waiting);
  total.summary.files_held = total.holds.size() - total.summary.files_waiting;
  total.summary.table_version = flow.table().version();
  return total.summary;
}

FileBatch::FileBatch(Flow& flow, const Work& work, BatchOptions options)
    : flow_(flow), work_(work), options_(std::move(options)), had_table_(flow.table().exists()) {
  if (options_.kind != BatchKind::load) return;
  check_source_is_no_table(flow.root(), work);
  // From another engine's table that engine may have deleted them.
  if (flow.table().is_ours()) check_rows_can_be_found(flow, work);
}

FileBatch::~FileBatch() = default;

void FileBatch::execute() {
  const InStage stage(Stage::commit);
  attempt_ = std::make_unique<Attempt>(flow_, work_, options_);
  attempt_->execute();
}

bool FileBatch::commit() {
  const InStage stage(Stage::commit);
  if (std::optional<BatchResult> stored = std::exchange(attempt_, nullptr)->store()) {
    result_ = std::move(*stored);
    return true;
  }
  if (++conflicts_ <= kMostConflicts) return false;
  fail_busy("other writers changed {} under this batch {} times running; try again when they have finished",
            printable(flow_.storage().location()), kMostConflicts);
}

void FileBatch::report(BatchResult& total, uint64_t backlog, const std::function<void(const BatchReport&)>& committed) {
  total.summary.add(result_.summary);
  total.holds.append_range(result_.holds);
  if (result_.summary.batches == 0) return;
  result_.summary.table_version = flow_.table().version();
  result_.summary.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  committed({result_.summary, flow_.ledger().last_note(), !had_table_, backlog, flow_.ledger().bookmark().gauges});
}

BatchResult store_batch(Flow& flow, const Work& work, const BatchOptions& options) {
  FileBatch batch(flow, work, options);
  do batch.execute();
  while (!batch.commit());
  return std::move(batch.result());
}

}  // namespace freshet
