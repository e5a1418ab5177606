#pragma once

#include <deque>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "engine/expr/evaluator.h"

namespace freshet {

/// An expression, with the flag that gave it.
struct Clause {
  std::string_view flag;
  Expression expression;
  /// Whether it must be a number, which text is then read as.
  bool is_number = false;
};

/// A clause over chunks of one type. A column, or a field in one, is used where it lies and loads no Arrow. Immutable.
class Operand {
 public:
  /// Throws a PlacedError that names the flag.
  Operand(const Clause& clause, const Type& input, const Binding& binding);

  std::string_view flag() const { return flag_; }
  const Type& type() const { return type_; }
  /// Whether it is just a column, or a field in one.
  bool is_column() const { return evaluator_ == nullptr; }
  /// The types of the columns on which its meaning depends.
  const std::vector<Type>& reads() const { return reads_; }

  /// Adds to `computed` if the result is not part of `chunk`.
  const Column& evaluate(const Column& chunk, std::deque<Evaluation>& computed) const;

 private:
  const Type* follow(const Expression& expression, const Type& input);
  void bind(const Expression& expression, const Type& input, const Binding& binding);

  std::string_view flag_;
  Type type_;
  std::vector<size_t> path_;
  std::unique_ptr<Evaluator> evaluator_;
  std::vector<Type> reads_;
  /// Follows the reason of each fault.
  std::string advice_;
};

}  // namespace freshet
