#pragma once

#include <array>
#include <cstddef>

#include "engine/values/scalar.h"

namespace freshet {

inline constexpr auto kDecimalPowers = [] {
  std::array<Int128, kDecimalDigits + 1> powers{1};
  for (size_t index = 1; index < powers.size(); ++index) powers[index] = powers[index - 1] * 10;
  return powers;
}();

/// `exponent` is from 0 to kDecimalDigits.
constexpr Int128 power_of_ten(int exponent) { return kDecimalPowers[exponent]; }

/// Whether a number has at most this many digits.
constexpr bool fits_digits(Int128 unscaled, int digits) {
  return unscaled < power_of_ten(digits) && unscaled > -power_of_ten(digits);
}

/// The digits that a decimal needs before its point to hold an integer or a decimal type. Delta's protocol sets those
/// of the integers.
constexpr int whole_digits_of(ScalarType type) {
  if (type.kind == Kind::decimal) return type.precision - type.scale;
  return type.kind == Kind::int64 ? 20 : 10;
}

}  // namespace freshet
