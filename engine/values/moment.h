#pragma once

#include <cstdint>
#include <optional>

#include "engine/values/scalar.h"
#include "engine/values/text_cursor.h"
#include "engine/values/zone.h"

namespace freshet {

/// A date, or a date and time, that exists.
struct Moment {
  /// Microseconds since 1970: in UTC if `zoned`, and otherwise on the wall clock.
  int64_t micros = 0;
  bool has_time = false;
  bool zoned = false;

  bool is_midnight() const { return micros % kMicrosPerDay == 0; }
};

/// Whether the time lies in the years 1 to 9999.
bool in_calendar_range(int64_t micros);

/// The parts of a date and time as a text gave them, not yet checked. Each `take` reads one part.
struct MomentFields {
  enum class Half : uint8_t { none, am, pm };
  /// How a month or a weekday may be named, in English.
  enum class Name : uint8_t { abbreviated, full, either };

  int year = 1970;
  int month = 1;
  int day = 1;
  int weekday = 0;  // 1 is Monday, and 0 is none.
  int hour = 0;
  int minute = 0;
  int second = 0;
  int micro = 0;
  Half half = Half::none;
  bool has_time = false;
  std::optional<Zone> zone;

  bool take_month_name(TextCursor& cursor, Name name);
  bool take_weekday(TextCursor& cursor, Name name);
  bool take_half(TextCursor& cursor);
  /// Takes up to `most` digits of a second. Fails if one past the sixth is not zero.
  bool take_fraction(TextCursor& cursor, size_t most);

  /// Nothing if there is no such day or time, or the weekday is not that day's.
  std::optional<Moment> resolve() const;
};

}  // namespace freshet
