// Turns an expression into terms, from its leaves up.

#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>
#include <ranges>

#include "engine/base/text.h"
#include "engine/expr/compute/decimals.h"
#include "engine/expr/compute/functions.h"
#include "engine/expr/compute/spellings.h"
#include "engine/schema/type_text.h"

namespace freshet::compute {
namespace {

using Form = Expression::Form;

const Function* function_named(std::string_view name) {
  static const auto functions = [] {
    std::map<std::string_view, const Function*> all;
    for (const auto group : {logic_functions(), number_functions(), text_functions(), pattern_functions(),
                             time_functions(), nested_functions()}) {
      for (const Function& function : group) {
        for (const auto spelling : function.names | std::views::split(',')) all[std::string_view(spelling)] = &function;
      }
    }
    return all;
  }();
  const auto found = functions.find(name);
  return found == functions.end() ? nullptr : found->second;
}

Term decimal_literal(std::string_view digits) {
  const std::string_view mantissa = digits.substr(0, digits.find('e'));
  const int64_t exponent = mantissa == digits ? 0 : read_integer(digits.substr(mantissa.size() + 1)).value_or(0);
  const int64_t written = mantissa.contains('.') ? std::ssize(mantissa.substr(mantissa.find('.') + 1)) : 0;
  const auto scale = static_cast<int>(std::clamp<int64_t>(written - std::clamp<int64_t>(exponent, -99, 99), 0, 99));
  const std::optional<Int128> value = scale <= kDecimalDigits ? read_decimal(digits, scale) : std::nullopt;
  if (!value || !fits_digits(*value, kDecimalDigits))
    fail(Exit::usage, "a number may have 38 digits; end a longer one with D");
  int precision = std::max(scale, 1);
  while (!fits_digits(*value, precision)) ++precision;
  return constant(decimal_type(precision - scale, scale), {.decimal = *value});
}

Term number_literal(std::string_view written) {
  const std::string text = fold_case(written);
  const std::string_view digits = std::string_view(text).substr(0, text.find_first_of("bdlsyf"));
  const std::string_view suffix = std::string_view(text).substr(digits.size());
  if (suffix == "bd") return decimal_literal(digits);
  if (!suffix.empty() || digits.contains('e')) {
    const Kind kind = suffix == "l"   ? Kind::int64
                      : suffix == "s" ? Kind::int16
                      : suffix == "y" ? Kind::int8
                      : suffix == "f" ? Kind::float32
                                      : Kind::float64;
    return cast(constant(digits), kind);
  }
  const std::optional<int64_t> whole = read_integer(digits);
  if (!whole) return decimal_literal(digits);
  return constant({*whole == static_cast<int32_t>(*whole) ? Kind::int32 : Kind::int64}, {.integer = *whole});
}

bool is_interval(const Expression& expression) {
  return expression.form == Form::call && expression.text == "interval";
}

class Binder {
 public:
  Binder(const Type& input, const Binding& binding) : input_(input), binding_(binding) {}

  Term bind(const Expression& expression) const {
    return placing(expression.offset, InnerPlace::kept, [&] { return term_of(expression); });
  }

 private:
  Term term_of(const Expression& expression) const {
    switch (expression.form) {
      case Form::column:
        return column(expression);
      case Form::field:
        return member(bind(expression.arguments.front()), expression.text, binding_);
      case Form::string:
        return constant(expression.text);
      case Form::number:
        return number_literal(expression.text);
      case Form::cast:
        return converted(expression);
      case Form::call:
        return called(expression);
    }
    std::unreachable();
  }

  Term column(const Expression& name) const {
    if (const Field* field = field_named(input_, name.text)) {
      return input({static_cast<size_t>(field - input_.fields.data())}, field->type);
    }
    if (const std::string word = fold_case(name.text); word == "current_date" || word == "current_timestamp") {
      return called({.text = word, .offset = name.offset});
    }
    if (binding_.lacking_is_null) return null_of({}, false);
    fail(Exit::usage, "there is no column {}", excerpt(path_text({name.text})));
  }

  Term converted(const Expression& expression) const {
    const auto convert = [&](const Terms& values) { return cast(values.front(), expression.type); };
    const Terms values{bind(expression.arguments.front())};
    return expression.text == "try_cast" ? forgiving(values, convert) : convert(values);
  }

