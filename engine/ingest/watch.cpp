// A watch gathers hints until its trigger is due, and then runs a round: the survey and the batches of a load, over the
// hinted paths only. Hints that come during a round wait in the kernel and make the next one, so batches grow with the
// load. Once a second it does its chores. A failure forgets everything: the flow is opened anew and all is listed.

#include "engine/ingest/watch.h"

#include <malloc.h>

#include <algorithm>

#include "engine/base/parallel.h"
#include "engine/base/retry.h"
#include "engine/base/text.h"
#include "engine/discovery/discovery.h"
#include "engine/ingest/batch_messages.h"
#include "engine/ingest/hold_book.h"
#include "engine/ingest/paced_cleaner.h"
#include "engine/ingest/planner.h"
#include "engine/ingest/run_status.h"
#include "engine/ingest/source_identity.h"
#include "engine/ingest/stray_messages.h"
#include "engine/ingest/stream_guard.h"
#include "engine/ingest/watched_folder.h"

namespace freshet {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;
using Time = Clock::time_point;

constexpr Duration kChoreInterval = 1s;
/// Each look at a table in a bucket is paid for. A round looks first in any case.
constexpr Duration kRemoteCheckInterval = 1min;
/// Past this many hinted paths, a listing of everything takes their place.
constexpr size_t kMostPendingPaths = 250'000;
/// A round that took this long has used memory that is worth giving back.
constexpr Duration kLargeRound = 100ms;

Time after(Time start, Duration pause) { return start + std::min(pause, Time::max() - start); }

/// What the next round must look at.
struct Pending {
  bool everything = false;
  std::vector<std::string> paths;
  int64_t since_ms = 0;

  bool empty() const { return !everything && paths.empty(); }

  void add(bool all, std::vector<std::string> more) {
    if (!all && more.empty()) return;
    if (since_ms == 0) since_ms = now_ms();
    std::ranges::move(more, std::back_inserter(paths));
    everything = everything || all || paths.size() > kMostPendingPaths;
    if (everything) paths = {};
  }
};

}  // namespace

class Watch::Loop {
 public:
  Loop(LoadSettings settings, Progress& progress) : settings_(std::move(settings)), progress_(progress) {
    check_discovery(settings_.source, settings_.watch.discovery);
    open_flow();
    source_id_ = flow_->ledger().source().id;
    root_ = flow_->root();
    holds_.emplace(root_);
    folder_.emplace(root_, source_id_);
    status_.resume(flow_->ledger());
    check_source();
    progress_.say(formatted("watching {}, {}", printable(root_), discovery_->describe()));
  }

  const std::string& source_id() const { return source_id_; }
  const std::string& root() const { return root_; }

  void run(const RunObserver& observer) {
    // The lock stays held during the pause after a failure.
    status_.keep_going(observer, [&] { turn(observer); }, [&](const Error& error) { forget(error); });
    if (planner_) store_holds();
  }

  WatchState state() const { return status_.state(); }

  bool begin_turn(Duration longest) {
    if (!planner_) open_flow();
    round_.reset();
    const Time round_at = pending_.empty() ? Time::max() : next_round_;
    const Time until = std::min({round_at, next_chores_, holds_->next_due()});
    gather(discovery_->wait(std::clamp<Duration>(until - Clock::now(), {}, longest), progress_.stop));
    if (!progress_.stop && !pending_.empty() && Clock::now() >= next_round_) begin_round();
    return round_.has_value();
  }

  Flow& flow() { return *flow_; }
  std::vector<Hold> surveyed_holds() const { return round_ ? planner_->holds() : std::vector<Hold>(); }
  uint64_t backlog() const { return round_ && round_->has_enough ? planner_->backlog() : 0; }

  std::optional<Work> next_work() {
    while (round_) {
      std::optional<Work> work = planner_->next();
      if (!work || admit(*work)) return work;
    }
    return std::nullopt;
  }

  void count(const BatchReport& batch) {
    if (flow_->table().exists()) table_id_ = flow_->table().id();
    status_.count(batch);
    status_.change([&](WatchState& state) { state.backlog = batch.backlog; });
  }

  void end_turn(BatchResult result, const RunObserver& observer) {
    if (progress_.stop) return store_holds();
    if (round_) end_round(std::move(result), observer);
    if (pending_.empty()) settle_messages();
    if (Clock::now() >= next_chores_ && !progress_.stop) do_chores();
  }

  void forget(const Error& error) {
    check_source();
    if (!is_passing(error.system_code())) {
      if (flow_ && !table_id_.empty()) check_same_table(DeltaTable(flow_->storage()), table_id_);
      throw error;
    }
    planner_.reset();
    pending_.add(true, {});
    publish(state().backlog);
  }

