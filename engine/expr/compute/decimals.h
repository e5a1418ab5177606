#pragma once

// Spark's decimals. Arrow's kernels give other precisions, refuse results past 38 digits where Spark gives up scale,
// and truncate a quotient.

#include <optional>

#include "engine/values/decimal.h"

namespace freshet::compute {

enum class Rounding { half_up, down, floor, ceiling };

/// The value with `digits` more digits after its point, or fewer if that is negative. Nothing if it overflows.
std::optional<Int128> rescaled(Int128 unscaled, int digits, Rounding rounding = Rounding::half_up);

/// A type with this many digits before and after its point, less those after it that do not fit.
ScalarType decimal_type(int whole_digits, int scale);

/// The type of `left SYMBOL right`, for one of + - * / %.
ScalarType decimal_result(char symbol, ScalarType left, ScalarType right);

struct Decimal {
  Int128 unscaled;
  int scale;
};
/// Nothing if the result does not fit. A divisor is not zero.
std::optional<Int128> decimal_arithmetic(char symbol, Decimal left, Decimal right, ScalarType result,
                                         Rounding rounding = Rounding::half_up);

}  // namespace freshet::compute