  Term called(const Expression& expression) const {
    const std::string& name = expression.text;
    const std::vector<Expression>& arguments = expression.arguments;
    if ((name == "+" || name == "-") && arguments.size() == 2) {
      if (is_interval(arguments[1])) return moved_by_interval(bind(arguments[0]), arguments[1], name == "-");
      if (is_interval(arguments[0]) && name == "+") return moved_by_interval(bind(arguments[1]), arguments[0], false);
    }
    if (is_interval(expression))
      fail(Exit::usage, "an interval can only be added to a date or time, or taken from one");
    if (name == "input_file_name" && arguments.empty()) {
      return member(column({Form::column, "_metadata"}), "file_path", binding_);
    }

    const Function* function = function_named(name);
    if (function == nullptr) fail(Exit::usage, "the function {} is not supported", excerpt(name));
    if (arguments.size() < function->least_arguments || arguments.size() > function->most_arguments) {
      const size_t least = function->least_arguments;
      const size_t most = function->most_arguments;
      fail(Exit::usage, "{} takes {}{} argument{}, not {}", name, least,
           most == least        ? ""
           : most == kAnyNumber ? " or more"
                                : formatted(" to {}", most),
           most == 1 ? "" : "s", arguments.size());
    }
    Call call{name, {}, expression, binding_};
    for (const Expression& argument : arguments) call.arguments.push_back(bind(argument));
    return function->make(call);
  }

  const Type& input_;
  const Binding& binding_;
};

class TermEvaluator final : public Evaluator {
 public:
  explicit TermEvaluator(Term term) : term_(std::move(term)) {}
  const Type& type() const override { return term_->type; }
  Evaluation evaluate(const Column& chunk) const override { return compute::evaluate(*term_, chunk); }

 private:
  Term term_;
};

}  // namespace

Term Call::as(size_t index, Kind wanted) const {
  const Kind given = kind(index);
  const bool converts = given == wanted || given == Kind::null || given == Kind::string ||
                        (wanted == Kind::string && !is_nested(given)) || (is_time(wanted) && is_time(given)) ||
                        (is_number(wanted) && is_number(given));
  if (!converts) refuse(index, type_text(of(wanted)));
  return cast(arguments[index], wanted);
}

Terms Call::as(std::initializer_list<Kind> wanted) const {
  Terms terms;
  for (size_t index = 0; index < size(); ++index)
    terms.push_back(as(index, wanted.begin()[std::min(index, wanted.size() - 1)]));
  return terms;
}

Term Call::number(size_t index) const {
  if (kind(index) == Kind::string) return cast(arguments[index], Kind::float64);
  if (!is_number(kind(index)) && kind(index) != Kind::null) refuse(index, "a number");
  return arguments[index];
}

std::string Call::text(size_t index) const {
  if (!arguments[index]->is_constant || kind(index) != Kind::string) refuse(index, "a constant string");
  return std::string(value_of(*arguments[index]).text(0));
}

int64_t Call::integer(size_t index) const {
  if (!arguments[index]->is_constant || !is_integer(kind(index))) refuse(index, "a constant integer");
  return value_of(*arguments[index]).scalar(0).integer;
}

Term Call::unknown() const { return null_of({}, std::ranges::all_of(arguments, &Node::is_constant)); }

void Call::refuse(size_t index, std::string_view wanted) const {
  fail_at(written.arguments[std::min(index, written.arguments.size() - 1)].offset, "{} needs {} here, and this is {}",
          name, wanted, excerpt(type_text(arguments[index]->type)));
}

}  // namespace freshet::compute

namespace freshet {

Evaluator* freshet_bind_expression(const Expression& expression, const Type& input, const Binding& binding) {
  using namespace compute;
  return new TermEvaluator(placing(expression.offset, InnerPlace::kept, [&] {
    Term term = Binder(input, binding).bind(expression);
    if (binding.stored_as) return cast(term, *binding.stored_as, Cast::stored);
    if (!binding.is_condition) return term;
    if (term->type.kind != Kind::boolean && term->type.kind != Kind::null && !term->type.untyped) {
      fail(Exit::usage, "a condition must be a BOOLEAN, and this is {}", excerpt(type_text(term->type)));
    }
    return cast(term, Kind::boolean);
  }));
}

}  // namespace freshet
