#include <algorithm>
#include <mutex>

#include "engine/base/parallel.h"
#include "engine/base/retry.h"
#include "engine/base/text.h"
#include "engine/columns/json_text.h"
#include "engine/ingest/bookmark_flow.h"
#include "engine/ingest/source_identity.h"
#include "engine/ingest/stream_guard.h"
#include "engine/io/cloud/location.h"
#include "engine/io/paths.h"
#include "engine/streaming/inlet.h"
#include "engine/streaming/result.h"
#include "engine/streaming/table_feed.h"

namespace freshet {
namespace {

using Clock = std::chrono::steady_clock;

/// Each look at a table in a bucket is paid for.
constexpr Duration kLeastRemotePause = std::chrono::seconds(1);
constexpr uint64_t kThreadBytes = 48 * kMiB;

/// Screens some files of a table, on one thread. A row's line is its number in its data file.
class FileScreener {
 public:
  struct Shared {
    const TableFeed& feed;
    /// The columns that are read, and the screen for them.
    const Type& type;
    const Screen& screen;
    Progress& progress;
  };

  FileScreener(const Shared& shared, EventTarget& target, RowDestination& bad, size_t memory_bytes)
      : s_(shared),
        events_(target.open(shared.screen.types(), memory_bytes)),
        bad_(bad.open_rows(Type::structure({}), 0)) {}

  void read(const DataFile& file, uint32_t index) {
    const uint64_t bad_before = tally_.bad_records;
    each_chunk(file, index, s_.type, [&](Column& chunk, const Span& span) {
      const Screen::Verdict verdict =
          s_.screen.pass(chunk, {&span, 1}, [&](const EventChunk& events) { events_->take(events); });
      counts_.add(chunk.length, verdict);
      tally_.bad_records += verdict.refusals.size();
      tally_.rows += chunk.length - verdict.refusals.size();
    });
    if (tally_.bad_records > bad_before) keep_bad_records(file, index);
    ++s_.progress.files_done;
  }

  void close() {
    events_->close();
    bad_->close();
  }

  void keep(Intake& intake) {
    events_->keep();
    bad_->keep();
    intake.counts.merge(counts_);
    intake.execution.tally.merge(tally_);
  }

 private:
  void each_chunk(const DataFile& file, uint32_t index, const Type& type,
                  const std::function<void(Column&, const Span&)>& take) const {
    s_.feed.read(file, type, [&](Column& chunk, uint64_t first_row) {
      if (s_.progress.stop) throw Stopped();
      take(chunk, {.file = index, .begin = first_row, .counts = {chunk.length}});
    });
  }

  /// A bad record has all of its row, so the file is read again for the other columns.
  void keep_bad_records(const DataFile& file, uint32_t index) {
    const Type& schema = s_.feed.table().schema();
    each_chunk(file, index, schema, [&](Column& chunk, const Span& span) {
      Column read(s_.type);
      read.length = chunk.length;
      const auto exchange = [&] {
        for (size_t at = 0; at < read.children.size(); ++at) {
          std::swap(read.children[at], chunk.children[schema.find(s_.type.fields[at].name) - schema.fields.data()]);
        }
      };
      exchange();
      Screen::Verdict verdict = s_.screen.pass(read, {&span, 1}, [](const EventChunk&) {});
      exchange();
      for (RowBuilder::Refusal& refusal : verdict.refusals) {
        RejectedRecord record{{index, span.begin + refusal.row + 1}, std::move(refusal.reason)};
        if (record.place < tally_.first_bad.place) tally_.first_bad = record;
        append_json(record.text, schema, chunk, refusal.row, JsonStyle::compact);
        bad_->put_bad({&record, 1});
      }
    });
  }

  Shared s_;
  std::unique_ptr<EventWriter> events_;
  std::unique_ptr<RowWriter> bad_;
  ScreenCounts counts_;
  Tally tally_;
};

class TableInlet final : public Inlet {
 public:
  TableInlet(LoadSettings settings, SourceChanges changes, bool follows, Access access, Progress& progress)
      : settings_(std::move(settings)),
        follows_(follows),
        access_(access),
        progress_(progress),
        feed_(settings_.source, changes) {
    settings_.source = canonical_location(settings_.source);
    if (settings_.source == canonical_location(settings_.table)) {
      fail(Exit::usage, "{} is both the source and the table; give each a folder of its own",
           printable(settings_.source));
    }
    open_flow();
    if (follows) progress.say(formatted("following the table {}", printable(settings_.source)));
  }

  const LoadSettings& settings() override { return settings_; }
  DeltaTable& table() override { return flow_->table(); }
  const Ledger& ledger() override { return flow_->ledger(); }

  void refresh() override {
    if (const std::optional<Restore> restore = flow_->refresh()) fail_stream_restored(settings_.table, *restore);
    if (table_id_.empty() && table().exists()) table_id_ = table().id();
    if (!table_id_.empty()) check_same_table(table(), table_id_);
  }

  bool begin_turn(Duration longest) override {
    if (!flow_) open_flow();
    has_looked_ = false;
    if (!sleep_unless_stopped(std::clamp<Duration>(next_look_ - Clock::now(), {}, longest), progress_.stop) ||
        Clock::now() < next_look_)
      return false;
    looked_ = Clock::now();
    next_look_ = looked_ + std::max(settings_.watch.discovery.interval,
                                    is_remote(settings_.source) ? kLeastRemotePause : Duration());
    feed_.refresh();
    has_looked_ = !position_ || feed_.has_more(*position_);
    return has_looked_;
  }