 private:
  /// The round under way.
  struct Round {
    Time start;
    bool listed_all = false;
    Duration survey_time{};
    /// If the files are too few, their paths are put off, to be surveyed again with the next hints.
    bool has_enough = true;
    Pending put_off;
  };

  void turn(const RunObserver& observer) {
    const auto committed = [&](const BatchReport& batch) {
      count(batch);
      observer.committed(batch);
    };
    BatchResult result;
    if (begin_turn(Duration::max())) {
      check_is_no_stream(*flow_);
      result.holds = surveyed_holds();
      for (std::optional<Work> work; !progress_.stop && (work = next_work()); work.reset()) {
        FileBatch batch(*flow_, *work, {.patient = false});
        do batch.execute();
        while (!batch.commit());
        batch.report(result, planner_->backlog(), committed);
      }
    }
    end_turn(std::move(result), observer);
  }

  void gather(Hints hints) {
    if (!hints.notice.empty()) {
      check_source();
      progress_.say(hints.notice);
    }
    strays_.append_range(hints.strays);
    for (const std::string& path : hints.paths) holds_->hinted(path);
    pending_.add(hints.everything, std::move(hints.paths));
    pending_.add(false, holds_->take_due(Clock::now()));
    publish(too_few_.paths.size() + pending_.paths.size());
  }

  /// Lets a queue's messages go, once what they named is in the table or on record as held.
  void settle_messages() {
    for (; !strays_.empty(); strays_.pop_back()) {
      if (!set_aside(flow_->storage(), source_id_, strays_.back().id, strays_.back().body)) continue;
      progress_.say(formatted("a message in the queue is not an event, and was set aside in {}/{}",
                              printable(flow_->storage().location()), stray_folder(source_id_)));
      status_.change([](WatchState& state) { ++state.messages_set_aside; });
    }
    discovery_->settled([&](std::string_view path) {
      return holds_->is_waiting(path) || std::ranges::binary_search(too_few_.paths, path);
    });
  }

  void begin_round() {
    Round round{.start = Clock::now()};
    check_table();
    pending_.add(false, too_few_.paths);
    round.listed_all = survey();
    round.survey_time = Clock::now() - round.start;
    round.has_enough = planner_->backlog() == 0 || planner_->backlog() >= settings_.min_files;
    round.put_off.since_ms = too_few_.empty() ? pending_.since_ms : too_few_.since_ms;
    publish(planner_->backlog());
    round_ = std::move(round);
  }

  void end_round(BatchResult result, const RunObserver& observer) {
    Round& round = *round_;
    too_few_ = std::move(round.put_off);
    std::ranges::sort(too_few_.paths);  // `settle_messages` searches them.
    note_holds(round.listed_all, std::move(result.holds), observer);

    const bool committed = result.summary.batches > 0;
    if (round.listed_all) discovery_->listed(round.survey_time, committed);
    if (committed) next_round_ = after(round.start, settings_.watch.trigger);
    if (!round.has_enough) next_round_ = Clock::now() + std::min(kPausePerWork * round.survey_time, kChoreInterval);
    may_give_back_ |= Clock::now() - round.start >= kLargeRound;
    pending_ = {};
    publish(too_few_.paths.size());
    status_.succeeded();
  }

  /// Returns whether it listed everything.
  bool survey() {
    if (pending_.everything) {
      planner_->survey();
      return true;
    }
    std::ranges::sort(pending_.paths);
    pending_.paths.erase(std::ranges::unique(pending_.paths).begin(), pending_.paths.end());
    return planner_->survey(pending_.paths);
  }

  bool admit(Work& work) {
    const bool had_files = !work.files.empty();
    holds_->spare(work, Clock::now());
    if (round_->has_enough) return !had_files || !work.files.empty() || !work.settled.empty();
    for (WorkFile& file : work.files) round_->put_off.paths.push_back(std::move(file.path));
    for (FileRecord& record : work.settled) round_->put_off.paths.push_back(std::move(record.path));
    return false;
  }

  void note_holds(bool listed_all, std::vector<Hold> found, const RunObserver& observer) {
    const auto covered = listed_all ? std::nullopt : std::optional(std::span<const std::string>(pending_.paths));
    std::vector<Hold> news = holds_->update(covered, std::move(found), Clock::now());
    say_holds(*flow_, news);
    std::erase_if(news, [](const Hold& hold) { return hold.waiting; });
    if (news.empty()) return;
    store_holds();  // Whoever is told may ask `freshet files` at once.
    observer.held(news);
  }

