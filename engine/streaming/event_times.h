#pragma once

#include <optional>
#include <string_view>

#include "engine/streaming/operand.h"
#include "engine/values/value_reader.h"
#include "engine/values/zone.h"

namespace freshet {

/// What the texts in a column of event times say about the type that it would have without its junk.
struct TimeTexts {
  Traits traits;
  bool has_junk = false;

  void merge(const TimeTexts& other) {
    traits.merge(other.traits);
    has_junk |= other.has_junk;
  }
};

/// Makes microseconds since 1970 of the values of an event time. Immutable.
class EventTimes {
 public:
  /// Throws a PlacedError if `time` cannot be one.
  EventTimes(const Operand& time, const ValueSettings& spellings);

  /// That of a window's bounds: one of the timestamps, or Kind::null while no time has been seen.
  Kind kind() const { return kind_; }
  /// Whether the column holds the results themselves.
  bool are_plain() const { return are_plain_; }

  std::optional<int64_t> at(const Column& times, size_t row) const;
  /// As in Spark, digits past the microseconds are dropped.
  std::optional<int64_t> spelled_by(std::string_view text) const;
  TimeTexts survey(const Column& times) const;

 private:
  ValueReader reader_;
  /// That of the times that name none.
  Zone zone_;
  Kind kind_;
  bool are_plain_;
};

}  // namespace freshet
