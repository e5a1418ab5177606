#include "engine/expr/compute/casts.h"

#include <simdutf.h>

#include <cmath>
#include <limits>

#include "engine/base/text.h"
#include "engine/expr/compute/decimals.h"
#include "engine/expr/compute/spellings.h"
#include "engine/schema/type_text.h"
#include "engine/values/print.h"

namespace freshet::compute {
namespace {

/// Appends a value that is not null, or returns false if it has none of the column's type.
using Conversion = std::function<bool(const Cell& value, Column& out)>;
/// The same for any value, but it gives the row a fault itself.
using Converter = std::function<bool(const Cell& value, Column& out, const Row& row)>;

[[noreturn]] void refuse(const Type& from, const Type& to) {
  fail(Exit::usage, "a value of type {} cannot become {}", excerpt(type_text(from), 200), excerpt(type_text(to), 200));
}

/// To a column of integers, dates or timestamps.
bool put_whole(Column& out, std::optional<Int128> value) {
  const Int128 bound = Int128{1} << (8 * value_width(out.kind) - 1);
  if (!value || *value < -bound || *value >= bound) return false;
  out.append_scalar({.integer = static_cast<int64_t>(*value)});
  return true;
}

bool put_decimal(Column& out, ScalarType type, std::optional<Int128> unscaled) {
  if (!unscaled || !fits_digits(*unscaled, type.precision)) return false;
  out.append(*unscaled);
  return true;
}

template <typename T>
bool put(Column& out, std::optional<T> value) {
  if (!value) return false;
  if constexpr (std::same_as<T, bool>) {
    out.append_boolean(*value);
  } else {
    out.append(*value);
  }
  return true;
}

/// The nearest number of the kind `real`.
double nearest_real(Kind real, Decimal value) {
  constexpr int kExactDigits = 15;
  if (real == Kind::float64 && value.scale <= kExactDigits && fits_digits(value.unscaled, kExactDigits)) {
    return static_cast<double>(static_cast<int64_t>(value.unscaled)) /
           static_cast<double>(static_cast<int64_t>(power_of_ten(value.scale)));
  }
  std::string text;
  append_scalar(text, {Kind::decimal, kDecimalDigits, static_cast<uint8_t>(value.scale)}, {.decimal = value.unscaled});
  return real == Kind::float64 ? *read_real<double>(text) : *read_real<float>(text);
}

/// Whether a number's text has only zeros after this many places.
bool ends_within(std::string_view text, int scale) {
  const size_t exponent_at = std::min(text.find_first_of("eE"), text.size());
  const std::string_view mantissa = text.substr(0, exponent_at);
  const size_t last = mantissa.find_last_of("123456789");
  if (last == std::string_view::npos) return true;
  const size_t point = std::min(mantissa.find('.'), mantissa.find_last_of("0123456789") + 1);
  const Int128 places = Int128{last} - Int128{point} + (last < point ? 1 : 0);
  return places - (exponent_at == text.size() ? 0 : read_integer(text.substr(exponent_at + 1)).value_or(0)) <= scale;
}

Conversion from_text(ScalarType to, Cast how) {
  switch (to.kind) {
    case Kind::boolean:
      return [](const Cell& value, Column& out) { return put(out, read_boolean(value.text())); };
    case Kind::float32:
      return [](const Cell& value, Column& out) { return put(out, read_real<float>(value.text())); };
    case Kind::float64:
      return [](const Cell& value, Column& out) { return put(out, read_real<double>(value.text())); };
    case Kind::decimal:
      return [to, how](const Cell& value, Column& out) {
        return (how == Cast::asked || ends_within(value.text(), to.scale)) &&
               put_decimal(out, to, read_decimal(value.text(), to.scale));
      };
    case Kind::date:
      return [how](const Cell& value, Column& out) {
        return (how == Cast::asked || read_timestamp(value.text(), true).value_or(0) % kMicrosPerDay == 0) &&
               put_whole(out, read_date(value.text()));
      };
    case Kind::timestamp:
    case Kind::timestamp_ntz:
      return [](const Cell& value, Column& out) {
        return put(out, read_timestamp(value.text(), out.kind == Kind::timestamp_ntz));
      };
    default:
      return [](const Cell& value, Column& out) { return put_whole(out, read_integer(value.text())); };
  }
}

/// Spark goes by a float's shortest spelling. Where that has no more digits after its point than the scale, as prices
/// do, the product shows it.
std::optional<Int128> unscaled_real(double value, int scale) {
  constexpr int kExactDigits = 15;
  if (scale <= kExactDigits) {
    const auto unit = static_cast<double>(static_cast<int64_t>(power_of_ten(scale)));
    const double product = std::nearbyint(value * unit);
    if (std::abs(product) < 1e15 && product / unit == value) return static_cast<int64_t>(product);
  }
  std::string text;
  append_scalar(text, {Kind::float64}, {.real = value});
  return read_decimal(text, scale);
}

Conversion from_real(Kind from, ScalarType to, Cast how) {
  return [from, to, how](const Cell& cell, Column& out) {
    const double value = cell.real();
    if (to.kind == Kind::boolean) return put(out, std::optional(value != 0));
    if (to.kind == Kind::decimal) {
      const std::optional<Int128> unscaled = unscaled_real(value, to.scale);
      return unscaled && (how == Cast::asked || nearest_real(from, {*unscaled, to.scale}) == value) &&
             put_decimal(out, to, unscaled);
    }
    if (is_real(to.kind)) {
      out.append_scalar({.real = value});
      return how == Cast::asked || !std::isfinite(value) || to.kind == Kind::float64 ||
             std::abs(value) <= std::numeric_limits<float>::max();
    }
    const double whole = std::trunc(to.kind == Kind::timestamp ? value * kMicrosPerSecond : value);
    return std::abs(whole) < 1e30 && (how == Cast::asked || whole == value) &&
           put_whole(out, static_cast<Int128>(whole));
  };
}

/// From a boolean, an integer, a decimal, or a timestamp as seconds.
Conversion from_exact(ScalarType from, ScalarType to, Cast how) {
  const int scale = from.kind == Kind::timestamp ? 6 : from.scale;
  const Rounding rounding = from.kind == Kind::timestamp ? Rounding::floor : Rounding::down;
  return [=](const Cell& cell, Column& out) {
    const Int128 value = from.kind == Kind::decimal   ? cell.decimal()
                         : from.kind == Kind::boolean ? cell.boolean()
                                                      : cell.integer();
    const bool may_round = how == Cast::stored && !is_real(to.kind) && scale > to.scale;
    if (may_round && value % power_of_ten(scale - to.scale) != 0) return false;
    if (is_integer(to.kind)) return put_whole(out, scale == 0 ? value : rescaled(value, -scale, rounding));
    if (to.kind == Kind::decimal) return put_decimal(out, to, rescaled(value, to.scale - scale));
    if (to.kind == Kind::timestamp) return put_whole(out, rescaled(value, 6 - scale, rounding));
    if (to.kind == Kind::boolean) return put(out, std::optional(value != 0));
    const double real = nearest_real(to.kind, {value, scale});
    out.append_scalar({.real = real});
    return how == Cast::asked || !is_integer(from.kind) || static_cast<Int128>(real) == value;
  };
}

Conversion between_times(Kind from, Cast how) {
  return [from, how](const Cell& value, Column& out) {
    const Int128 micros = Int128{value.integer()} * (from == Kind::date ? kMicrosPerDay : 1);
    if (out.kind != Kind::date) return put_whole(out, micros);
    return (how == Cast::asked || value.integer() % kMicrosPerDay == 0) &&
           put_whole(out, floor_divide(value.integer(), kMicrosPerDay));
  };
}

/// Null if there is none.
Conversion conversion(ScalarType from, ScalarType to, Cast how) {
  if (is_nested(from.kind) || is_nested(to.kind) || to.kind == Kind::null) return nullptr;
  if (to.kind == Kind::string || (to.kind == Kind::binary && from.kind == Kind::string)) {
    return [from](const Cell& value, Column& out) {
      thread_local std::string text;
      text.clear();
      append_spelling(text, from, value);
      out.append_text(text);
      return from.kind != Kind::binary || simdutf::validate_utf8(text.data(), text.size());
    };
  }
  if (to.kind == Kind::binary || from.kind == Kind::binary) return nullptr;
  if (from.kind == Kind::string) return from_text(to, how);
  if (is_time(from.kind) && is_time(to.kind)) return between_times(from.kind, how);
  const bool keeps_family = is_number(from.kind) && is_number(to.kind);
  const auto goes_with_numbers = [](Kind kind) { return kind == Kind::boolean || kind == Kind::timestamp; };
  const bool crosses =
      (is_number(from.kind) && goes_with_numbers(to.kind)) || (goes_with_numbers(from.kind) && is_number(to.kind));
  if (!keeps_family && !(crosses && how == Cast::asked)) return nullptr;
  return is_real(from.kind) ? from_real(from.kind, to, how) : from_exact(from, to, how);
}

bool has_same_layout(const Type& from, const Type& to, Cast how) {
  const bool are_timestamps = is_timestamp(from.kind) && is_timestamp(to.kind);
  return (from.scalar() == to.scalar() || are_timestamps) &&
         std::ranges::equal(from.fields, to.fields, [how](const Field& left, const Field& right) {
           return (how == Cast::asked || left.name == right.name) && has_same_layout(left.type, right.type, how);
         });
}

Converter converter(const Type& from, const Type& to, Cast how);

Converter nested_converter(const Type& from, const Type& to, Cast how) {
  if (how == Cast::asked && from.fields.size() != to.fields.size()) refuse(from, to);
  struct Child {
    size_t from;
    size_t to;
    Converter convert;
  };
  std::vector<Child> children;
  for (size_t index = 0; index < from.fields.size(); ++index) {
    const Field& field = from.fields[index];
    const Field* target =
        how == Cast::asked || to.kind != Kind::structure ? &to.fields[index] : field_named(to, field.name);
    if (target == nullptr) refuse(from, to);
    children.push_back(
        {index, static_cast<size_t>(target - to.fields.data()), converter(field.type, target->type, how)});
  }
  return [children](const Cell& value, Column& out, const Row& row) {
    if (value.is_null()) return out.append_nulls(1), true;
    const bool is_struct = out.kind == Kind::structure;
    for (const Child& child : children) {
      Column& inner = out.children[child.to];
      if (is_struct) inner.pad_to(out.length);
      for (size_t at = 0; at < (is_struct ? 1 : value.size()); ++at) {
        if (!child.convert(is_struct ? value.field(child.from) : value.entry(child.from, at), inner, row)) return false;
      }
    }
    is_struct ? out.append_structure() : out.end_entries(out.children.front().length);
    return true;
  };
}

Converter converter(const Type& from, const Type& to, Cast how) {
  if (from.kind == Kind::null || has_same_layout(from, to, how)) {
    return [](const Cell& value, Column& out, const Row&) { return value.append_to(out), true; };
  }
  if (is_nested(from.kind) && from.kind == to.kind) return nested_converter(from, to, how);
  // A stand-in has held nothing but nulls, blanks and empty collections.
  const bool stands_in = from.untyped || (from.kind == Kind::array && from.fields[0].type.untyped);
  const Conversion convert = conversion(from.scalar(), to.scalar(), how);
  if (!convert && !stands_in) refuse(from, to);
  return
      [convert, stands_in, type = from.scalar(), name = type_text(to)](const Cell& value, Column& out, const Row& row) {
        const bool is_blank = stands_in && !is_text(out.kind) && (is_nested(type.kind) || trim(value.text()).empty());
        if (value.is_null() || is_blank || (!convert && is_nested(type.kind))) return out.append_nulls(1), true;
        if (convert && convert(value, out)) return true;
        row.fault(formatted("{} does not fit the type {}", quoted_value(type, value), name));
        return false;
      };
}

ScalarType as_decimal(ScalarType type) {
  constexpr std::array<uint8_t, 4> kDigits = {3, 5, 10, 20};
  if (type.kind == Kind::decimal) return type;
  return {Kind::decimal, kDigits[static_cast<size_t>(type.kind) - static_cast<size_t>(Kind::int8)]};
}

Type common_number(ScalarType left, ScalarType right) {
  if (is_real(left.kind) || is_real(right.kind)) return Type::of(Kind::float64);
  if (is_integer(left.kind) && is_integer(right.kind)) return Type::of(std::max(left.kind, right.kind));
  left = as_decimal(left);
  right = as_decimal(right);
  return Type::of(decimal_type(std::max(left.precision - left.scale, right.precision - right.scale),
                               std::max(left.scale, right.scale)));
}

}  // namespace

Term cast(const Term& term, const Type& type, Cast how) {
  const Type& from = term->type;
  if (from == type) return term;
  if (from.kind == Kind::null) return null_of(type, term->is_constant);
  if (has_same_layout(from, type, how)) return relabelled(term, type);
  const bool may_round = how == Cast::stored && is_integer(from.kind) && is_real(type.kind);
  if (is_number(from.kind) && from.kind < type.kind && type.kind <= Kind::float64 && !may_round)
    return widened(term, type);
  return by_rows(type, {term},
                 [convert = converter(from, type, how)](const Row& row) { convert(row[0], row.out, row); });
}

Term cast(const Term& term, Kind kind) { return cast(term, Type::of(kind)); }

void put_integer(const Row& row, Int128 value) {
  if (!put_whole(row.out, value)) row.fault(formatted("the result overflows {}", type_text(Type::of(row.out.kind))));
}

Type common_type(const Type& left, const Type& right) {
  if (left.kind > right.kind) return common_type(right, left);
  if (left.kind == Kind::null) return right;
  if (!is_nested(left.kind) && left.scalar() == right.scalar()) return left.untyped ? right : left;
  if (is_number(left.kind) && is_number(right.kind)) return common_number(left.scalar(), right.scalar());
  if (is_time(left.kind) && is_time(right.kind)) return left.kind == Kind::date ? right : left;
  if (right.kind == Kind::string)
    return is_integer(left.kind) ? Type::of(Kind::int64) : is_number(left.kind) ? Type::of(Kind::float64) : left;
  if (left.kind == Kind::string && right.kind == Kind::binary) return right;
  if (left.kind != right.kind || left.fields.size() != right.fields.size()) {
    fail(Exit::usage, "{} and {} have no common type; cast one of them", excerpt(type_text(left)),
         excerpt(type_text(right)));
  }
  Type common = left.untyped ? right : left;
  for (size_t index = 0; index < common.fields.size(); ++index) {
    common.fields[index].type = common_type(left.fields[index].type, right.fields[index].type);
  }
  return common;
}

Terms unified(Terms terms) {
  Type common;
  for (const Term& term : terms) common = common_type(common, term->type);
  for (Term& term : terms) term = cast(term, common);
  return terms;
}

ScalarType decimal_type_of(const Term& term) {
  if (!term->is_constant || !is_integer(term->type.kind)) return as_decimal(term->type.scalar());
  const int64_t value = value_of(*term).scalar(0).integer;
  int digits = 1;
  while (!fits_digits(value, digits)) ++digits;
  return decimal_type(digits, 0);
}

}  // namespace freshet::compute
