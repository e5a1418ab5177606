#include "engine/expr/compute/decimals.h"

#include <arrow/util/basic_decimal.h>

#include <algorithm>

namespace freshet::compute {
namespace {

using Wide = arrow::BasicDecimal256;

constexpr int kLeastKeptScale = 6;

Wide wide(Int128 value) {
  return Wide(arrow::BasicDecimal128(static_cast<int64_t>(value >> 64), static_cast<uint64_t>(value)));
}

std::optional<Int128> narrow(const Wide& value, int precision) {
  if (!value.FitsInPrecision(precision)) return std::nullopt;
  const auto words = value.little_endian_array();
  return Int128{static_cast<int64_t>(words[1])} << 64 | words[0];
}

/// As Spark does when a result needs more than 38 digits.
ScalarType adjusted(int whole_digits, int scale) {
  const int kept = std::min(scale, std::max(kDecimalDigits - whole_digits, kLeastKeptScale));
  return {Kind::decimal, static_cast<uint8_t>(std::min(whole_digits + scale, kDecimalDigits)),
          static_cast<uint8_t>(kept)};
}

std::optional<Int128> quotient_of(Decimal left, Decimal right, ScalarType result, Rounding rounding) {
  const int shift = result.scale + right.scale - left.scale;
  if (shift > kDecimalDigits && left.unscaled != 0 &&
      (shift >= Wide::kMaxPrecision || !fits_digits(left.unscaled, Wide::kMaxPrecision - shift))) {
    return std::nullopt;
  }
  const Wide divisor = wide(right.unscaled).IncreaseScaleBy(std::max(-shift, 0));
  Wide quotient;
  Wide rest;
  wide(left.unscaled).IncreaseScaleBy(std::max(shift, 0)).Divide(divisor, &quotient, &rest);
  if (rounding == Rounding::half_up && Wide::Abs(rest + rest) >= Wide::Abs(divisor)) {
    quotient += (left.unscaled < 0) == (right.unscaled < 0) ? 1 : -1;
  }
  return narrow(quotient, result.precision);
}

}  // namespace

std::optional<Int128> rescaled(Int128 unscaled, int digits, Rounding rounding) {
  if (digits >= 0) {
    if (unscaled == 0) return 0;
    if (digits >= kDecimalDigits || !fits_digits(unscaled, kDecimalDigits - digits)) return std::nullopt;
    return unscaled * power_of_ten(digits);
  }
  if (-digits > kDecimalDigits) return 0;
  const Int128 unit = power_of_ten(-digits);
  const Int128 rest = unscaled % unit;
  const bool goes_up = rounding == Rounding::half_up ? rest >= unit / 2 : rounding == Rounding::ceiling && rest > 0;
  const bool goes_down = rounding == Rounding::half_up ? rest <= -unit / 2 : rounding == Rounding::floor && rest < 0;
  return unscaled / unit + (goes_up ? 1 : 0) - (goes_down ? 1 : 0);
}

ScalarType decimal_type(int whole_digits, int scale) {
  whole_digits = std::min(whole_digits, kDecimalDigits);
  scale = std::min(scale, kDecimalDigits - whole_digits);
  return {Kind::decimal, static_cast<uint8_t>(std::max(whole_digits + scale, 1)), static_cast<uint8_t>(scale)};
}

ScalarType decimal_result(char symbol, ScalarType left, ScalarType right) {
  const int left_whole = left.precision - left.scale;
  const int right_whole = right.precision - right.scale;
  const int scale = std::max(left.scale, right.scale);
  switch (symbol) {
    case '*':
      return adjusted(left_whole + right_whole + 1, left.scale + right.scale);
    case '/':
      return adjusted(left_whole + right.scale, std::max(kLeastKeptScale, left.scale + right.precision + 1));
    case '%':
      return adjusted(std::min(left_whole, right_whole), scale);
    default:
      return adjusted(std::max(left_whole, right_whole) + 1, scale);
  }
}

std::optional<Int128> decimal_arithmetic(char symbol, Decimal left, Decimal right, ScalarType result,
                                         Rounding rounding) {
  if (symbol == '/') return quotient_of(left, right, result, rounding);
  const int scale = symbol == '*' ? left.scale + right.scale : std::max(left.scale, right.scale);
  Wide exact;
  if (symbol == '*') {
    Int128 product = 0;
    if (scale == result.scale && !__builtin_mul_overflow(left.unscaled, right.unscaled, &product)) {
      return fits_digits(product, result.precision) ? std::optional(product) : std::nullopt;
    }
    exact = wide(left.unscaled) * wide(right.unscaled);
  } else {
    const Wide first = wide(left.unscaled).IncreaseScaleBy(scale - left.scale);
    const Wide second = wide(right.unscaled).IncreaseScaleBy(scale - right.scale);
    if (Wide quotient; symbol == '%') {
      first.Divide(second, &quotient, &exact);
    } else {
      exact = first + (symbol == '+' ? second : -second);
    }
  }
  return narrow(exact.ReduceScaleBy(scale - result.scale), result.precision);
}

}  // namespace freshet::compute
