#pragma once

#include <cstdint>

// Readers fail on a bound or a partition value outside the years 1 to 9999.

namespace freshet {

inline constexpr int64_t kFirstDay = -719'162;
inline constexpr int64_t kLastDay = 2'932'896;

}  // namespace freshet
