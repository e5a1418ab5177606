#include "engine/formats/typed/fitting.h"

#include <simdutf.h>

#include <optional>
#include <string>

#include "engine/base/text.h"
#include "engine/columns/json_text.h"
#include "engine/values/decimal.h"
#include "engine/values/moment.h"
#include "engine/values/print.h"

namespace freshet {
namespace {

bool is_utf8(std::string_view text) { return simdutf::validate_utf8(text.data(), text.size()); }

/// The value in the other type, where it is certain to survive and that takes no text to tell.
std::optional<Scalar> widened(ScalarType from, Scalar value, ScalarType to, const ValueReader& values) {
  constexpr int kExactDigits = 15;
  if (to.kind == Kind::decimal && (is_integer(from.kind) || from.kind == Kind::decimal)) {
    const Int128 unscaled = from.kind == Kind::decimal ? value.decimal : value.integer;
    const int shift = to.scale - from.scale;
    if (shift < 0 || !fits_digits(unscaled, to.precision - shift)) return std::nullopt;
    return Scalar{.decimal = unscaled * power_of_ten(shift)};
  }
  if (is_integer(from.kind) && is_integer(to.kind)) {
    const int64_t sign = value.integer >> (8 * value_width(to.kind) - 1);
    return sign == 0 || sign == -1 ? std::optional(value) : std::nullopt;
  }
  if (is_integer(from.kind) && to.kind == Kind::float64 && fits_digits(value.integer, kExactDigits))
    return Scalar{.real = static_cast<double>(value.integer)};
  if (from == to || (from.kind == Kind::float32 && to.kind == Kind::float64)) return value;
  const bool keeps_clock = to.kind == Kind::timestamp_ntz || (to.kind == Kind::timestamp && values.zone_is_utc());
  if (keeps_clock && from.kind == Kind::timestamp_ntz) return value;
  if (keeps_clock && from.kind == Kind::date && !__builtin_mul_overflow(value.integer, kMicrosPerDay, &value.integer))
    return value;
  return std::nullopt;
}

}  // namespace

bool is_sound(ScalarType type, const Column& column, size_t first, size_t count) {
  if (type.kind == Kind::decimal) {
    for (size_t row = first; row < first + count; ++row) {
      if (!fits_digits(column.scalar(row).decimal, type.precision)) return false;
    }
  } else if (type.kind == Kind::string) {
    const size_t end = column.offset(first + count);
    const std::string_view all(column.bytes.data() + column.offset(first), end - column.offset(first));
    if (simdutf::validate_ascii(all.data(), all.size())) return true;
    bool splits_character = false;
    for (size_t row = first; row < first + count && column.offset(row) < end; ++row)
      splits_character |= !starts_character(column.bytes.data()[column.offset(row)]);
    return !splits_character && is_utf8(all);
  }
  return true;
}

bool append_fitted(const Type& from, const Column& source, size_t row, ScalarType to, const ValueReader& values,
                   Column& column) {
  const bool has_bytes = is_text(from.kind);
  if (has_bytes && (to.kind == Kind::binary || (to.kind == Kind::string && is_utf8(source.text(row))))) {
    column.append_text(source.text(row));
    return true;
  }
  std::string text;
  if (to.kind == Kind::string && !has_bytes) {
    is_nested(from.kind) ? append_json(text, from, source, row, JsonStyle::display)
                         : append_scalar(text, from.scalar(), source.scalar(row));
    column.append_text(text);
    return true;
  }
  if (to.kind == Kind::null || to.kind >= Kind::string || from.kind > Kind::string) return false;

  std::optional<Scalar> value = has_bytes ? std::nullopt : widened(from.scalar(), source.scalar(row), to, values);
  if (!value) {
    if (!has_bytes) append_scalar(text, from.scalar(), source.scalar(row));
    const Origin origin = has_bytes || is_time(from.kind) ? Origin::json_string : Origin::json_literal;
    if (!values.convert(has_bytes ? source.text(row) : text, origin, to, {}, value.emplace())) return false;
  }
  column.append_scalar(*value);
  return true;
}

}  // namespace freshet