  bool next_batch(const InputMark& mark) override {
    batch_.reset();
    position_ = mark.position;
    const bool has_more = has_looked_ && feed_.has_more(mark.position);
    behind_since_ms_ = !has_more ? 0 : behind_since_ms_ != 0 ? behind_since_ms_.load() : now_ms();
    if (has_more)
      batch_ = feed_.plan(mark.position, {settings_.plan.max_files, settings_.plan.max_bytes.value_or(UINT64_MAX)});
    if (batch_ && batch_->position == mark.position) batch_.reset();
    files_unread_ = batch_ ? batch_->files.size() + batch_->files_left : 0;
    return batch_.has_value();
  }

  uint64_t backlog() override { return batch_ ? batch_->files_left : 0; }

  std::unique_ptr<Intake> read(const ScreenRules& given, const ColumnUses& /*keys*/, EventTarget& target,
                               InputMark& mark) override {
    auto intake = std::make_unique<Intake>();
    ScreenRules rules = given;
    rules.rescued_column = kRescuedColumn;
    Type& type = intake->execution.plan.type = feed_.table().schema();
    std::erase_if(type.fields, [&, uses = rules.uses()](const Field& field) {
      const bool is_carried = field.name == kRescuedColumn || (!rules.values && field.name != kSourceColumn);
      return !is_carried && uses.find(field.name) == nullptr;
    });
    const Screen screen(rules, type, false);
    mark.is_seen = true;
    if (!batch_) return intake;

    for (const DataFile& file : batch_->files) {
      intake->named_files.push_back({file.path});
      intake->execution.bytes_read += file.bytes;
    }
    intake->job = job_naming(intake->named_files);
    intake->bad.emplace(flow_->storage(), TableLayout(), bad_folder_for(settings_, ledger()), intake->job);
    read_files({feed_, type, screen, progress_}, target, *intake);
    intake->files = batch_->files.size();
    intake->advances = true;
    mark.position = batch_->position;
    return intake;
  }

  bool commit(const Transaction& transaction, Intake& /*intake*/, const BatchNote& note, Bookmark bookmark,
              const Ledger::Batch* partner) override {
    return flow_->commit(transaction, shown(std::move(bookmark)), note, partner);
  }

  Ledger::Batch as_partner(Intake& /*intake*/, const BatchNote& note, Bookmark bookmark) override {
    flow_->ledger().set_bookmark(shown(std::move(bookmark)));
    return {flow_->ledger(), {}, note};
  }

  void committed(const BatchReport& /*batch*/) override {
    if (!batch_) return;
    files_unread_ = batch_->files_left;
    next_look_ = std::max(next_look_, looked_ + settings_.watch.trigger);
    if (batch_->passed_commits == 0) return;
    progress_.say(formatted("{} of {} changed or removed rows, and went as --on-table-change says",
                            counted(batch_->passed_commits, "commit"), printable(settings_.source)));
  }

  LoadSummary end_turn(BatchResult total, const RunObserver& /*observer*/) override { return total.summary; }

  void forget(const Error& error) override {
    if (!is_passing(error.system_code())) throw error;
    flow_.reset();
    position_.reset();
  }

  WatchState state() const override {
    return {.discovery = "commits", .backlog = files_unread_, .behind_since_ms = behind_since_ms_};
  }

 private:
  void open_flow() {
    flow_.emplace(settings_, SourceKind::table, settings_.source, access_, progress_);
    table().set_inline_checkpoints(!follows_);
    refresh();
  }

  Bookmark shown(Bookmark bookmark) {
    bookmark.shown = batch_ ? batch_->shown : ledger().bookmark().shown;
    return bookmark;
  }

  void read_files(const FileScreener::Shared& shared, EventTarget& target, Intake& intake) {
    const Resources& resources = settings_.resources;
    const std::vector<DataFile>& files = batch_->files;
    const uint64_t wanted =
        std::min<uint64_t>(resources.threads != 0 ? resources.threads : available_threads(), files.size());
    const auto threads =
        static_cast<unsigned>(std::max<uint64_t>(std::min(wanted, resources.memory_bytes / 2 / kThreadBytes), 1));
    progress_.files_found += files.size();
    std::atomic<uint32_t> next = 0;
    std::mutex keeping;
    run_workers(threads, [&](unsigned) {
      FileScreener screener(shared, target, *intake.bad, resources.memory_bytes / 4 / threads);
      for (uint32_t index = next++; index < files.size(); index = next++) screener.read(files[index], index);
      screener.close();
      const std::scoped_lock lock(keeping);
      screener.keep(intake);
    });
  }

  LoadSettings settings_;
  bool follows_;
  Access access_;
  Progress& progress_;
  TableFeed feed_;
  /// Empty after a failure.
  std::optional<BookmarkFlow> flow_;
  std::string table_id_;
  /// That of the last commit, once it is known.
  std::optional<std::string> position_;
  std::optional<FeedBatch> batch_;
  /// Whether this turn found something new.
  bool has_looked_ = false;
  Clock::time_point looked_;
  Clock::time_point next_look_;
  // For `state`.
  std::atomic<uint64_t> files_unread_ = 0;
  std::atomic<int64_t> behind_since_ms_ = 0;
};

}  // namespace

std::unique_ptr<Inlet> open_table_inlet(const LoadSettings& settings, SourceChanges changes, bool follows,
                                        Access access, Progress& progress) {
  return std::make_unique<TableInlet>(settings, changes, follows, access, progress);
}

}  // namespace freshet
