#include <algorithm>

#include "engine/base/text.h"
#include "engine/ingest/batch_checks.h"
#include "engine/ingest/planner.h"
#include "engine/ingest/query_rules.h"
#include "engine/ingest/table_source.h"
#include "engine/ingest/watch.h"
#include "engine/schema/changes.h"
#include "engine/streaming/inlet.h"
#include "engine/streaming/input_types.h"
#include "engine/streaming/result.h"

namespace freshet {
namespace {

/// All but how batches are found.
class Folder : public FolderInlet {
 public:
  explicit Folder(bool patient) : patient_(patient) {}

  const LoadSettings& settings() final { return flow().settings(); }
  DeltaTable& table() final { return flow().table(); }
  const Ledger& ledger() final { return flow().ledger(); }
  void refresh() final { flow().refresh(); }
  const Work& work() const final { return *work_; }

  bool next_batch(const InputMark& /*mark*/) final {
    work_.reset();
    roomier_.clear();
    work_ = next_work();
    if (work_) check_is_no_table();
    return work_.has_value();
  }

  std::unique_ptr<Intake> read(const ScreenRules& rules, const ColumnUses& keys, EventTarget& target,
                               InputMark& mark) final {
    auto intake = std::make_unique<Intake>();
    intake->execution.plan.type = mark.schema;
    if (!work_) return intake;
    Job& job = intake->job = reading_job(flow(), *work_);
    job.rules = stream_row_rules(settings(), rules, mark.schema, roomier_);
    job.patient = patient_;
    intake->bad.emplace(flow().storage(), TableLayout(), bad_folder_for(settings(), ledger()), job);
    ScreenRules screen = rules;
    screen.surveys_times = !mark.is_seen;
    Execution& execution = intake->execution =
        execute_screened(job, std::move(screen), target, *intake->bad, intake->counts, flow().progress());
    if (widens(roomier_types(settings(), rules, keys, intake->counts))) return nullptr;

    if (rules.values) {
      // Nothing is lost of a column that nothing reads.
      execution.tally.values_dropped = execution.tally.rows_rescued = 0;
      std::erase_if(intake->counts.misfits,
                    [uses = rules.uses()](const auto& entry) { return !uses.reads(entry.first); });
    }
    if (!mark.is_seen && intake->counts.read > 0) intake->known = known_type(job, execution.plan);
    mark.is_seen |= intake->counts.read > 0;
    if (mark.is_seen) mark.schema = table_schema(execution.plan.type, nullptr, false);
    intake->files = execution.loaded.size();
    intake->advances = intake->files > 0 || !work_->settled.empty() || work_->files.empty();
    intake->records = work_->settled;
    return intake;
  }

  bool commit(const Transaction& transaction, Intake& intake, const BatchNote& note, Bookmark bookmark,
              const Ledger::Batch* partner) final {
    return flow().commit(transaction, all_records(intake), note, bookmark, partner);
  }

  Ledger::Batch as_partner(Intake& intake, const BatchNote& note, Bookmark bookmark) final {
    const Ledger::Batch batch = flow().as_partner(all_records(intake), note);
    batch.ledger.set_bookmark(std::move(bookmark));
    return batch;
  }

 protected:
  virtual std::optional<Work> next_work() = 0;

 private:
  /// A folder that was empty when it was opened may have become one, and a compaction would give its rows again.
  void check_is_no_table() {
    const auto is_parquet = [](const WorkFile& file) { return file.path.ends_with(".parquet"); };
    const std::string& root = flow().root();
    if (std::ranges::none_of(work_->files, is_parquet) || !(is_delta_table(root) || is_begun_table(root))) return;
    fail("{} was taken for a folder of files, and is a Delta table; start again, with the table itself as the source",
         printable(root));
  }

  static std::span<FileRecord> all_records(Intake& intake) {
    std::vector<FileRecord>& loaded = intake.execution.loaded;
    loaded.insert(loaded.begin(), intake.records.begin(), intake.records.end());
    return loaded;
  }

  /// Returns whether any of the types is new.
  bool widens(const std::vector<Hint>& types) {
    const size_t before = roomier_.size();
    for (const Hint& hint : types) {
      const auto is_it = [&](const Hint& known) { return known.path == hint.path && known.type == hint.type; };
      if (std::ranges::none_of(roomier_, is_it)) roomier_.push_back(hint);
    }
    return roomier_.size() > before;
  }

  /// Without the columns that were only asked for.
  Type known_type(const Job& job, const Plan& plan) {
    LoadSettings inferring{.schema = settings().schema};
    const Type given = std::exchange(inferring.schema.schema, {}).value_or(Type::structure({}));
    return known_columns(inferring, job.rules, plan, given);
  }

  bool patient_;
  std::optional<Work> work_;
  /// For the batch in hand.
  std::vector<Hint> roomier_;
};

/// Listed once, as by `load`.
class ListedFolder final : public Folder {
 public:
  ListedFolder(const LoadSettings& settings, Access access, Progress& progress)
      : Folder(true), flow_(settings, access == Access::read_write ? Purpose::load : Purpose::preview, progress) {}

  Flow& flow() override { return flow_; }

  bool begin_turn(Duration /*longest*/) override {
    planner_.emplace(flow_).survey();
    if (!flow_.progress().stop) check_enough_files(planner_->backlog(), flow_.settings().min_files);
    return true;
  }

  uint64_t backlog() override { return planner_->backlog(); }

  LoadSummary end_turn(BatchResult total, const RunObserver& observer) override {
    total.holds.insert_range(total.holds.begin(), planner_->holds());
    flow_.refresh();
    return finish_load(flow_, std::move(total), observer);
  }

  void forget(const Error& error) override { throw error; }
  WatchState state() const override { return {}; }

 private:
  std::optional<Work> next_work() override { return planner_->next(); }

  Flow flow_;
  std::optional<Planner> planner_;
};

class WatchedFolder final : public Folder {
 public:
  WatchedFolder(const LoadSettings& settings, Progress& progress) : Folder(false), watch_(settings, progress) {}

  Flow& flow() override { return watch_.flow(); }
  bool begin_turn(Duration longest) override { return watch_.begin_turn(longest); }
  uint64_t backlog() override { return watch_.backlog(); }
  void committed(const BatchReport& batch) override { watch_.count(batch); }

  LoadSummary end_turn(BatchResult total, const RunObserver& observer) override {
    const LoadSummary summary = total.summary;
    total.holds.insert_range(total.holds.begin(), watch_.surveyed_holds());
    watch_.end_turn(std::move(total), observer);
    return summary;
  }

  void forget(const Error& error) override { watch_.forget(error); }
  WatchState state() const override { return watch_.state(); }

 private:
  std::optional<Work> next_work() override { return watch_.next_work(); }

  Watch watch_;
};

}  // namespace

std::unique_ptr<FolderInlet> open_folder_inlet(const LoadSettings& settings, bool follows, Access access,
                                               Progress& progress) {
  if (follows && access == Access::read_write) return std::make_unique<WatchedFolder>(settings, progress);
  return std::make_unique<ListedFolder>(settings, access, progress);
}

}  // namespace freshet
