#include "engine/connectors/table_sink.h"

#include <algorithm>

#include "engine/base/module.h"
#include "engine/base/retry.h"
#include "engine/base/stages.h"
#include "engine/base/text.h"
#include "engine/connectors/last_sync.h"
#include "engine/connectors/sink/sync_batch.h"
#include "engine/delta/commit.h"
#include "engine/delta/compaction.h"
#include "engine/ingest/source_identity.h"
#include "engine/ledger/bad_records.h"
#include "engine/ledger/wire.h"

namespace freshet {
namespace {

/// A commit may rewrite the whole table, so one that catches up takes about as much as the table holds, within these.
constexpr uint64_t kLeastDueBytes = 256 * kMiB;
constexpr uint64_t kMostDueBytes = 4 * kGiB;

class TableSink final : public ChangeSink {
 public:
  TableSink(BookmarkFlow& flow, const LoadSettings& settings, const ConnectorJob& job,
            std::function<void(const BatchReport&)> committed)
      : flow_(flow),
        table_(flow.table()),
        settings_(settings),
        job_(job),
        committed_(std::move(committed)),
        budget_(settings),
        replaces_(job.settings.full_refresh) {
    catch_up_with_table();
    if (!replaces_) read_bookmark();
  }

  const Bookmark& bookmark() const override { return bookmark_; }
  Type known_columns() const override {
    return bookmark_.bytes.empty() ? Type::structure({}) : source_columns(table_.schema(), table_.configuration());
  }

  // The shape counts only once a change or a commit follows: a log may go on under older columns than the catalogue's.
  void describe(const SourceShape& shape) override {
    if (shape_ == shape) return;
    const SyncSchema schema =
        batch_ ? batch_->schema_for(shape) : SyncBatch(flow_, settings_, job_, budget_, replaces_).schema_for(shape);
    key_ = schema.source_key;
    wants_old_rows_ = schema.needs_old_rows;
    shape_ = shape;
    is_shape_new_ = true;
  }
  std::vector<std::string> key() const override { return key_; }
  bool wants_old_rows() const override { return wants_old_rows_; }

  // The merge will read data files, and their reader takes as long to link as many changes do to arrive.
  void expect_changes() override {
    if (linking_ || replaces_ || !table_.exists()) return;
    linking_.emplace([] { module_address("arrow", "freshet_open_parquet", "read Parquet"); });
  }
  void add(Changes& changes) override {
    if (changes.rows.length > 0) {
      expect_changes();
      shaped_batch().add(changes);
    }
    changes.clear();
  }
  void truncate(int64_t time_us) override { shaped_batch().truncate(time_us); }
  void begin_scan(const Scan& scan) override { batch().begin_scan(scan); }

  void reject(std::string_view place, std::string_view record, std::string_view reason) override {
    if (!bad_) bad_.emplace(flow_.storage(), flow_.ledger().bad_folder());
    bad_->add({.path = place, .label = place, .reason = reason, .record = record});
    bad_hash_ = checksum(record, checksum(reason, bad_hash_));
    ++bad_records_;
  }

  bool is_due() const override {
    return batch_ && batch_->bytes() >= std::clamp(table_weight_, kLeastDueBytes, kMostDueBytes);
  }

  void commit(const Bookmark& bookmark) override { store(bookmark, bookmark.bytes != bookmark_.bytes); }
  void commit_changes(const Bookmark& bookmark) override { store(bookmark, false); }
  bool needs_whole_scan() const override { return needs_whole_scan_; }

 private:
  void read_bookmark() {
    bookmark_ = flow_.ledger().bookmark();
    tombstone_files_.clear();
    std::ranges::copy_if(bookmark_.files, std::back_inserter(tombstone_files_), is_tombstone_file);
    std::erase_if(bookmark_.files, is_tombstone_file);
  }

  void catch_up_with_table() {
    const std::optional<Restore> restore = flow_.refresh();
    if (replaces_) return;
    const std::string location = printable(flow_.storage().location());
    if (restore) {
      fail(
          "version {} of {} is a RESTORE, so its rows are older than the sync's position; to read the source anew, "
          "run: {}",
          restore->version, location, job_.refresh_command);
    }
    if (flow_.ledger().batches() > 0) return refuse_superseded(table_, flow_.ledger().source().id, job_);
    if (!table_.exists() || table_.files().empty()) return;
    const std::vector<KnownSource> sources = sources_of(table_);
    const std::string others =
        sources.empty() ? ""
                        : "; if they are from the same source, name it with --source-id ID" + describe_sources(sources);
    fail("{} holds rows that this source did not bring{}. Name a new table, or replace those rows with: {}", location,
         others, job_.refresh_command);
  }

  SyncBatch& batch() {
    if (!batch_) {
      catch_up_with_table();
      batch_.emplace(flow_, settings_, job_, budget_, replaces_);
      started_ns_ = now_ns();
      is_shape_new_ = true;
    }
    if (shape_ && is_shape_new_) batch_->set_shape(*shape_);
    is_shape_new_ = false;
    return *batch_;
  }

  SyncBatch& shaped_batch() {
    if (!shape_) fail("a change came before its columns were described, which is a fault of Freshet's");
    return batch();
  }

