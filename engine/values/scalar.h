#pragma once

#include <cstdint>

namespace freshet {

/// Delta's types. `null` is a column that has had no value yet, and is in no data file.
enum class Kind : uint8_t {
  null,
  boolean,
  int8,
  int16,
  int32,
  int64,
  float32,
  float64,
  decimal,
  date,           // Days since 1970, in 32 bits.
  timestamp,      // Microseconds since 1970, UTC.
  timestamp_ntz,  // The same on a wall clock with no zone.
  string,
  binary,
  structure,
  array,
  map,
};

constexpr bool is_integer(Kind kind) { return kind >= Kind::int8 && kind <= Kind::int64; }
constexpr bool is_real(Kind kind) { return kind == Kind::float32 || kind == Kind::float64; }
constexpr bool is_number(Kind kind) { return kind >= Kind::int8 && kind <= Kind::decimal; }
constexpr bool is_timestamp(Kind kind) { return kind == Kind::timestamp || kind == Kind::timestamp_ntz; }
constexpr bool is_time(Kind kind) { return kind == Kind::date || is_timestamp(kind); }
constexpr bool is_text(Kind kind) { return kind == Kind::string || kind == Kind::binary; }
constexpr bool is_collection(Kind kind) { return kind == Kind::array || kind == Kind::map; }
constexpr bool is_nested(Kind kind) { return kind >= Kind::structure; }

/// The most that a decimal has.
inline constexpr int kDecimalDigits = 38;
inline constexpr int64_t kMicrosPerSecond = 1'000'000;
inline constexpr int64_t kMicrosPerDay = 86'400'000'000;

struct ScalarType {
  Kind kind = Kind::null;
  uint8_t precision = 0;  // Decimals only.
  uint8_t scale = 0;

  bool operator==(const ScalarType&) const = default;
};

__extension__ using Int128 = __int128;

/// One value of a fixed-width type. The type says which member is set.
union Scalar {
  Int128 decimal;   // Unscaled.
  int64_t integer;  // Booleans, integers, dates and timestamps.
  double real;      // Both floating types; a float32 is exact in it.
};

}  // namespace freshet
