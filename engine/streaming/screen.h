#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "engine/ingest/destination.h"
#include "engine/streaming/column_uses.h"
#include "engine/streaming/event_times.h"
#include "engine/streaming/events.h"
#include "engine/streaming/lookup.h"
#include "engine/streaming/operand.h"

namespace freshet {

/// What is done to each row before any state sees it, in this order. Plain data.
struct ScreenRules {
  const Lookup* lookup = nullptr;
  LookupNames lookup_names;
  std::optional<Expression> where;
  std::vector<Clause> keys;
  /// Whether a row with a null key just goes, since it can match no other.
  bool drops_null_keys = false;

  std::optional<Clause> time;
  /// For a time that is text, or has no zone.
  ValueSettings spellings;
  /// Whether a Verdict gets its `time_texts`.
  bool surveys_times = false;
  /// Earlier rows are late, under this watermark.
  int64_t earliest_us = INT64_MIN;
  int64_t watermark_us = 0;
  /// Later ones are from the future.
  int64_t latest_us = INT64_MAX;

  /// Without them, the values are all the columns.
  std::optional<std::vector<Clause>> values;
  /// What else is read of the rows, further on.
  std::vector<Expression> read_later;
  std::string rescued_column;
  int64_t now_us = 0;

  /// What decides whether a row goes on; and that with all else that is read.
  ColumnUses filter_uses() const;
  ColumnUses uses() const;
  ColumnUses uses_but_time() const;
};

/// The rules, bound to one type of rows. Immutable, so threads may share it.
class Screen {
 public:
  /// `rules` outlives it. Throws a PlacedError if they do not suit `input`.
  Screen(const ScreenRules& rules, const Type& input, bool lacking_is_null);
  ~Screen();

  const EventTypes& types() const { return types_; }
  /// One of the timestamps, or Kind::null while no time has been seen.
  Kind time_kind() const { return times_ ? times_->kind() : Kind::null; }
  const LookupNames& lookup_names() const { return layout_ ? layout_->names : rules_.lookup_names; }
  /// Whether rows of its type fare as they would under `later`, whose type agrees with it.
  bool agrees_with(const Screen& later) const;

  struct Verdict {
    /// The bad records, in order. Rows that were only filtered are not among them.
    std::vector<RowBuilder::Refusal> refusals;
    uint64_t late = 0;
    /// Those that other flags might have let through: all but the late ones and those with a null time.
    uint64_t misread = 0;
    std::string misread_reason;
    /// The latest time among the rows that went on.
    int64_t latest_us = INT64_MIN;
    /// Of all rows, also those that were filtered.
    TimeTexts time_texts;
  };
  /// `spans` covers the rows of the sealed `chunk`, which is the same afterwards.
  Verdict pass(Column& chunk, std::span<const Span> spans, const std::function<void(const EventChunk&)>& take) const;

 private:
  class Passage;

  void bind_lookup(const Binding& binding);
  std::vector<Type> reads() const;

  const ScreenRules& rules_;
  Type input_;
  std::optional<size_t> rescued_;
  ColumnUses filter_uses_;
  /// A time that is a column is read from the rescued data too, so it is not among the others.
  ColumnUses time_uses_;
  ColumnUses uses_;
  std::optional<LookupLayout> layout_;
  std::vector<Operand> lookup_keys_;
  Type lookup_key_type_ = Type::structure({});
  std::optional<Operand> where_;
  std::vector<Operand> keys_;
  std::optional<Operand> time_;
  std::optional<EventTimes> times_;
  std::vector<Operand> values_;
  EventTypes types_;
};

/// Throws a usage error if the rules name a column that `known` lacks. A misspelled one would be null for ever.
void check_names(const ScreenRules& rules, const Type& known);

/// Throws a PlacedError unless each key of one structure can equal that of the other.
void check_keys_match(std::string_view flag, const Type& own, const Type& other);

}  // namespace freshet
