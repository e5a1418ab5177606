#include "engine/schema/declared.h"

#include <algorithm>
#include <bit>
#include <string_view>
#include <unordered_map>
#include <utility>

#include "engine/values/decimal.h"

namespace freshet {
namespace {

constexpr uint8_t kIntegerDigits = whole_digits_of({Kind::int32});
constexpr uint8_t kLongDigits = whole_digits_of({Kind::int64});

constexpr uint32_t kinds_from(Kind first, Kind last) {
  return (2U << std::to_underlying(last)) - (1U << std::to_underlying(first));
}

bool declare_fields(Evidence& seen, const Type& type, Position position) {
  bool changed = false;
  std::unordered_map<std::string_view, uint32_t> occurrences;
  std::vector<std::string_view> names;
  names.reserve(type.fields.size());
  for (position.ordinal = 0; const Field& field : type.fields) {
    Evidence& member = seen.add_member(field.name, occurrences[field.name]++, {});
    names.push_back(field.name);
    changed |= position < member.first;
    member.first = std::min(member.first, position);
    changed |= declare(member, field.type, position);
    ++position.ordinal;
  }
  return seen.note_rivals(names) || changed;
}

}  // namespace

bool declare(Evidence& seen, const Type& type, Position position) {
  if (type.kind == Kind::null) return false;
  bool changed = seen.add_declaration({type.scalar(), position.file});
  if (type.kind == Kind::structure) {
    seen.object = true;
    changed |= declare_fields(seen, type, position);
  } else if (type.kind == Kind::array) {
    changed |= declare(seen.add_element(), type.fields[0].type, position);
  } else if (type.kind == Kind::map) {
    seen.object = true;
    seen.entries.resize(2);
    for (const size_t part : {0, 1}) changed |= declare(seen.entries[part], type.fields[part].type, position);
  }
  return changed;
}

ScalarType common_type(std::span<const Evidence::Declaration> declared, Traits traits) {
  uint32_t kinds = 0;
  Traits digits;
  const auto add = [&](ScalarType type) {
    if (type.kind == Kind::null || is_nested(type.kind)) return;
    kinds |= kinds_from(type.kind, type.kind);
    digits.merge(traits_of(type));
  };
  for (const Evidence::Declaration& declaration : declared) add(declaration.type);
  ScalarType inferred = infer_type(traits);
  if (inferred.kind == Kind::decimal)
    inferred.precision = static_cast<uint8_t>(std::min(kDecimalDigits, traits.whole_digits + inferred.scale));
  add(inferred);

  if (kinds == 0) return {};
  const auto all_from = [&](Kind first, Kind last) { return (kinds & ~kinds_from(first, last)) == 0; };
  const auto last = static_cast<Kind>(std::bit_width(kinds) - 1);
  if (all_from(Kind::int8, Kind::decimal) && last > Kind::int64 && kinds != kinds_from(Kind::float32, Kind::float32)) {
    if ((kinds & kinds_from(Kind::float32, Kind::float64)) != 0) return {Kind::float64};
    return {Kind::decimal, static_cast<uint8_t>(std::min(kDecimalDigits, digits.whole_digits + digits.scale)),
            digits.scale};
  }
  if (all_from(Kind::date, Kind::timestamp_ntz) && (kinds & kinds_from(Kind::timestamp, Kind::timestamp)) != 0)
    return {Kind::timestamp};
  const bool last_holds_all = all_from(last, last) || all_from(Kind::int8, Kind::int64) ||
                              all_from(Kind::date, Kind::timestamp_ntz) || all_from(Kind::string, Kind::binary);
  return {last_holds_all ? last : Kind::string};
}

Traits traits_of(ScalarType type) {
  using enum Traits::Flag;
  switch (type.kind) {
    case Kind::int8:
      return {number, kIntegerDigits};
    case Kind::int16:
      return {number | past_int8, kIntegerDigits};
    case Kind::int32:
      return {number | past_int16 | past_float32, kIntegerDigits};
    case Kind::int64:
      return {number | past_int32 | past_float32, kLongDigits};
    case Kind::float32:
      return {number | non_finite};
    case Kind::float64:
      return {number | non_finite | past_float32};
    case Kind::decimal:
      return {number | past_int64 | past_double | past_float32 | (type.scale > 0 ? not_whole : 0U),
              static_cast<uint8_t>(type.precision - type.scale), type.scale};
    case Kind::timestamp_ntz:
      return {local_time};
    default:
      return {};
  }
}

}  // namespace freshet
