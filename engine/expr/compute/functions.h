#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/expr/compute/casts.h"

namespace freshet::compute {

/// One use of a function, with its arguments bound. The accessors convert as Spark does unasked, and throw where it
/// would not.
struct Call {
  std::string_view name;
  Terms arguments;
  const Expression& written;
  const Binding& binding;

  size_t size() const { return arguments.size(); }
  const Term& operator[](size_t index) const { return arguments[index]; }
  Kind kind(size_t index) const { return arguments[index]->type.kind; }

  Term as(size_t index, Kind wanted) const;
  /// All of them, as these kinds in turn.
  Terms as(std::initializer_list<Kind> wanted) const;
  /// Text becomes a double.
  Term number(size_t index) const;
  /// For an argument that must be a constant.
  std::string text(size_t index) const;
  int64_t integer(size_t index) const;

  /// The result where an argument of unknown type leaves its type unknown too.
  Term unknown() const;
  [[noreturn]] void refuse(size_t index, std::string_view wanted) const;
};

/// Keeps the rows of the tables of functions short.
using C = const Call&;

struct Function {
  /// With commas between them.
  std::string_view names;
  size_t least_arguments;
  size_t most_arguments;
  Term (*make)(const Call& call);
};

inline constexpr size_t kAnyNumber = SIZE_MAX;

std::span<const Function> logic_functions();
std::span<const Function> number_functions();
std::span<const Function> text_functions();
std::span<const Function> pattern_functions();
std::span<const Function> time_functions();
std::span<const Function> nested_functions();

inline Type of(Kind kind) { return Type::of(kind); }

/// `left = right`.
Term equals(const Term& left, const Term& right);
/// A field of a struct, or the value of a map's key, or that field of each struct in an array.
Term member(const Term& parent, const std::string& name, const Binding& binding);
Term concatenated_arrays(const Terms& arrays);
/// `time + interval` or `time - interval`, of which the second is as it was written.
Term moved_by_interval(const Term& time, const Expression& interval, bool goes_back);
/// `date + days`, `date - days`.
Term moved_by_days(const Term& date, const Term& days, bool goes_back);

/// Whether a function adds too many bytes to a value. If so the row gets a fault.
bool is_too_long(const Row& row, Int128 bytes);

}  // namespace freshet::compute
