// The log in the table is the state. A commit adds what changed, drops the files that have wholly expired, and joins
// small ones. While more than half of the log is superseded it also trims the log's start, by a few times what it
// changed, and writes again the entries there that still count. So no commit pays for all of the state.

#include "engine/streaming/state/state_store.h"

#include <algorithm>
#include <array>

#include "engine/base/random.h"
#include "engine/base/text.h"
#include "engine/base/units.h"
#include "engine/streaming/state/layers.h"

namespace freshet {
namespace {

constexpr uint64_t kSavedFormat = 1;
constexpr uint64_t kMostEntryBytes = kGiB;
/// Keys are searched for, and memory is checked, this many at a time.
constexpr size_t kStrideKeys = 512;
/// What a record takes in the log beyond its key and value, about.
constexpr uint64_t kRecordBytes = 8;
constexpr uint64_t kLogSlackBytes = 64 * kKiB;
constexpr uint64_t kTrimmedPerChanged = 3;

/// The bookmark's part, less the log's list.
struct Summary {
  /// Tells this save from every other. Its version is a serial of the log.
  ManifestMark mark;
  /// An earlier save, at which the writer's cache stood.
  ManifestMark cache_mark;
  uint64_t batch = 0;
  uint64_t keys = 0;
  uint64_t bytes = 0;
  Deadline floor;
};

std::string write_saved(const Summary& summary, const StateLog& log) {
  WireWriter out;
  out.number(kSavedFormat);
  for (const ManifestMark& mark : {summary.mark, summary.cache_mark}) {
    out.number(mark.version);
    out.fixed(mark.checksum);
  }
  for (const uint64_t number : {summary.batch, summary.keys, summary.bytes}) out.number(number);
  int64_t base = 0;
  write_deadline(out, summary.floor, base);
  log.write_list(out);
  return std::string(out.view());
}

Summary read_saved(std::string_view saved, const Storage& storage, StateLog& log) {
  if (saved.empty()) return {};
  WireReader in(saved);
  in.check_format(kSavedFormat, "the stream's state in " + printable(storage.location()));
  const auto mark = [&] { return ManifestMark{static_cast<int64_t>(in.number()), in.fixed()}; };
  int64_t base = 0;
  const Summary summary = {mark(), mark(), in.number(), in.number(), in.number(), read_deadline(in, base)};
  log.read_list(in);
  return summary;
}

uint64_t bytes_of(std::string_view key, std::string_view value) {
  const StateKey parts = split_key(key);
  return parts.group.size() + parts.item.size() + value.size();
}

StateValue value_of(const StateRecord& record) { return {record.value, record.deadline.time}; }

}  // namespace

class StateStore::State {
 public:
  using Held = StateLayers::Held;

  State(Storage& storage, StateSettings given, std::string_view saved)
      : settings(std::move(given)),
        log(storage, settings.flow_folder),
        summary(read_saved(saved, storage, log)),
        layers(settings, log, summary.floor, summary.keys, std::array{summary.mark, summary.cache_mark}),
        memory_before(layers.memory_bytes()) {
    log.set_batch(std::max(settings.next_batch, summary.batch + 1));
  }

  bool is_live(const Held& held) const { return held.record.deadline > layers.floor(); }
  std::optional<StateValue> live_value(const Held& held) const {
    return is_live(held) ? std::optional(value_of(held.record)) : std::nullopt;
  }

  void visit(std::span<const StateKey> keys, bool absent, const std::function<void(size_t, Held&)>& take) {
    encoded.clear();
    ends.clear();
    for (const StateKey& key : keys) {
      append_key(encoded, key);
      ends.push_back(encoded.view().size());
    }
    views.clear();
    for (size_t start = 0; const size_t end : ends) {
      views.push_back(encoded.view().substr(start, end - start));
      start = end;
    }
    layers.visit(views, absent, take);
  }

  void put(Held& held, StateValue value) {
    if (held.key.bytes.size() + value.bytes.size() > kMostEntryBytes) {
      fail("one key of the stream's state takes more than {}; choose shorter keys or fewer columns",
           format_bytes(kMostEntryBytes));
    }
    if (is_live(held)) count_removed(held.record);
    ++summary.keys;
    summary.bytes += bytes_of(held.key.bytes, value.bytes);
    const Deadline floor = layers.floor();
    is_committed = false;
    layers.change(held, value.bytes, std::max(Deadline{value.expiry, 0}, Deadline{floor.time, floor.round + 1}));
  }

  void put(StateKey key, StateValue value, bool absent) {
    visit({&key, 1}, absent, [&](size_t, Held& held) { put(held, value); });
    layers.make_room(summary.keys);
  }

  void count_removed(const StateRecord& record) {
    const uint64_t bytes = bytes_of(record.key, record.value);
    --summary.keys;
    summary.bytes -= bytes;
    superseded_bytes += bytes + kRecordBytes;
    is_committed = false;
  }

  /// Has the records that still count written again.
  void keep(std::span<const StateRecord> records) {
    std::vector<std::string_view> keys;
    for (const StateRecord& record : records) {
      if (record.deadline > layers.floor()) keys.push_back(record.key);
    }
    layers.visit(keys, false, [&](size_t, Held& held) {
      if (is_live(held) && held.record.serial == records.front().serial) {
        layers.change(held, held.record.value, held.record.deadline);
      }
    });
    layers.make_room(summary.keys);
  }