  void store(const Bookmark& bookmark, bool has_moved) {
    const InStage stage(Stage::commit);
    SyncBatch& gathered = batch();
    // A source that is read again gives the same bad records again.
    const bool has_new_bad = bad_records_ > 0 && bad_hash_ != last_bad_hash_;
    std::optional<std::string> bad_file;
    for (int conflicts = 0; table_.exists() || gathered.has_shape(); ++conflicts) {
      if (conflicts > kMostConflicts) {
        fail_busy("other writers changed {} under this sync {} times running; try again when they have finished",
                  printable(flow_.storage().location()), kMostConflicts);
      }
      catch_up_with_table();
      SyncBatch::Plan plan = gathered.plan(tombstone_files_);
      table_weight_ = std::max(table_weight_, plan.table_weight);
      needs_whole_scan_ = plan.needs_whole_scan;
      if (!committed_ || (!plan.changes_anything && !has_moved && !has_new_bad)) break;
      if (bad_ && !bad_file) bad_file = bad_->finish();
      if (bad_file) plan.note.bad_files = {*bad_file};
      plan.note.bad_records = bad_records_;
      if (try_commit(plan, bookmark)) break;
    }
    batch_.reset();
    bad_.reset();
    if (bad_records_ > 0) last_bad_hash_ = bad_hash_;
    bad_records_ = bad_hash_ = 0;
  }

  /// False after a conflict.
  bool try_commit(const SyncBatch::Plan& plan, Bookmark bookmark) {
    bookmark.files.append_range(plan.tombstone_files);
    const int64_t base = table_.version();
    const bool had_marks = base < 0 || table_.schema().find(kChangeColumn) != nullptr;
    // If the commit throws it may have happened, so the files stay; vacuum finds them if they are orphans.
    batch_->set_kept(true);
    try {
      if (!flow_.commit(plan.transaction, bookmark, plan.note)) {
        batch_->set_kept(false);
        return false;
      }
    } catch (const Error& error) {
      if (commit_was_refused(table_, base, error)) batch_->set_kept(false);
      throw;
    }
    batch_.reset();
    if (base >= 0 && !replaces_) say_changes(plan, had_marks);
    report(plan, base < 0 || replaces_);
    replaces_ = false;
    read_bookmark();
    if (plan.appends_only && !plan.transaction.added.empty()) fold_appended_files();
    return true;
  }

  void say_changes(const SyncBatch::Plan& plan, bool had_marks) const {
    for (const SchemaChange& change : plan.note.schema_changes) {
      const std::string name = printable(change.column);
      if (change.old_type.empty()) {
        job_.progress.say(formatted("added the column {} {}", name, printable(change.new_type)));
      } else if (change.new_type.empty()) {
        job_.progress.say(formatted("the source has dropped the column {}; the table keeps it as inactive", name));
      } else {
        job_.progress.say(formatted("widened the column {} from {} to {}", name, printable(change.old_type),
                                    printable(change.new_type)));
      }
    }
    if (had_marks || !plan.appends_only || table_.schema().find(kChangeColumn) == nullptr) return;
    job_.progress.say(
        formatted("the source has updated or deleted rows, and this table is only appended to, so each such "
                  "change is a row marked in {}; --key COLUMNS with --scd 1 keeps the current rows instead",
                  kChangeColumn));
  }

  void report(const SyncBatch::Plan& plan, bool is_new_table) const {
    const BatchNote& note = flow_.ledger().last_note();
    LoadSummary summary{.rows_written = note.rows,
                        .rows_rescued = note.rows_rescued,
                        .bad_records = note.bad_records,
                        .bytes_read = note.bytes,
                        .batches = 1,
                        .fates = note.fates,
                        .table_version = table_.version(),
                        .seconds = static_cast<double>(now_ns() - started_ns_) / 1e9};
    for (const NewFile& file : plan.transaction.added) summary.bytes_written += file.summary.bytes;
    committed_(
        {.summary = summary, .note = note, .created_table = is_new_table, .gauges = flow_.ledger().bookmark().gauges});
  }

  void fold_appended_files() {
    const bool is_on =
        settings_.upkeep == UpkeepMode::automatic ? table_.is_ours() : settings_.upkeep == UpkeepMode::on;
    if (!is_on) return;
    compact(table_, {.target_bytes = full_weight(0) / 3, .memory_bytes = budget_.writer_bytes()}, job_.progress.stop);
  }

  BookmarkFlow& flow_;
  DeltaTable& table_;
  const LoadSettings& settings_;
  const ConnectorJob& job_;
  std::function<void(const BatchReport&)> committed_;
  const SinkBudget budget_;
  /// Until a full refresh is committed.
  bool replaces_;
  Bookmark bookmark_;
  std::vector<std::string> tombstone_files_;
  uint64_t table_weight_ = 0;

  std::optional<SourceShape> shape_;
  std::vector<std::string> key_;
  bool wants_old_rows_ = false;
  bool needs_whole_scan_ = false;
  bool is_shape_new_ = false;
  std::optional<Background<>> linking_;
  std::optional<SyncBatch> batch_;
  int64_t started_ns_ = 0;

  std::optional<BadRecordWriter> bad_;
  uint64_t bad_records_ = 0;
  uint64_t bad_hash_ = 0;
  uint64_t last_bad_hash_ = 0;
};

}  // namespace

std::unique_ptr<ChangeSink> open_table_sink(BookmarkFlow& flow, const LoadSettings& settings, const ConnectorJob& job,
                                            std::function<void(const BatchReport&)> committed) {
  return std::make_unique<TableSink>(flow, settings, job, std::move(committed));
}

}  // namespace freshet
