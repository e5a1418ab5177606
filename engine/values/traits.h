#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

#include "engine/values/scalar.h"

namespace freshet {

/// Where a value's text stood, which decides how it may be read.
enum class Origin : uint8_t {
  json_literal,  // A JSON number, true or false.
  json_string,   // Suggests text, a date or a time, but converts to any type that it survives.
  field,         // A field between commas, or a folder's value.
  comma_free,    // A field between other separators, where a comma may be a decimal mark.
};

/// What some values say about the type that would hold them all. Merging gives the same result in any order.
struct Traits {
  enum Flag : uint32_t {
    text = 1U << 0,   // Survives only as a string.
    blank = 1U << 1,  // An empty or all-space field: null in a typed column, itself in a string column.
    boolean = 1U << 2,

    number = 1U << 3,
    fraction = 1U << 4,         // Written with a decimal mark or an exponent.
    non_finite = 1U << 5,       // NaN or an infinity.
    past_double = 1U << 6,      // A double would round it.
    past_decimal = 1U << 7,     // Needs more than 38 digits, which are then not counted.
    prefers_decimal = 1U << 8,  // A fraction that the settings want as a decimal.
    not_whole = 1U << 9,
    past_int8 = 1U << 10,
    past_int16 = 1U << 11,
    past_int32 = 1U << 12,
    past_int64 = 1U << 13,
    past_float32 = 1U << 14,  // Survives a double but not a float.

    date = 1U << 15,
    local_time = 1U << 16,
    zoned_time = 1U << 17,
    zone_known = 1U << 18,      // A date or local time, and the settings name its zone.
    past_zone = 1U << 19,       // That zone moves it out of the years 1 to 9999.
    number_or_date = 1U << 20,  // A number that the user's pattern reads too: a date, unless among other numbers.
    number_or_time = 1U << 21,

    // The rest describe spellings.
    proves_point = 1U << 22,        // 1.5 and 1,234,567
    proves_comma = 1U << 23,        // 10,5
    needs_point = 1U << 24,         // 1,234 where a comma is no decimal mark.
    needs_comma = 1U << 25,         // 1.234.567 and 1 234. With needs_point, which no column can meet: a stray 10,5.
    needs_mark = 1U << 26,          // 1,234 where a comma may be one.
    point_unless_comma = 1U << 27,  // 1.234 in the same place.
    proves_day_first = 1U << 28,
    proves_month_first = 1U << 29,
    needs_order = 1U << 30,  // 03/04/2021
    short_year = 1U << 31,   // 03/04/21, which only a pattern reads.
  };
  static constexpr uint32_t kSpellingFlags = ~0U << 22;
  /// The flags that the readers in plain.h leave out. They cannot change a type that those readers are filling.
  static constexpr uint32_t kDetailFlags =
      not_whole | past_int8 | past_int16 | past_int32 | past_int64 | past_float32 | zone_known;

  uint32_t flags = 0;
  uint8_t whole_digits = 0;  // The most digits before a decimal mark.
  uint8_t scale = 0;         // The most digits after one.

  /// Traits that cover every value.
  static constexpr Traits everything() { return {~0U, UINT8_MAX, UINT8_MAX}; }

  bool empty() const { return flags == 0; }
  bool has_any(uint32_t wanted) const { return (flags & wanted) != 0; }
  /// Records one number's digits before and after its mark, where a negative count is none.
  void set_digits(int before, int after) {
    before = std::max(before, 0);
    after = std::max(after, 0);
    if (before + after > kDecimalDigits) {
      flags |= past_decimal;
    } else {
      whole_digits = static_cast<uint8_t>(before);
      scale = static_cast<uint8_t>(after);
    }
  }
  void merge(Traits other) {
    flags |= other.flags;
    whole_digits = std::max(whole_digits, other.whole_digits);
    scale = std::max(scale, other.scale);
  }
  /// Whether merging `other` would change nothing.
  bool covers(Traits other) const {
    return (other.flags & ~flags) == 0 && other.whole_digits <= whole_digits && other.scale <= scale;
  }
  bool operator==(const Traits&) const = default;
};

/// How a column's doubtful values, such as 03/04/2021 and 1,234, are read. Other values read the same under any.
struct Spelling {
  enum class Order : uint8_t { unknown, day_first, month_first, mixed };
  enum class Mark : uint8_t { unknown, point, comma, mixed };

  Order order = Order::unknown;
  Mark mark = Mark::unknown;

  bool operator==(const Spelling&) const = default;
};

/// Why values that look typed were left as text or rescued.
enum class Doubt : uint8_t { none, date_order, decimal_mark, time_zone };

/// The spelling that `traits` prove; `fallback` supplies what they leave open.
Spelling spelling_of(Traits traits, Spelling fallback = {});

/// The narrowest inferred type that every value survives under `spelling_of(traits)`: boolean, int64, float64, decimal,
/// date, a timestamp or string. Kind::null when there was no value or only blanks. With `text` it is string
/// for good; a string that comes of a doubt turns into a type once another value settles the doubt.
ScalarType infer_type(Traits traits);

/// The doubt that an option would settle for these values, if that is all that keeps them from a type.
Doubt doubt_of(Traits traits, Spelling fallback = {});

/// The narrowest type that holds every value of `type` unchanged and the most of these values, by Delta's widening
/// rules. `type` itself when no widening helps.
ScalarType widen(ScalarType type, Traits traits);

}  // namespace freshet