  void trim_log(uint64_t changed_bytes) {
    const uint64_t wanted = 2 * (summary.bytes + summary.keys * kRecordBytes) + kLogSlackBytes;
    uint64_t left = std::min(kTrimmedPerChanged * changed_bytes, log.bytes());
    while (left > 0 && log.bytes() > wanted) {
      const uint64_t step = std::min(left, log.bytes() - wanted);
      left -= std::min(left, log.trim(step, [&](std::span<const StateRecord> records) { keep(records); }));
    }
  }

  StateSettings settings;
  StateLog log;
  Summary summary;
  StateLayers layers;
  /// Whether the layers hold just what the last commit does.
  bool is_committed = true;
  uint64_t superseded_bytes = 0;
  uint64_t memory_before;

  WireWriter encoded;
  std::vector<size_t> ends;
  std::vector<std::string_view> views;
};

StateStore::StateStore(Storage& storage, StateSettings settings, std::string_view saved)
    : state_(std::make_unique<State>(storage, std::move(settings), saved)) {}

StateStore::~StateStore() {
  if (state_->is_committed && std::uncaught_exceptions() == 0) state_->layers.close(state_->summary.mark);
}

uint64_t StateStore::keys() const { return state_->summary.keys; }
uint64_t StateStore::bytes() const { return state_->summary.bytes; }

void StateStore::put(StateKey key, StateValue value) { state_->put(key, value, false); }
void StateStore::insert(StateKey key, StateValue value) { state_->put(key, value, true); }

void StateStore::erase(StateKey key) {
  State& state = *state_;
  state.visit({&key, 1}, false, [&](size_t, State::Held& held) {
    if (!state.is_live(held)) return;
    state.count_removed(held.record);
    state.layers.change(held, {}, kErased);
  });
  state.layers.make_room(keys());
}

void StateStore::update(std::span<const StateKey> keys,
                        const std::function<std::optional<StateValue>(size_t, std::optional<StateValue>)>& change) {
  State& state = *state_;
  for (size_t start = 0; start < keys.size(); start += kStrideKeys) {
    const auto stride = keys.subspan(start, std::min(kStrideKeys, keys.size() - start));
    state.visit(stride, false, [&](size_t index, State::Held& held) {
      if (const auto value = change(start + index, state.live_value(held))) state.put(held, *value);
    });
    state.layers.make_room(state.summary.keys);
  }
}

void StateStore::scan(std::string_view group, std::string_view first, std::string_view end, const Take& take) {
  if (first.empty()) first = std::string_view("\0", 1);
  if (!end.empty() && end <= first) return;
  WireWriter& bounds = state_->encoded;
  bounds.clear();
  append_key(bounds, {group, first});
  const size_t first_bytes = bounds.view().size();
  if (!end.empty()) append_key(bounds, {group, end});
  state_->layers.items(bounds.view().substr(0, first_bytes), bounds.view().substr(first_bytes),
                       [&](const StateRecord& record) { take(split_key(record.key), value_of(record)); });
}

void StateStore::expire(int64_t time, const Take& take) {
  State& state = *state_;
  const auto remove = [&](const StateRecord& record) {
    state.count_removed(record);
    take(split_key(record.key), value_of(record));
  };
  state.is_committed = false;
  state.layers.expire(std::clamp(time, state.layers.floor().time, kNeverExpires - 1), remove);
  if (time != kNeverExpires) return;
  if (keys() > 0) state.layers.lasting(remove);
  state.layers.clear(kErased);
}

SavedState StateStore::save(uint64_t batch) {
  State& state = *state_;
  Summary& summary = state.summary;
  state.is_committed = false;
  state.log.set_batch(summary.batch = batch);
  summary.floor = state.layers.floor();
  if (summary.keys == 0) state.layers.clear(summary.floor);

  const uint64_t written = state.layers.log_changes();
  state.log.drop_expired(summary.floor);
  state.trim_log(std::max(written, std::exchange(state.superseded_bytes, 0)));
  state.layers.log_changes();
  state.log.fold();

  summary.mark = {static_cast<int64_t>(state.log.begin_set()), random_bits()};
  if (state.layers.is_midway()) state.layers.spill(summary.mark);
  summary.cache_mark = state.layers.mark();
  return {write_saved(summary, state.log), state.log.paths()};
}

void StateStore::committed() {
  State& state = *state_;
  state.is_committed = true;
  try {
    state.log.remove_dropped();
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the commit stands, and vacuum removes them.
  }
  state.log.set_batch(state.summary.batch + 1);
  // A spill in the middle of a batch would cost the cache if that batch were abandoned, so room is made now.
  const uint64_t memory = state.layers.memory_bytes();
  const uint64_t growth = memory - std::min(memory, state.memory_before);
  if (memory + growth > state.layers.memory_limit()) state.layers.spill(state.summary.mark);
  state.memory_before = state.layers.memory_bytes();
}

}  // namespace freshet
