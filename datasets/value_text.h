#pragma once

#include <cstdint>

#include "datasets/dice.h"

namespace freshet {

// Each function writes one value at `out`, without quotes, and returns its end. None writes more than this.
inline constexpr int kMaxValueText = 48;

inline constexpr int64_t kMicrosecondsInDay = 86'400'000'000;

/// The largest power of ten that a double holds exactly.
inline constexpr int kMaxExponent = 22;

int64_t unit_of_scale(int exponent);
/// By one rounded operation, which gives the same bits on every machine.
double times_power_of_ten(double value, int exponent);

char* put_integer(char* out, int64_t value);
/// `scaled` / 10^scale, with `scale` digits after the point.
char* put_fixed(char* out, int64_t scaled, int scale);
/// As Python prints it: the fewest digits that give `value` back, with an exponent if it is very small or large.
char* put_real(char* out, double value);
char* put_date(char* out, int64_t days_since_1970);
/// In UTC, with `scale` digits of a second. The time is not before 1970.
char* put_timestamp(char* out, int64_t microseconds_since_1970, int scale);
char* put_uuid(char* out, Dice& dice);

}  // namespace freshet
