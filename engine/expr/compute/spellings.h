#pragma once

// Values from and to text, as Spark's casts have them. They round and guess where the readers of files, which keep only
// what survives, would not.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "engine/expr/compute/cells.h"
#include "engine/values/moment.h"

namespace freshet::compute {

std::optional<bool> read_boolean(std::string_view text);
std::optional<int64_t> read_integer(std::string_view text);
template <typename Real>
std::optional<Real> read_real(std::string_view text);
/// Unscaled, and rounded half up. Nothing if that needs more than 38 digits.
std::optional<Int128> read_decimal(std::string_view text, int scale);
/// In days.
std::optional<int64_t> read_date(std::string_view text);
/// In microseconds. With `keeps_wall_clock` a zone in the text does not move the time.
std::optional<int64_t> read_timestamp(std::string_view text, bool keeps_wall_clock);

/// Appends a value that is neither null nor nested.
void append_spelling(std::string& out, ScalarType type, const Cell& value);
/// The same in quotes, cut short, for a fault.
std::string quoted_value(ScalarType type, const Cell& value);

constexpr int64_t floor_divide(int64_t value, int64_t by) { return value / by - (value % by < 0 ? 1 : 0); }

}  // namespace freshet::compute
