#pragma once

// A cursor's values as numbers: microseconds since 1970 for any time, and otherwise the number itself.

#include <cstdint>
#include <optional>
#include <string_view>

#include "engine/connectors/rest/description.h"
#include "engine/values/scalar.h"

namespace freshet::rest {

struct CursorValue {
  int64_t number = 0;
  /// Whether it is a date, which stands for any time of its day.
  bool is_day = false;
};

/// Nothing if `text` is no value of the cursor's type. A time without a zone counts as UTC.
std::optional<CursorValue> read_cursor_value(const CursorRules& rules, std::string_view text);
/// As a request spells it, which may round it down.
Value spelled(const CursorRules& rules, int64_t number);
/// Throws a usage error.
int64_t parse_lookback(const CursorRules& rules, std::string_view text);

/// The digits at the start of `text`, with their sign, if nothing but a fraction follows them.
std::optional<int64_t> whole_part(std::string_view text);

}  // namespace freshet::rest
