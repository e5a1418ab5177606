#include "engine/values/traits.h"

#include "engine/values/decimal.h"

namespace freshet {
namespace {

using Mark = Spelling::Mark;
using Order = Spelling::Order;

constexpr uint32_t kNumbers = Traits::number | Traits::non_finite;
constexpr uint32_t kZoneless = Traits::date | Traits::local_time;
constexpr uint32_t kTimes = kZoneless | Traits::zoned_time;
constexpr ScalarType kString{Kind::string};

/// Numbers that a pattern also reads take the side of the column's other values.
Traits with_sides_taken(Traits traits) {
  const bool among_numbers = traits.has_any(kNumbers);
  if (traits.has_any(Traits::number_or_date)) traits.flags |= among_numbers ? Traits::number : Traits::date;
  if (traits.has_any(Traits::number_or_time)) traits.flags |= among_numbers ? Traits::number : Traits::local_time;
  return traits;
}

/// The digits of 1,234 and 1.234 were counted as if the mark were a point.
Traits with_commas_counted(Traits traits) {
  if (spelling_of(traits).mark != Mark::comma) return traits;
  if (traits.has_any(Traits::needs_mark)) traits.merge({Traits::not_whole, 0, 3});
  if (traits.has_any(Traits::point_unless_comma)) traits.merge({0, 6, 0});
  return traits;
}

bool only_text_holds(Traits traits) {
  const int kinds = int{traits.has_any(Traits::boolean)} + int{traits.has_any(kNumbers)} + int{traits.has_any(kTimes)};
  return traits.has_any(Traits::text) || kinds > 1;
}

bool mark_in_doubt(Traits traits, Mark mark) {
  return (traits.has_any(Traits::needs_point) && mark != Mark::point) ||
         (traits.has_any(Traits::needs_comma) && mark != Mark::comma) ||
         (traits.has_any(Traits::needs_mark) && mark != Mark::point && mark != Mark::comma) ||
         (traits.has_any(Traits::point_unless_comma) && mark == Mark::mixed);
}

bool order_in_doubt(Traits traits, Order order) {
  return traits.has_any(Traits::short_year) ||
         (traits.has_any(Traits::needs_order) && order != Order::day_first && order != Order::month_first);
}

ScalarType decimal_type(int precision, int scale) {
  return {Kind::decimal, static_cast<uint8_t>(precision), static_cast<uint8_t>(scale)};
}

ScalarType infer_number(Traits traits) {
  if (!traits.has_any(Traits::number)) return kString;
  if (!traits.has_any(Traits::fraction | Traits::non_finite | Traits::past_int64)) return {Kind::int64};
  const bool fits_decimal = !traits.has_any(Traits::non_finite | Traits::past_decimal) &&
                            traits.whole_digits + traits.scale <= kDecimalDigits;
  const bool wants_decimal =
      !traits.has_any(Traits::fraction) || traits.has_any(Traits::past_double | Traits::prefers_decimal);
  if (fits_decimal && wants_decimal) return decimal_type(kDecimalDigits, traits.scale);
  return traits.has_any(Traits::past_double) ? kString : ScalarType{Kind::float64};
}

ScalarType infer_time(Traits traits) {
  if (traits.has_any(Traits::zoned_time))
    return traits.has_any(Traits::past_zone) ? kString : ScalarType{Kind::timestamp};
  return {traits.has_any(Traits::local_time) ? Kind::timestamp_ntz : Kind::date};
}

/// Keeps `whole` and `scale` digits and adds what the values need, whole digits first, as far as 38 allow.
ScalarType grown_decimal(int whole, int scale, Traits traits) {
  whole = std::min(std::max<int>(whole, traits.whole_digits), kDecimalDigits - scale);
  if (traits.has_any(Traits::not_whole)) scale = std::min(std::max<int>(scale, traits.scale), kDecimalDigits - whole);
  return decimal_type(whole + scale, scale);
}

ScalarType widen_integer(Kind kind, Traits traits) {
  const bool wants_double = traits.has_any(Traits::not_whole | Traits::non_finite | Traits::past_decimal) ||
                            (traits.has_any(Traits::fraction) && traits.has_any(Traits::past_int64));
  if (kind != Kind::int64 && wants_double && !traits.has_any(Traits::past_double)) return {Kind::float64};
  if (traits.has_any(Traits::not_whole | Traits::past_int64)) return grown_decimal(whole_digits_of({kind}), 0, traits);
  if (traits.has_any(Traits::past_int32)) return {Kind::int64};
  if (traits.has_any(Traits::past_int16)) return {std::max(kind, Kind::int32)};
  if (traits.has_any(Traits::past_int8)) return {std::max(kind, Kind::int16)};
  return {kind};
}

}  // namespace

Spelling spelling_of(Traits traits, Spelling fallback) {
  Spelling spelling = fallback;
  const bool day_first = traits.has_any(Traits::proves_day_first);
  if (day_first) spelling.order = Order::day_first;
  if (traits.has_any(Traits::proves_month_first)) spelling.order = day_first ? Order::mixed : Order::month_first;
  const bool point = traits.has_any(Traits::proves_point);
  if (point) spelling.mark = Mark::point;
  if (traits.has_any(Traits::proves_comma)) spelling.mark = point ? Mark::mixed : Mark::comma;
  return spelling;
}

ScalarType infer_type(Traits traits) {
  traits = with_sides_taken(traits);
  if (only_text_holds(traits) || doubt_of(traits) != Doubt::none) return kString;
  if (traits.has_any(kNumbers)) return infer_number(with_commas_counted(traits));
  if (traits.has_any(kTimes)) return infer_time(traits);
  return {traits.has_any(Traits::boolean) ? Kind::boolean : Kind::null};
}

Doubt doubt_of(Traits traits, Spelling fallback) {
  traits = with_sides_taken(traits);
  if (only_text_holds(traits)) return Doubt::none;
  const Spelling spelling = spelling_of(traits, fallback);
  if (mark_in_doubt(traits, spelling.mark)) return Doubt::decimal_mark;
  if (order_in_doubt(traits, spelling.order)) return Doubt::date_order;
  const bool zones_differ = traits.has_any(Traits::zoned_time) && traits.has_any(kZoneless);
  return zones_differ && !traits.has_any(Traits::zone_known) ? Doubt::time_zone : Doubt::none;
}

ScalarType widen(ScalarType type, Traits traits) {
  traits = with_commas_counted(traits);
  switch (type.kind) {
    case Kind::int8:
    case Kind::int16:
    case Kind::int32:
    case Kind::int64:
      return widen_integer(type.kind, traits);
    case Kind::float32:
      return traits.has_any(Traits::past_float32) ? ScalarType{Kind::float64} : type;
    case Kind::decimal:
      return grown_decimal(type.precision - type.scale, type.scale, traits);
    case Kind::date:
      return traits.has_any(Traits::local_time | Traits::number_or_time) ? ScalarType{Kind::timestamp_ntz} : type;
    default:
      return type;
  }
}

}  // namespace freshet
