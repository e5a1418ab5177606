#include <cmath>

#include "engine/expr/compute/decimals.h"
#include "engine/expr/compute/functions.h"
#include "engine/expr/compute/spellings.h"
#include "engine/schema/type_text.h"
#include "engine/values/print.h"

namespace freshet::compute {
namespace {

constexpr const char* kByZero = "it divides by zero";

std::string overflow(const Type& type) { return formatted("the result overflows {}", type_text(type)); }

void put_or_overflow(const Row& row, ScalarType type, std::optional<Int128> value) {
  value&& fits_digits(*value, type.precision) ? row.out.append(*value) : row.fault(overflow(Type::of(type)));
}

/// Text takes its type from the other operand. Decimals keep their own types, and a null one makes them both null.
Terms operands(C call) {
  Terms sides = call.arguments;
  for (size_t side = 0; side < 2; ++side) {
    const bool is_whole = call.kind(side) == Kind::string && is_integer(call.kind(1 - side));
    sides[side] = is_whole ? cast(call[side], Kind::int64) : call.number(side);
  }
  const Type common = common_type(sides[0]->type, sides[1]->type);
  for (Term& side : sides) {
    const bool keeps_digits = common.kind == Kind::decimal && side->type.kind != Kind::null;
    side = cast(side, keeps_digits ? Type::of(decimal_type_of(side)) : common);
  }
  return sides;
}

Term on_decimals(char symbol, const Terms& sides, ScalarType result, Rounding rounding = Rounding::half_up) {
  const int left_scale = sides[0]->type.scale;
  const int right_scale = sides[1]->type.scale;
  return by_rows(Type::of(result), sides, [=](const Row& row) {
    if ((symbol == '/' || symbol == '%') && row[1].decimal() == 0) return row.fault(kByZero);
    put_or_overflow(
        row, result,
        decimal_arithmetic(symbol, {row[0].decimal(), left_scale}, {row[1].decimal(), right_scale}, result, rounding));
  });
}

Term remainder(const Terms& sides) {
  return by_rows(sides[0]->type, sides, [](const Row& row) {
    if (is_real(row.out.kind) ? row[1].real() == 0 : row[1].integer() == 0) return row.fault(kByZero);
    if (is_real(row.out.kind)) return row.out.append_scalar({.real = std::fmod(row[0].real(), row[1].real())});
    row.out.append_scalar({.integer = row[1].integer() == -1 ? 0 : row[0].integer() % row[1].integer()});
  });
}

Term arithmetic(char symbol, C call) {
  if (call.kind(0) == Kind::null || call.kind(1) == Kind::null) return call.unknown();
  if (symbol == '+' || symbol == '-') {
    if (call.kind(0) == Kind::date && is_integer(call.kind(1))) return moved_by_days(call[0], call[1], symbol == '-');
    if (call.kind(1) == Kind::date && is_integer(call.kind(0)) && symbol == '+')
      return moved_by_days(call[1], call[0], false);
  }
  const Terms sides = operands(call);
  const Type& type = sides[0]->type;
  if (type.kind == Kind::decimal)
    return on_decimals(symbol, sides, decimal_result(symbol, type.scalar(), sides[1]->type.scalar()));
  if (symbol == '%') return remainder(sides);
  if (symbol != '/') {
    return kernel(symbol == '+'   ? "add_checked"
                  : symbol == '-' ? "subtract_checked"
                                  : "multiply_checked",
                  type, sides, overflow(type));
  }
  // Zeros are common behind a guard, and the kernel would have to be asked for each of them alone.
  return by_rows(of(Kind::float64), {cast(sides[0], Kind::float64), cast(sides[1], Kind::float64)}, [](const Row& row) {
    row[1].real() == 0 ? row.fault(kByZero) : row.out.append(row[0].real() / row[1].real());
  });
}

Term arithmetic(char symbol, C call, Terms arguments) {
  return arithmetic(symbol, {call.name, std::move(arguments), call.written, call.binding});
}

Term arithmetic_or_null(C call) {
  const char symbol = call.name == "try_add"        ? '+'
                      : call.name == "try_subtract" ? '-'
                      : call.name == "try_multiply" ? '*'
                      : call.name == "try_divide"   ? '/'
                                                    : '%';
  Terms sides = call.arguments;
  if (is_number(call.kind(0)) && is_number(call.kind(1))) sides = operands(call);
  return forgiving(sides, [&](const Terms& values) { return arithmetic(symbol, call, values); });
}

Term whole_quotient(C call) {
  if (call.kind(0) == Kind::null || call.kind(1) == Kind::null) return null_of(of(Kind::int64), false);
  const Terms sides = operands(call);
  const Kind kind = sides[0]->type.kind;
  if (is_real(kind)) call.refuse(is_real(call.kind(0)) ? 0 : 1, "an integer or a decimal");
  if (kind == Kind::decimal)
    return cast(on_decimals('/', sides, decimal_type(kDecimalDigits, 0), Rounding::down), Kind::int64);
  return by_rows(of(Kind::int64), sides, [](const Row& row) {
    row[1].integer() == 0 ? row.fault(kByZero) : put_integer(row, Int128{row[0].integer()} / row[1].integer());
  });
}

Term positive_remainder(C call) {
  Term rest = arithmetic('%', call);
  if (rest->type.kind == Kind::null) return rest;
  const Term moved = cast(arithmetic('%', call, {arithmetic('+', call, {rest, call[1]}), call[1]}), rest->type);
  const Term zero = cast(constant({Kind::int8}, {.integer = 0}), rest->type);
  return lazily(Lazy::cases, rest->type, {kernel("less", of(Kind::boolean), {rest, zero}), moved, rest});
}

Term same_type(const char* name, C call) {
  Term number = call.number(0);
  return number->type.kind == Kind::null ? number : kernel(name, number->type, {number}, overflow(number->type));
}

Term bitwise(C call) {
  if (call.kind(0) == Kind::null || call.kind(1) == Kind::null) return call.unknown();
  const Terms sides = operands(call);
  if (!is_integer(sides[0]->type.kind)) call.refuse(is_integer(call.kind(0)) ? 1 : 0, "an integer");
  return kernel(call.name == "&"   ? "bit_wise_and"
                : call.name == "|" ? "bit_wise_or"
                                   : "bit_wise_xor",
                sides[0]->type, sides);
}

Term on_doubles(const char* name, C call) { return kernel(name, of(Kind::float64), call.as({Kind::float64})); }

/// Null where there is none, as in Spark.
Term logarithm(C call) {
  double (*const log)(double) = call.name == "log10" ? ::log10 : call.name == "log2" ? ::log2 : ::log;
  return by_rows(of(Kind::float64), call.as({Kind::float64}), [log](const Row& row) {
    const double value = row[row.size() - 1].real();
    if (value <= 0 || row[0].real() <= 0) return;
    row.out.append(row.size() == 1 ? log(value) : log(value) / log(row[0].real()));
  });
}

Term to_whole(C call) {
  Term number = call.number(0);
  const Type& type = number->type;
  const bool goes_down = call.name == "floor";
  if (is_real(type.kind)) return cast(kernel(goes_down ? "floor" : "ceil", type, {number}), Kind::int64);
  if (type.kind != Kind::decimal) return type.kind == Kind::null ? number : cast(number, Kind::int64);
  if (type.scale == 0) return number;
  return by_rows(Type::of(decimal_type(type.precision - type.scale + 1, 0)), {number},
                 [goes_down, scale = type.scale](const Row& row) {
                   row.out.append(*rescaled(row[0].decimal(), -scale, goes_down ? Rounding::floor : Rounding::ceiling));
                 });
}

/// Half up by the shortest spelling, as in Spark, where 1.005 rounds to 1.01.
double rounded(double value, int places) {
  if (!std::isfinite(value)) return value;
  // Away from a half, the product's own error cannot matter.
  if (places >= 0 && places <= 15) {
    const auto unit = static_cast<double>(static_cast<int64_t>(power_of_ten(places)));
    const double product = value * unit;
    const double nearest = std::nearbyint(product);
    if (std::abs(product) < 1e12 && std::abs(product - nearest) < 0.499) return nearest / unit + 0.0;
  }
  std::string text;
  append_scalar(text, {Kind::float64}, {.real = value});
  const std::optional<Int128> unscaled = read_decimal(text, places);
  if (!unscaled) return value;
  text.clear();
  append_scalar(text, {Kind::decimal, kDecimalDigits}, {.decimal = *unscaled});
  return *read_real<double>(formatted("{}e{}", text, -places));
}

Term round(C call) {
  Term number = call.number(0);
  const ScalarType type = number->type.scalar();
  const auto places = static_cast<int>(call.size() > 1 ? std::clamp<int64_t>(call.integer(1), -400, 400) : 0);
  if (is_real(type.kind)) {
    return by_rows(number->type, {number},
                   [places](const Row& row) { row.out.append_scalar({.real = rounded(row[0].real(), places)}); });
  }
  if (type.kind != Kind::decimal) {
    if (places >= 0 || type.kind == Kind::null) return number;
    return by_rows(number->type, {number}, [places](const Row& row) {
      put_integer(row, *rescaled(*rescaled(row[0].integer(), places), -places));
    });
  }
  const int kept = std::min<int>(places, type.scale);
  const int scale = std::max(kept, 0);
  const int whole_digits = std::max(type.precision - type.scale + 1, 1 - kept);
  const ScalarType result = decimal_type(std::min(whole_digits, kDecimalDigits - scale), scale);
  return by_rows(Type::of(result), {number}, [=](const Row& row) {
    put_or_overflow(row, result, rescaled(*rescaled(row[0].decimal(), kept - type.scale), scale - kept));
  });
}

constexpr Function kNumberFunctions[] = {
    {"+,-,*,/,%", 2, 2, [](C call) { return arithmetic(call.name.front(), call); }},
    {"mod", 2, 2, [](C call) { return arithmetic('%', call); }},
    {"try_add,try_subtract,try_multiply,try_divide,try_mod", 2, 2, arithmetic_or_null},
    {"div", 2, 2, whole_quotient},
    {"pmod", 2, 2, positive_remainder},
    {"&,|,^", 2, 2, bitwise},
    {"positive", 1, 1, [](C call) { return call.number(0); }},
    {"negative", 1, 1, [](C call) { return same_type("negate_checked", call); }},
    {"abs", 1, 1, [](C call) { return same_type("abs_checked", call); }},
    {"sign,signum", 1, 1, [](C call) { return on_doubles("sign", call); }},
    {"sqrt", 1, 1, [](C call) { return on_doubles("sqrt", call); }},
    {"exp", 1, 1, [](C call) { return on_doubles("exp", call); }},
    {"pow,power", 2, 2, [](C call) { return on_doubles("power", call); }},
    {"ln,log10,log2", 1, 1, logarithm},
    {"log", 1, 2, logarithm},
    {"floor,ceil,ceiling", 1, 1, to_whole},
    {"round", 1, 2, round},
};

}  // namespace

std::span<const Function> number_functions() { return kNumberFunctions; }

}  // namespace freshet::compute
