#include "engine/connectors/sink/sync_batch.h"

#include <algorithm>

#include "engine/base/retry.h"
#include "engine/base/text.h"
#include "engine/delta/merge/widening.h"
#include "engine/delta/statistics.h"
#include "engine/ingest/table_rules.h"

namespace freshet {
namespace {

/// Fewer changes arrive too soon for a data file to be read meanwhile.
constexpr uint64_t kReadAheadBytes = 512 * kKiB;

std::vector<std::string> names_of(const SyncSchema& schema, std::span<const size_t> columns) {
  std::vector<std::string> names;
  for (const size_t column : columns) names.push_back(schema.name_of(column));
  return names;
}

/// Those by which a merge passes over files.
std::vector<std::string> guiding_columns(const SyncSchema& schema) {
  std::vector<size_t> columns = schema.key;
  if (schema.sequence) columns.push_back(*schema.sequence);
  if (schema.keeping == Keeping::history) columns.insert(columns.end(), {schema.start, schema.end});
  return names_of(schema, columns);
}

}  // namespace

SyncBatch::SyncBatch(BookmarkFlow& flow, const LoadSettings& settings, const ConnectorJob& job,
                     const SinkBudget& budget, bool replaces)
    : flow_(flow),
      table_(flow.table()),
      budget_(budget),
      replaces_(replaces),
      stored_(table_.schema()),
      terms_{.job = job,
             .partition_columns = row_rules(settings, table_, Type::structure({})).schema.partition_columns,
             .adds_rescue_column = table_.takes_own_columns() || stored_.find(kRescuedColumn) != nullptr} {
  if (replaces) {
    terms_.replaced = stored_;
  } else {
    terms_.properties = table_.configuration();
  }
}

SyncSchema SyncBatch::schema_for(const SourceShape& shape) const {
  if (schema_) return evolved(*schema_, shape, terms_);
  return evolved(SyncSchema::of(replaces_ ? Type::structure({}) : stored_), shape, terms_);
}

void SyncBatch::set_shape(const SourceShape& shape) {
  if (snapshot_) fail_busy("the source's columns changed while its rows were read; run the sync again");
  auto schema = std::make_shared<const SyncSchema>(schema_for(shape));
  if (queue_) queue_->drain();
  queue_.reset();
  if (log_) log_->set_schema(schema);
  shape_ = shape;
  mapper_.emplace(*schema, shape_, terms_.job.settings, scan_.keys_only);
  schema_ = std::move(schema);
  // Later shapes of this commit are held to the same key.
  terms_.properties = schema_->properties();
}

void SyncBatch::begin_scan(const Scan& scan) {
  if (log_ || snapshot_) fail("a scan began amid other changes, which is a fault of Freshet's");
  is_scan_ = true;
  scan_ = {.time_us = scan.time_us, .keys_only = scan.keys_only, .removes_others = scan.removes_others};
  terms_.new_columns = scan.new_columns;
  if (schema_) set_shape(SourceShape(shape_));
  if (const Field* sequence = scan.from ? shape_.columns.find(shape_.sequence) : nullptr) {
    scan_.from.emplace(sequence->type).append_rows(*scan.from, std::array{uint32_t{0}});
    scan_.from->seal();
  }
}

void SyncBatch::start_files() {
  checks_ = table_.checks();
  files_.reset();
  contract_.reset();
  conditions_ = conditions_for_new_rows(table_, schema_->type);
  contract_.emplace(conditions_, schema_->type, Binding{.now_us = now_ns() / 1000});
  TableLayout layout = table_.layout();
  layout.partition_columns = names_of(*schema_, schema_->partition);
  files_.emplace(flow_.storage(), layout, schema_->type, budget_.writer_bytes(), budget_.crowded_bytes,
                 [this](const Column& chunk) {
                   contract_->check(chunk,
                                    [&](uint32_t, const RowCondition*, const std::function<std::string()>& reason) {
                                      fail(
                                          "a row of the source cannot be stored in {}: {}. The table is as it was; "
                                          "drop that rule, or correct the row "
                                          "and run: {}",
                                          printable(table_.storage().location()), reason(), terms_.job.refresh_command);
                                    });
                 });
}

void SyncBatch::start_gathering() {
  if (log_ || snapshot_) return;
  if (scan_.keys_only && schema_->keeping == Keeping::append) {
    fail(Exit::usage,
         "a table that is only appended to loses no rows; leave out --key-scan, or give --key and --scd 1");
  }
  // Where a sequence picks the current row, a scan may have several of a key.
  const bool has_each_row_once = shape_.is_complete && !(schema_->sequence && schema_->keeping == Keeping::current);
  if (is_scan_ && !scan_.keys_only && has_each_row_once && (replaces_ || !table_.exists() || table_.files().empty())) {
    start_files();
    snapshot_.emplace(*schema_, budget_, *files_, scan_.time_us);
  } else {
    log_.emplace(budget_, is_scan_).set_schema(schema_);
  }
}

void SyncBatch::need_marks() {
  if (schema_->keeping != Keeping::append || schema_->marks) return;
  terms_.adds_marks = true;
  set_shape(SourceShape(shape_));
}

/// The last row stands for all, so the files that most changes fall into are the likeliest to be read.
void SyncBatch::read_ahead_of(const Changes& changes) {
  const SyncSchema& schema = *schema_;
  const bool may_edit = schema.keeping != Keeping::append && !is_scan_ && !replaces_ && schema.type == stored_;
  if (!may_edit || bytes_ < kReadAheadBytes || budget_.threads == 1) return;
  if (!changes.kinds.empty() && changes.kinds.back() == ChangeKind::insert) return;
  const size_t key = schema.key.front();
  const auto place = std::ranges::find(schema.places, key);
  if (place == schema.places.end()) return;
  const Column& keys = changes.rows.children[place - schema.places.begin()];
  if (keys.kind != schema.kind_of(key)) return;
  if (!ahead_) ahead_.emplace(table_, key, budget_.read_ahead_bytes());
  ahead_->expect(cell_of(keys, keys.length - 1));
}

void SyncBatch::add(Changes& changes) {
  if (!is_scan_ && std::ranges::any_of(changes.kinds, [](ChangeKind kind) { return kind != ChangeKind::insert; })) {
    need_marks();
  }
  if (is_scan_ && changes.time_us.empty()) changes.time_us.push_back(scan_.time_us);
  start_gathering();
  if (!queue_) {
    queue_.emplace(mapper_->columns(), budget_.queue_bytes(), [this](Changes& taken) {
      Column& rows = mapper_->map(taken);
      snapshot_ ? snapshot_->add(rows, mapper_->acts()) : log_->add(rows, mapper_->acts(), taken);
    });
  }
  read_ += changes.rows.length - std::ranges::count(changes.kinds, ChangeKind::old_row);
  rescued_ += changes.rescued.size();
  bytes_ += changes.rows.used_bytes();
  read_ahead_of(changes);
  queue_->push(changes);
}

void SyncBatch::truncate(int64_t time_us) {
  need_marks();
  start_gathering();
  if (queue_) queue_->drain();
  if (!log_) fail("a table was truncated amid a scan, which is a fault of Freshet's");
  log_->truncate(time_us);
}

void SyncBatch::check_table() const {
  const bool is_overtaken =
      snapshot_ && (table_.checks() != checks_ ||
                    (!replaces_ && schema_->keeping != Keeping::append && table_.exists() && !table_.files().empty()));
  const bool is_repartitioned = table_.exists() && table_.partition_columns() != names_of(*schema_, schema_->partition);
  if (table_.schema() == stored_ && !is_repartitioned && !is_overtaken) return;
  fail_busy("another writer changed {} while the source was read. Nothing is lost; run the sync again",
            printable(table_.storage().location()));
}

MergeRules SyncBatch::merge_rules() const {
  const SyncSchema& schema = *schema_;
  MergeRules rules{.schema = schema,
                   .log = *log_,
                   .hides_rows = !terms_.job.settings.deleted_when.empty(),
                   .overlaps_snapshot = terms_.job.address.system == SourceSystem::odbc,
                   .precedes_scan = !terms_.job.doubt.empty(),
                   .is_scan = is_scan_,
                   .keys_only = scan_.keys_only,
                   .removes_others = scan_.removes_others && schema.keeping != Keeping::append,
                   .time_us = scan_.time_us};
  if (scan_.from && schema.sequence) {
    const Type& given = shape_.columns.find(shape_.sequence)->type;
    Column from(given);
    append_to_column(cell_of(*scan_.from, 0), from);
    from.seal();
    rules.from = cell_of(widened(std::move(from), given, schema.type.fields[*schema.sequence].type), 0);
  }
  return rules;
}

void SyncBatch::describe_table(Transaction& transaction, bool replaces_files) const {
  const SyncSchema& schema = *schema_;
  transaction.partition_columns = names_of(schema, schema.partition);
  const auto& stored = table_.configuration();
  if (replaces_) {
    for (const auto& [name, value] : stored) {
      if (name.starts_with("freshet.sync.")) transaction.properties[name] = std::nullopt;
    }
  }
  for (const auto& [name, value] : schema.properties()) {
    if (replaces_ || !stored.contains(name)) transaction.properties[name] = value;
  }
  if (schema.type == stored_ && transaction.properties.empty()) return;
  transaction.schema = schema.type;
  if (replaces_files && (!table_.exists() || table_.is_ours())) {
    transaction.properties.merge(
        indexing_properties(schema.type, transaction.partition_columns, guiding_columns(schema)));
  }
}

void SyncBatch::merge(Plan& plan, bool is_cleared) {
  const SyncSchema& schema = *schema_;
  std::vector<std::optional<size_t>> origins(schema.ids.size());
  for (size_t column = 0; column < origins.size(); ++column) {
    if (schema.is_stored(column)) origins[column] = schema.ids[column];
  }
  const StoredRows rows(table_, is_cleared || !table_.exists() ? std::vector<DataFile>() : table_.files(), schema.type,
                        std::move(origins));
  start_files();
  if (schema.sequence && schema.keeping != Keeping::append) {
    tombstones_.emplace(flow_.storage(), flow_.ledger(), schema, plan.tombstone_files);
  }
  MergeResult result = merge_changes(merge_rules(), rows, ahead_ ? &*ahead_ : nullptr,
                                     tombstones_ ? &*tombstones_ : nullptr, budget_, *files_);
  if (tombstones_) plan.tombstone_files = tombstones_->finish();
  plan.note.fates = result.counts.fates;
  plan.note.rows = result.counts.rows;
  plan.needs_whole_scan = result.counts.needs_whole_scan;
  plan.table_weight = result.table_weight;
  describe_table(plan.transaction, rows.files().empty() || rows.is_retyped());
  plan.transaction.removed = std::move(result.removed);
}

SyncBatch::Plan SyncBatch::plan(std::vector<std::string> tombstone_files) {
  Plan plan{.note = {.kind = replaces_ ? BatchKind::refresh : BatchKind::sync}};
  if (!replaces_) plan.tombstone_files = std::move(tombstone_files);
  tombstones_.reset();
  Transaction& transaction = plan.transaction;
  bool is_cleared = replaces_;
  const bool has_work = log_ || snapshot_ || scan_.removes_others || replaces_ ||
                        (schema_ && (schema_->type != stored_ || flow_.ledger().batches() == 0));
  if (schema_ && has_work) {
    if (!std::exchange(is_finished_, true)) {
      start_gathering();
      if (queue_) queue_->drain();
      queue_.reset();
      if (snapshot_) snapshot_rows_ = snapshot_->finish();
      if (log_) log_->finish();
    }
    check_table();
    if (snapshot_) {
      plan.note.rows = plan.note.fates.inserted = snapshot_rows_;
      describe_table(transaction, true);
    } else {
      if (log_->is_cleared()) plan.tombstone_files.clear();
      is_cleared |= log_->is_cleared();
      merge(plan, is_cleared);
    }
    transaction.added = files_->files();
    transaction.checks_met = checks_;
    plan.appends_only = schema_->keeping == Keeping::append;
    transaction.judged_all_rows = replaces_ || is_scan_ || !plan.appends_only;
    plan.note.schema_changes = changes_from(stored_, *schema_);
  }
  if (is_cleared && table_.exists()) {
    transaction.removed = table_.files();
    for (const DataFile& file : transaction.removed) plan.note.fates.deleted += rows_in(file);
  }
  if (!transaction.removed.empty()) transaction.operation = "MERGE";
  plan.note.fates.read = read_;
  plan.note.rows_rescued = std::min(rescued_, plan.note.rows);
  plan.note.bytes = bytes_;
  plan.changes_anything = replaces_ || transaction.schema || !transaction.added.empty() ||
                          !transaction.removed.empty() || (tombstones_ && tombstones_->has_grown());
  return plan;
}

void SyncBatch::set_kept(bool is_kept) {
  if (files_) files_->set_kept(is_kept);
  if (tombstones_) tombstones_->set_kept(is_kept);
}

}  // namespace freshet
