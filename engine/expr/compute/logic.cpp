// Conditions, comparisons and casts by name.

#include <algorithm>
#include <cmath>
#include <ranges>

#include "engine/base/text.h"
#include "engine/expr/compute/functions.h"
#include "engine/schema/type_text.h"

namespace freshet::compute {
namespace {

using Order = std::weak_ordering;

Term truth(bool value) { return constant({Kind::boolean}, {.integer = value ? 1 : 0}); }
Term negated(const Term& condition) { return kernel("invert", of(Kind::boolean), {condition}); }
Term is_null(const Term& value) { return kernel("is_null", of(Kind::boolean), {value}); }
Term all_of(const Terms& conditions) { return lazily(Lazy::all, of(Kind::boolean), conditions); }
Term any_of(const Terms& conditions) { return lazily(Lazy::any, of(Kind::boolean), conditions); }
Term is_true(const Term& condition) { return lazily(Lazy::first_value, of(Kind::boolean), {condition, truth(false)}); }

Terms comparable(const Terms& values) {
  Terms same = unified(values);
  const Type& type = same.front()->type;
  if (is_nested(type.kind))
    fail(Exit::usage, "values of type {} cannot be compared; compare their parts", excerpt(type_text(type)));
  if (type.kind != Kind::null) return same;
  for (Term& value : same) value = cast(value, Kind::int32);
  return same;
}

struct Comparison {
  std::string_view symbol;
  const char* kernel;
  bool if_less;
  bool if_equal;
  bool if_greater;
};

constexpr auto kComparisons = std::to_array<Comparison>({{"=", "equal", false, true, false},
                                                         {"==", "equal", false, true, false},
                                                         {"!=", "not_equal", true, false, true},
                                                         {"<>", "not_equal", true, false, true},
                                                         {"<", "less", true, false, false},
                                                         {"<=", "less_equal", true, true, false},
                                                         {">", "greater", false, false, true},
                                                         {">=", "greater_equal", false, true, true}});

Term compared(std::string_view symbol, const Term& left, const Term& right) {
  const Comparison& how = *std::ranges::find(kComparisons, symbol, &Comparison::symbol);
  const Terms sides = comparable({left, right});
  const Kind kind = sides.front()->type.kind;
  // Arrow compares NaN as IEEE does, and orders no booleans.
  if (!is_real(kind) && kind != Kind::boolean) return kernel(how.kernel, of(Kind::boolean), sides);
  return by_rows(of(Kind::boolean), sides, [how](const Row& row) {
    const Order order = row[0].compare(row[1]);
    row.out.append_boolean(order < 0 ? how.if_less : order > 0 ? how.if_greater : how.if_equal);
  });
}

Term same(C call) { return any_of({is_true(equals(call[0], call[1])), all_of({is_null(call[0]), is_null(call[1])})}); }

Term among(C call) {
  const Terms values = comparable(call.arguments);
  Terms choices(values.begin() + 1, values.end());
  if (!is_real(values[0]->type.kind) && std::ranges::all_of(choices, &Node::is_constant))
    return is_in(values[0], choices);
  for (Term& choice : choices) choice = equals(values[0], choice);
  return any_of(choices);
}

/// Conditions and values in turn, and perhaps a last value.
Term cases(Terms arguments) {
  const auto is_value = [&](size_t index) { return index % 2 == 1 || index + 1 == arguments.size(); };
  Type type;
  for (size_t index = 0; index < arguments.size(); ++index) {
    if (is_value(index)) type = common_type(type, arguments[index]->type);
  }
  if (type.kind == Kind::null) return null_of(type, false);
  for (size_t index = 0; index < arguments.size(); ++index) {
    if (is_value(index)) arguments[index] = cast(arguments[index], type);
  }
  return lazily(Lazy::cases, type, arguments);
}

Term searched_case(C call) {
  Terms arguments = call.arguments;
  for (size_t index = 0; index + 1 < call.size(); index += 2) arguments[index] = call.as(index, Kind::boolean);
  return cases(std::move(arguments));
}

Term simple_case(C call) {
  Terms arguments(call.arguments.begin() + 1, call.arguments.end());
  for (size_t index = 0; index + 1 < arguments.size(); index += 2) arguments[index] = equals(call[0], arguments[index]);
  return cases(std::move(arguments));
}

Term first_value(C call) {
  const Terms values = unified(call.arguments);
  return values.front()->type.kind == Kind::null ? call.unknown()
                                                 : lazily(Lazy::first_value, values.front()->type, values);
}

Term extreme(C call) {
  if (std::ranges::all_of(call.arguments, [](const Term& value) { return value->type.kind == Kind::null; }))
    return call.unknown();
  const Terms values = comparable(call.arguments);
  const Order better = call.name == "greatest" ? Order::greater : Order::less;
  const auto pick = [better](const Row& row) {
    size_t best = 0;
    for (size_t index = 1; index < row.size(); ++index) {
      if (!row[index].is_null() && (row[best].is_null() || row[index].compare(row[best]) == better)) best = index;
    }
    row[best].append_to(row.out);
  };
  return by_rows(values.front()->type, values, pick, Nulls::seen);
}

Term is_nan(C call) { return is_true(kernel("is_nan", of(Kind::boolean), {call.as(0, Kind::float64)})); }

Term type_name(C call) {
  std::string name = fold_case(type_text(call[0]->type));
  std::erase(name, ' ');
  return constant(call.kind(0) == Kind::null ? "void" : name);
}

/// delta-rs writes its casts so.
Term arrow_cast(C call) {
  constexpr auto kNames = std::to_array<std::pair<std::string_view, Kind>>({{"Boolean", Kind::boolean},
                                                                            {"Int8", Kind::int8},
                                                                            {"Int16", Kind::int16},
                                                                            {"Int32", Kind::int32},
                                                                            {"Int64", Kind::int64},
                                                                            {"Float32", Kind::float32},
                                                                            {"Float64", Kind::float64},
                                                                            {"Date32", Kind::date},
                                                                            {"Timestamp", Kind::timestamp},
                                                                            {"Utf8", Kind::string},
                                                                            {"LargeUtf8", Kind::string},
                                                                            {"Binary", Kind::binary}});
  const std::string name = call.text(1);
  if (name.starts_with("Decimal") && name.contains('('))
    return cast(call[0], parse_type("DECIMAL" + name.substr(name.find('('))));
  for (const auto& [start, kind] : kNames) {
    if (name.starts_with(start)) return cast(call[0], kind);
  }
  fail(Exit::usage, "arrow_cast to {} is not supported", excerpt(name));
}

constexpr Function kLogicFunctions[] = {
    {"null", 0, 0, [](C) { return null_of({}, true); }},
    {"true,false", 0, 0, [](C call) { return truth(call.name == "true"); }},
    {"and", 2, kAnyNumber, [](C call) { return all_of(call.as({Kind::boolean})); }},
    {"or", 2, kAnyNumber, [](C call) { return any_of(call.as({Kind::boolean})); }},
    {"not", 1, 1, [](C call) { return negated(call.as(0, Kind::boolean)); }},
    {"=,==,!=,<>,<,<=,>,>=", 2, 2, [](C call) { return compared(call.name, call[0], call[1]); }},
    {"<=>,equal_null", 2, 2, same},
    {"is distinct from", 2, 2, [](C call) { return negated(same(call)); }},
    {"is null,is unknown,isnull", 1, 1, [](C call) { return is_null(call[0]); }},
    {"isnotnull", 1, 1, [](C call) { return negated(is_null(call[0])); }},
    {"is true", 1, 1, [](C call) { return is_true(call.as(0, Kind::boolean)); }},
    {"is false", 1, 1, [](C call) { return is_true(negated(call.as(0, Kind::boolean))); }},
    {"between", 3, 3,
     [](C call) { return all_of({compared(">=", call[0], call[1]), compared("<=", call[0], call[2])}); }},
    {"in", 2, kAnyNumber, among},
    {"case", 2, kAnyNumber, searched_case},
    {"case of", 3, kAnyNumber, simple_case},
    {"if,iff", 3, 3, searched_case},
    {"coalesce", 1, kAnyNumber, first_value},
    {"nvl,ifnull", 2, 2, first_value},
    {"nvl2", 3, 3, [](C call) { return cases({is_null(call[0]), call[2], call[1]}); }},
    {"nullif", 2, 2, [](C call) { return cases({equals(call[0], call[1]), null_of({}, true), call[0]}); }},
    {"greatest,least", 2, kAnyNumber, extreme},
    {"isnan", 1, 1, is_nan},
    {"nanvl", 2, 2, [](C call) { return cases({is_nan(call), call.as(1, Kind::float64), call.as(0, Kind::float64)}); }},
    {"boolean,tinyint,smallint,int,bigint,float,double,decimal,date,timestamp,string,binary", 1, 1,
     [](C call) { return cast(call[0], parse_type(call.name)); }},
    {"arrow_cast", 2, 2, arrow_cast},
    {"typeof", 1, 1, type_name},
};

}  // namespace

Term equals(const Term& left, const Term& right) { return compared("=", left, right); }

std::span<const Function> logic_functions() { return kLogicFunctions; }

}  // namespace freshet::compute
