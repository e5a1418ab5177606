#include "engine/delta/merge/widening.h"

#include <algorithm>

#include "engine/base/error.h"
#include "engine/columns/bulk.h"
#include "engine/values/decimal.h"

namespace freshet {
namespace {

bool is_exact(Kind kind) { return is_integer(kind) || kind == Kind::decimal; }
bool fits_double(Kind kind) { return kind >= Kind::int8 && kind <= Kind::float64 && kind != Kind::int64; }
bool is_local_time(Kind kind) { return kind == Kind::date || kind == Kind::timestamp_ntz; }
bool stands_in(const Type& type) { return type.kind == Kind::null || type.untyped; }

std::optional<ScalarType> common_scalar(ScalarType left, ScalarType right) {
  if (left == right) return left;
  if (is_integer(left.kind) && is_integer(right.kind)) return ScalarType{std::max(left.kind, right.kind)};
  if (fits_double(left.kind) && fits_double(right.kind)) return ScalarType{Kind::float64};
  if (is_local_time(left.kind) && is_local_time(right.kind)) return ScalarType{Kind::timestamp_ntz};
  if (!is_exact(left.kind) || !is_exact(right.kind)) return std::nullopt;
  const uint8_t scale = std::max(left.scale, right.scale);
  const int precision = std::max(whole_digits_of(left), whole_digits_of(right)) + scale;
  if (precision > kDecimalDigits) return std::nullopt;
  return ScalarType{Kind::decimal, static_cast<uint8_t>(precision), scale};
}

/// The field of `type` that matches the one at `index` in `other`, which is of the same kind.
const Field* counterpart(const Type& type, const Type& other, size_t index) {
  const std::string& name = other.fields[index].name;
  const bool is_in_place = index < type.fields.size() && type.fields[index].name == name;
  return is_in_place || type.kind != Kind::structure ? &type.fields[index] : type.find(name);
}

Column nulls_of(const Type& type, size_t rows) {
  Column column(type);
  if (rows > 0) column.append_nulls(rows);
  column.seal();
  return column;
}

Column widened_scalars(const Column& column, const Type& from, const Type& to) {
  const Int128 factor = power_of_ten(std::max(to.scale - from.scale, 0));
  Column result(to);
  for (size_t row = 0; row < column.length; ++row) {
    if (!column.is_valid(row)) {
      result.append_nulls(1);
      continue;
    }
    Scalar value = column.scalar(row);
    if (to.kind == Kind::decimal) {
      value = {.decimal = (from.kind == Kind::decimal ? value.decimal : value.integer) * factor};
    } else if (to.kind == Kind::float64 && is_integer(from.kind)) {
      value = {.real = static_cast<double>(value.integer)};
    } else if (from.kind == Kind::date && __builtin_mul_overflow(value.integer, kMicrosPerDay, &value.integer)) {
      fail("a date is too far off to become a timestamp; correct it in the source, and sync with --full-refresh");
    }
    result.append_scalar(value);
  }
  result.seal();
  return result;
}

}  // namespace

std::optional<Type> common_type(const Type& held, const Type& given) {
  if (stands_in(given) && (!stands_in(held) || !is_nested(given.kind) || is_nested(held.kind))) return held;
  if (stands_in(held)) return given;
  const std::optional<ScalarType> scalar = common_scalar(held.scalar(), given.scalar());
  if (!scalar) return std::nullopt;
  if (!is_nested(scalar->kind)) return Type::of(*scalar);
  Type common = held;
  for (size_t index = 0; index < given.fields.size(); ++index) {
    const Field* known = counterpart(held, given, index);
    if (known == nullptr) {
      common.fields.push_back(given.fields[index]);
    } else if (std::optional<Type> type = common_type(known->type, given.fields[index].type)) {
      common.fields[known - held.fields.data()].type = std::move(*type);
    } else {
      return std::nullopt;
    }
  }
  return common;
}

bool reads_as(const Type& stored, const Type& wanted) {
  if (stored.scalar() != wanted.scalar()) return false;
  for (size_t index = 0; index < stored.fields.size(); ++index) {
    const Field* field = counterpart(wanted, stored, index);
    if (field == nullptr || !reads_as(stored.fields[index].type, field->type)) return false;
  }
  return true;
}

bool has_same_layout(const Type& left, const Type& right) {
  return left.scalar() == right.scalar() &&
         std::ranges::equal(left.fields, right.fields, [](const Field& one, const Field& other) {
           return one.name == other.name && has_same_layout(one.type, other.type);
         });
}

Column widened(Column column, const Type& from, const Type& to) {
  if (from.kind == Kind::null || (from.untyped && from.kind != to.kind)) return nulls_of(to, column.length);
  if (!is_nested(to.kind)) {
    return from.kind == to.kind && from.scale == to.scale ? std::move(column) : widened_scalars(column, from, to);
  }
  const size_t entries = to.kind == Kind::structure ? column.length : column.offset(column.length);
  std::vector<Column> children;
  for (size_t index = 0; index < to.fields.size(); ++index) {
    const Type& type = to.fields[index].type;
    const Field* own = from.untyped ? nullptr : counterpart(from, to, index);
    children.push_back(own == nullptr ? nulls_of(type, entries)
                                      : widened(std::move(column.children[own - from.fields.data()]), own->type, type));
  }
  column.children = std::move(children);
  return column;
}

}  // namespace freshet
