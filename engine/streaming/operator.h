#pragma once

#include <memory>

#include "engine/streaming/result.h"
#include "engine/streaming/stream_state.h"

namespace freshet {

/// One batch of an aggregate or a join. Its methods are called in their order here.
class Operator {
 public:
  virtual ~Operator() = default;

  /// How a source's rows become events, and what takes them.
  virtual ScreenRules rules(size_t side) const = 0;
  virtual EventTarget& target(size_t side) = 0;

  /// Told the types that a source's events have in the end. Returns those of the keys that state is kept by.
  virtual Type bind(size_t side, const Screen& screen) = 0;
  virtual ResultRules result_rules() = 0;

  /// Works the events into the state, and sets StreamMark::open_until_us. Returns the duplicates that it dropped.
  virtual uint64_t absorb() = 0;
  /// Removes all that expires by this time, and writes what is left to write.
  virtual void close(int64_t closing_us, Result& result) = 0;
};

/// The state has begun a batch. The arguments outlive the result.
std::unique_ptr<Operator> make_aggregation(StreamState& state, Scratch& scratch, const Progress& progress);
std::unique_ptr<Operator> make_join(StreamState& state, Scratch& scratch, const Progress& progress);

/// The first byte of the keys that --dedupe keeps in the store.
inline constexpr char kDedupeTag = 'd';

/// How long --dedupe keeps a key, unless for ever.
inline std::optional<int64_t> dedupe_delay_us(const StreamSettings& stream) {
  if (stream.dedupes_for_ever || !stream.delay) return std::nullopt;
  return micros_of(*stream.delay);
}

}  // namespace freshet