  void publish(uint64_t backlog) {
    status_.change([&](WatchState& state) {
      state.discovery = name_of(discovery_->mode());
      state.backlog = backlog;
      state.behind_since_ms = too_few_.empty() ? pending_.since_ms : too_few_.since_ms;
      state.total.files_held = holds_->held();
      state.total.files_waiting = holds_->waiting();
    });
  }

  void do_chores() {
    const Time start = Clock::now();
    check_source();
    if (start >= next_table_check_) check_table();
    store_holds();
    may_give_back_ |= cleaner_.clean_if_due(*flow_, state().last_commit_ms) >= kLargeRound;
    if (pending_.empty() && std::exchange(may_give_back_, false)) give_memory_back();
    next_chores_ = Clock::now() + kChoreInterval;
  }

  void store_holds() {
    std::optional<std::vector<Hold>> holds = holds_->take_changes();
    if (!holds && !holds_unstored_) return;
    if (holds) holds_unstored_ = std::move(holds);
    try {
      write_holds(flow_->storage(), source_id_, *holds_unstored_);
      holds_unstored_.reset();
    } catch (const Error& error) {
      if (!is_passing(error.system_code())) throw;
    }
  }

  void give_memory_back() {
    // This frees the last survey's findings, and folds the last batch into the index while no file waits for that.
    if (flow_->ledger().batches() > 0) planner_->survey(std::span<const std::string>());
    run_workers(available_threads(), [](unsigned) { malloc_trim(0); });
  }

  void open_flow() {
    flow_.reset();
    if (!table_id_.empty()) check_same_table(settings_.table, table_id_);
    flow_.emplace(settings_, Purpose::load, progress_);
    if (!root_.empty() && flow_->root() != root_) {
      fail("{} no longer leads to {}; start the watch again", printable(settings_.source), printable(root_));
    }
    flow_->table().set_inline_checkpoints(false);
    check_table();
    planner_.emplace(*flow_, false);
  }

  void check_table() {
    flow_->refresh();
    if (is_remote(flow_->storage().location())) next_table_check_ = Clock::now() + kRemoteCheckInterval;
    if (table_id_.empty() && flow_->table().exists()) table_id_ = flow_->table().id();
    if (!table_id_.empty()) check_same_table(flow_->table(), table_id_);
  }

  void check_source() {
    const bool is_another = folder_->has_changed();
    if (discovery_ && (!is_another || !flow_)) return;
    discovery_ = open_discovery(flow_->source(), settings_.watch.discovery, settings_.plan.wait_for);
    folder_->accept();
    publish(0);
  }

  const LoadSettings settings_;
  Progress& progress_;
  std::string source_id_;
  std::string root_;
  std::optional<WatchedFolder> folder_;
  /// Empty until the table exists.
  std::string table_id_;

  std::optional<Flow> flow_;
  /// Empty after a failure.
  std::optional<Planner> planner_;
  std::unique_ptr<Discovery> discovery_;
  std::optional<HoldBook> holds_;
  std::optional<std::vector<Hold>> holds_unstored_;

  std::vector<Hints::Stray> strays_;
  Pending pending_;
  std::optional<Round> round_;
  /// The files that wait for --min-files to be reached.
  Pending too_few_;
  Time next_round_;
  Time next_chores_ = Clock::now() + kChoreInterval;
  Time next_table_check_;
  PacedCleaner cleaner_;
  bool may_give_back_ = false;
  RunStatus status_{progress_};
};

Watch::Watch(const LoadSettings& settings, Progress& progress) : loop_(std::make_unique<Loop>(settings, progress)) {}
Watch::~Watch() = default;

const std::string& Watch::source_id() const { return loop_->source_id(); }
const std::string& Watch::root() const { return loop_->root(); }
void Watch::run(const RunObserver& observer) { loop_->run(observer); }
bool Watch::begin_turn(Duration longest) { return loop_->begin_turn(longest); }
Flow& Watch::flow() { return loop_->flow(); }
std::optional<Work> Watch::next_work() { return loop_->next_work(); }
std::vector<Hold> Watch::surveyed_holds() const { return loop_->surveyed_holds(); }
uint64_t Watch::backlog() const { return loop_->backlog(); }
void Watch::count(const BatchReport& batch) { loop_->count(batch); }
void Watch::end_turn(BatchResult result, const RunObserver& observer) { loop_->end_turn(std::move(result), observer); }
void Watch::forget(const Error& error) { loop_->forget(error); }
WatchState Watch::state() const { return loop_->state(); }

}  // namespace freshet
