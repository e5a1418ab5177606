#include <algorithm>

#include "engine/base/text.h"
#include "engine/schema/plan.h"
#include "engine/streaming/operator.h"
#include "engine/streaming/spool.h"
#include "engine/streaming/window_merge.h"

namespace freshet {
namespace {

/// Fewer partials are merged by one thread, into one data file whose rows are in order.
constexpr uint64_t kFewPartials = 50'000;
/// Partitions are merged together until they take this much.
constexpr size_t kSettleBytes = 4 * kMiB;
constexpr size_t kMeasureEveryPartials = 64;

class Aggregation final : public Operator {
 public:
  Aggregation(StreamState& state, Scratch& scratch, const Progress& progress)
      : state_(state),
        stream_(state.request().stream),
        progress_(progress),
        windows_(stream_.windows),
        late_us_(state.mark().closed_us),
        lookup_(state.current_lookup()),
        partials_(windows_, scratch, state.mark().batches + 1) {
    if (!stream_.dedupe.empty()) spool_.emplace(scratch, kDedupeTag);
  }

  ScreenRules rules(size_t side) const override {
    ScreenRules rules = state_.rules_for(side);
    rules.lookup = lookup_;
    rules.lookup_names = state_.mark().lookup_names;
    rules.where = stream_.where;
    rules.values = windows_.plan.values;
    if (!spool_ || stream_.dedupes_for_ever) rules.earliest_us = windows_.earliest_us(late_us_);
    return rules;
  }

  EventTarget& target(size_t /*side*/) override { return spool_ ? static_cast<EventTarget&>(*spool_) : partials_; }

  Type bind(size_t side, const Screen& screen) override {
    values_ = screen.types().values;
    time_kind_ = screen.time_kind();
    if (state_.mark().inputs[side].is_seen) state_.mark().lookup_names = screen.lookup_names();
    if (state_.mark().inputs[side].latest_us == 0) say_text_orders();
    Type keys = screen.types().keys;
    keys.fields.append_range(std::span(values_.fields).first(windows_.plan.keys));
    return keys;
  }

  ResultRules result_rules() override {
    return {.type = window_type(windows_.plan, values_, time_kind_), .select = windows_.plan.select, .flag = "--agg"};
  }

  uint64_t absorb() override {
    const uint64_t repeats = spool_ ? spool_->drop_repeats(state_.store(), dedupe_delay_us(stream_), progress_) : 0;
    if (spool_) aggregate_spooled();
    int64_t& open_until_us = state_.mark().open_until_us;
    if (partials_.count() > 0) open_until_us = std::max(open_until_us, windows_.last_end_us(partials_.latest_us()));
    return repeats;
  }

  void close(int64_t closing_us, Result& result) override {
    Partials::Filer expired(partials_);
    expire(closing_us, [&](const Partial& partial) { expired.add(partial); });
    expired.close();
    expired.keep();

    const Budget& budget = state_.budget();
    const bool are_few = partials_.count() < kFewPartials;
    MergeSite site{
        windows_, values_, late_us_, closing_us, budget.thread_bytes / 2, are_few, SharedStore(state_.store())};
    std::atomic<size_t> next_partition = 0;
    std::atomic<bool> has_overflowed = false;
    run_workers(are_few ? 1 : budget.threads, [&](unsigned) {
      if (!merge(site, result, next_partition)) has_overflowed = true;
    });
    if (has_overflowed) write_expired(closing_us, result);
  }

 private:
  void check_stop() const {
    if (progress_.stop) throw Stopped();
  }

  void say_text_orders() const {
    for (const Aggregate& aggregate : windows_.plan.aggregates) {
      if (aggregate.function != Aggregate::Function::min && aggregate.function != Aggregate::Function::max) continue;
      const Type& type = values_.fields[*aggregate.value].type;
      if (type.kind != Kind::string || is_stand_in(type)) continue;
      progress_.say(formatted("{} compares text, in which 9 is above 10; for numbers, cast it or type it with --hints",
                              printable(aggregate.text)));
    }
  }

  void aggregate_spooled() {
    std::atomic<size_t> next = 0;
    std::mutex keeping;
    run_workers(state_.budget().threads, [&](unsigned) {
      std::unique_ptr<EventWriter> writer;
      const auto keep = [&] {
        if (!writer) return;
        writer->close();
        const std::scoped_lock lock(keeping);
        writer->keep();
      };
      const EventTypes* types = nullptr;
      for (size_t index = next++; index < spool_->chunks(); index = next++) {
        check_stop();
        const Spool::Chunk chunk = spool_->read(index);
        if (std::exchange(types, &chunk.types) != &chunk.types) {
          keep();
          writer = partials_.open(chunk.types, state_.budget().thread_bytes);
        }
        writer->take({.rows = chunk.events, .values = columns_of(chunk.values)});
      }
      keep();
    });
  }

  void expire(int64_t closing_us, const std::function<void(const Partial&)>& take) {
    state_.store().expire(closing_us, [&](StateKey key, StateValue value) {
      if (key.group.front() == kWindowTag) take(stored_window(windows_, key, value));
      if (key.group.front() == kSessionTag) take(stored_session(key, value));
    });
  }

  /// Returns false if a partition did not fit the memory, so that its closing windows went to the store.
  bool merge(MergeSite& site, Result& result, std::atomic<size_t>& next_partition) const {
    WindowRows rows(windows_.plan, result, site.memory_bytes);
    const std::unique_ptr<WindowMerge> windows =
        (windows_.is_session ? merge_sessions : merge_fixed_windows)(site, rows);
    const size_t measure_every = windows_.slide_us < windows_.length_us ? 1 : kMeasureEveryPartials;
    bool all_fit = true;
    size_t added = 0;
    for (size_t partition = next_partition++; partition < Partials::kPartitions; partition = next_partition++) {
      check_stop();
      bool fits = true;
      partials_.read(partition, [&](const Partial& partial) {
        windows->add(partial);
        if (++added % measure_every == 0 && windows->bytes() > site.memory_bytes) windows->settle(fits = false);
      });
      if (!fits ||
          windows->bytes() >= (site.sorts ? site.memory_bytes / 2 : std::min(kSettleBytes, site.memory_bytes / 2)))
        windows->settle(fits);
      all_fit &= fits;
    }
    windows->settle(true);
    rows.finish();
    return all_fit;
  }

  void write_expired(int64_t closing_us, Result& result) {
    WindowRows rows(windows_.plan, result, state_.budget().thread_bytes);
    Totals totals(windows_.plan, values_, 0);
    expire(closing_us, [&](const Partial& partial) {
      totals.resize(0);
      totals.resize(1);
      totals.merge(0, partial.totals);
      rows.add({partial.group, partial.begin_us, partial.end_us}, totals, 0);
    });
    rows.finish();
  }

  StreamState& state_;
  const StreamSettings& stream_;
  const Progress& progress_;
  const WindowRules windows_;
  const int64_t late_us_;
  const Lookup* lookup_;
  Partials partials_;
  /// With --dedupe, the events wait here until the batch has been read.
  std::optional<Spool> spool_;
  Type values_;
  Kind time_kind_ = Kind::null;
};

}  // namespace

std::unique_ptr<Operator> make_aggregation(StreamState& state, Scratch& scratch, const Progress& progress) {
  return std::make_unique<Aggregation>(state, scratch, progress);
}

}  // namespace freshet
