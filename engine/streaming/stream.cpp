#include "engine/streaming/stream.h"

#include <algorithm>

#include "engine/ingest/run_status.h"
#include "engine/streaming/inlets.h"
#include "engine/streaming/load_stage.h"
#include "engine/streaming/stream_batch.h"

namespace freshet {
namespace {

using Clock = std::chrono::steady_clock;

/// How long one of two sources is waited for before the other has its turn.
constexpr Duration kSharedWait = std::chrono::milliseconds(25);

StreamRequest checked(const StreamRequest& request) {
  check_stream_settings(request);
  return request;
}

class StreamRun final : public Run {
 public:
  StreamRun(const StreamRequest& request, Progress& progress)
      : progress_(progress),
        state_(checked(request), Access::read_write),
        inlets_(open_inlets(state_, Access::read_write, progress)),
        source_id_(first().ledger().source().id),
        root_(first().settings().source),
        stage_(request.kind == StreamKind::load ? make_load_stage(state_) : nullptr) {
    status_.resume(first().ledger());
  }

  const std::string& source_id() const override { return source_id_; }
  const std::string& root() const override { return root_; }
  DeltaTable& table() override { return first().table(); }

  LoadSummary catch_up(const RunObserver& observer) override { return turn(observer); }

  void follow(const RunObserver& observer) override {
    const auto take_turn = [&] {
      turn(observer);
      status_.succeeded();
    };
    status_.keep_going(observer, take_turn, [&](const Error& error) {
      for (const auto& inlet : inlets_) inlet->forget(error);
    });
  }

  WatchState state() const override {
    WatchState all = status_.state();
    for (const auto& inlet : inlets_) {
      const WatchState one = inlet->state();
      if (all.discovery.empty()) all.discovery = one.discovery;
      if (all.behind_since_ms == 0 || (one.behind_since_ms != 0 && one.behind_since_ms < all.behind_since_ms))
        all.behind_since_ms = one.behind_since_ms;
      all.backlog += one.backlog;
      if (inlet != inlets_.front()) all.right_backlog = one.backlog;
      all.total.files_held += one.total.files_held;
      all.total.files_waiting += one.total.files_waiting;
      all.messages_set_aside += one.messages_set_aside;
    }
    return all;
  }

 private:
  Inlet& first() { return *inlets_.front(); }

  /// Looks for what is new, and stores it batch by batch.
  LoadSummary turn(const RunObserver& observer) {
    bool has_news = false;
    for (const auto& inlet : inlets_) {
      has_news |= inlet->begin_turn(has_news ? Duration() : inlets_.size() > 1 ? kSharedWait : Duration::max());
    }
    std::vector<BatchResult> totals(inlets_.size());
    while (has_news && !progress_.stop) has_news = store_next(totals, observer);

    LoadSummary sum;
    for (size_t side = 0; side < inlets_.size(); ++side) {
      const LoadSummary part = inlets_[side]->end_turn(std::move(totals[side]), observer);
      add_part(sum, part);
      sum.files_held += part.files_held;
      sum.files_waiting += part.files_waiting;
    }
    sum.table_version = first().table().version();
    return sum;
  }

  /// Returns whether there may be more.
  bool store_next(std::vector<BatchResult>& totals, const RunObserver& observer) {
    const Clock::time_point start = Clock::now();
    const StreamMark& mark = state_.begin(first().table(), first().ledger());
    bool has_batch = false;
    uint64_t backlog = 0;
    for (size_t side = 0; side < inlets_.size(); ++side) {
      has_batch |= inlets_[side]->next_batch(mark.inputs[side]);
      backlog += inlets_[side]->backlog();
    }
    if (!has_batch && (stage_ || !mark.has_closing_due(state_.request()))) return false;

    const bool had_table = first().table().exists();
    const std::vector<BatchResult> parts =
        stage_ ? store_loaded(backlog == 0) : store_stream_batch(inlets_, state_, backlog == 0, progress_);
    LoadSummary batch{.table_version = first().table().version()};
    for (size_t side = 0; side < inlets_.size(); ++side) {
      totals[side].summary.add(parts[side].summary);
      totals[side].holds.append_range(parts[side].holds);
      add_part(batch, parts[side].summary);
    }
    batch.seconds = std::chrono::duration<double>(Clock::now() - start).count();
    const Ledger& ledger = first().ledger();
    if (batch.batches > 0) report({batch, ledger.last_note(), !had_table, backlog, ledger.bookmark().gauges}, observer);
    return has_batch;
  }

  std::vector<BatchResult> store_loaded(bool is_last) {
    auto& folder = static_cast<FolderInlet&>(first());
    return {store_batch(folder.flow(), folder.work(),
                        {.patient = !state_.request().follows, .stage = stage_.get(), .is_last = is_last})};
  }

  /// The sources share their batches.
  static void add_part(LoadSummary& sum, const LoadSummary& part) {
    sum.add(part);
    sum.batches = part.batches;
  }

  void report(BatchReport batch, const RunObserver& observer) {
    status_.count(batch);
    const uint64_t backlog = batch.backlog;
    for (const auto& inlet : inlets_) {
      batch.backlog = inlet->backlog();
      inlet->committed(batch);
    }
    batch.backlog = backlog;
    observer.committed(batch);
  }

  Progress& progress_;
  StreamState state_;
  const std::vector<std::unique_ptr<Inlet>> inlets_;
  const std::string source_id_;
  const std::string root_;
  /// For a load.
  const std::unique_ptr<BatchStage> stage_;
  RunStatus status_{progress_};
};

}  // namespace

bool is_stream(const StreamRequest& request) {
  const StreamSettings& stream = request.stream;
  return request.has_state() || stream.time || stream.delay || stream.dedupes_for_ever ||
         !stream.lookup.table.empty() || !stream.lookup.on.empty();
}

std::unique_ptr<Run> open_stream(const StreamRequest& request, Progress& progress) {
  return std::make_unique<StreamRun>(request, progress);
}

void check_stream(const StreamRequest& request, Progress& progress) {
  StreamState state(checked(request), Access::read_only);
  open_inlets(state, Access::read_only, progress);
}

Preview preview_stream(const StreamRequest& request, PreviewRows rows, Progress& progress) {
  StreamState state(checked(request), Access::read_only);
  const auto inlets = open_inlets(state, Access::read_only, progress);
  return dry_run(static_cast<FolderInlet&>(*inlets.front()).flow(), rows, make_load_stage(state).get());
}

}  // namespace freshet
