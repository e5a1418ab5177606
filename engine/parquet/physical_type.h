#pragma once

#include <cstddef>
#include <cstring>
#include <string_view>

#include "engine/values/decimal.h"

namespace freshet {

/// How Parquet stores a value. `wide_decimal` is a FIXED_LEN_BYTE_ARRAY, most significant byte first.
enum class Physical { boolean, int32, int64, float32, float64, wide_decimal, byte_array };

constexpr Physical physical_type(ScalarType type) {
  switch (type.kind) {
    case Kind::boolean:
      return Physical::boolean;
    case Kind::int8:
    case Kind::int16:
    case Kind::int32:
    case Kind::date:
      return Physical::int32;
    case Kind::int64:
    case Kind::timestamp:
    case Kind::timestamp_ntz:
      return Physical::int64;
    case Kind::float32:
      return Physical::float32;
    case Kind::float64:
      return Physical::float64;
    case Kind::decimal:
      if (type.precision <= 9) return Physical::int32;
      return type.precision <= 18 ? Physical::int64 : Physical::wide_decimal;
    default:
      return Physical::byte_array;
  }
}

/// The fewest bytes that hold any decimal of this precision, with its sign.
constexpr size_t decimal_bytes(int precision) {
  size_t bytes = 1;
  for (Int128 limit = power_of_ten(precision) >> 7; limit > 0; limit >>= 8) ++bytes;
  return bytes;
}

/// Writes the low `bytes` bytes of a wide decimal.
constexpr void store_wide_decimal(Int128 value, size_t bytes, char* out) {
  for (; bytes > 0; value >>= 8) out[--bytes] = static_cast<char>(value);
}

/// The BYTE_ARRAY value that starts here in the PLAIN encoding.
inline std::string_view plain_text_at(const char* at) {
  uint32_t size = 0;
  std::memcpy(&size, at, sizeof size);
  return {at + sizeof size, size};
}

}  // namespace freshet
