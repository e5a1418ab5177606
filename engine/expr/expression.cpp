#include "engine/expr/expression.h"

#include <ranges>

#include "engine/base/text.h"
#include "engine/expr/expression_grammar.h"
#include "engine/schema/names.h"
#include "engine/schema/type_text.h"

namespace freshet {
namespace {

using Form = Expression::Form;

constexpr size_t kMostDepth = 1000;

Expression made(Form form, std::string text, const Syntax& token) {
  return {.form = form, .text = std::move(text), .offset = token.offset, .size = token.source.size()};
}

Expression& add(Expression& parent, Expression argument) {
  parent.depth = std::max(parent.depth, argument.depth + 1);
  if (parent.depth > kMostDepth) fail_at(parent.offset, "more than {} operators are chained here", kMostDepth);
  parent.arguments.push_back(std::move(argument));
  return parent;
}

Expression around(Expression parent, Expression argument) { return std::move(add(parent, std::move(argument))); }

Expression with(Expression parent, std::span<const Syntax> arguments) {
  for (const Syntax& argument : arguments) add(parent, expression_of(argument));
  return parent;
}

Expression call(std::string_view name, const Syntax& token) { return made(Form::call, fold_case(name), token); }

Expression cast(std::string_view name, const Syntax& token, Expression value, const Syntax& type) {
  Expression result = around(made(Form::cast, fold_case(name), token), std::move(value));
  result.type = type_of(type);
  return result;
}

Expression with_suffix(Expression value, const Syntax& suffix) {
  const Syntax& part = suffix.children.front();
  if (suffix.tag == "::") return cast("cast", suffix, std::move(value), part);
  if (suffix.tag == ".") return around(made(Form::field, part.text, part), std::move(value));
  return with(around(call("[]", suffix), std::move(value)), suffix.children);
}

Expression with_test(Expression value, const Syntax& test) {
  const bool is_negated = test.children.front().tag == "NOT";
  const std::span parts = std::span(test.children).subspan(is_negated ? 1 : 0);
  const std::string_view word = parts.front().tag;
  const bool follows_is =
      word == "NULL" || word == "TRUE" || word == "FALSE" || word == "UNKNOWN" || word.contains(' ');
  Expression result = call(follows_is ? formatted("is {}", word) : std::string(word), parts.front());
  result = with(around(std::move(result), std::move(value)), parts.subspan(1));
  return is_negated ? around(call("not", test), std::move(result)) : result;
}

Expression prefixed(const Syntax& sign, const Syntax& operand) {
  // Otherwise the least number of a type could not be written.
  if (sign.tag == "-" && operand.tag == "number") return made(Form::number, "-" + operand.text, sign);
  return around(call(sign.tag == "-"   ? "negative"
                     : sign.tag == "+" ? "positive"
                                       : "not",
                     sign),
                expression_of(operand));
}

/// Its arguments are pairs of an amount and a unit, all strings.
Expression interval(const Syntax& syntax) {
  Expression result = call("interval", syntax);
  for (const Syntax& amount : syntax.children) {
    const std::span parts = std::span(amount.children).last(2);
    add(result, made(Form::string, (amount.find("-") != nullptr ? "-" : "") + parts[0].text, amount));
    add(result, made(Form::string, fold_case(parts[1].tag), parts[1]));
  }
  return result;
}

Expression folded(const Syntax& chain) {
  Expression result = expression_of(chain.children.front());
  for (size_t index = 1; index < chain.children.size(); ++index) {
    const Syntax& link = chain.children[index];
    if (chain.tag == "infix") {
      result = with(around(call(link.tag, link), std::move(result)), std::span(chain.children).subspan(++index, 1));
    } else {
      result = chain.tag == "postfix" ? with_suffix(std::move(result), link) : with_test(std::move(result), link);
    }
  }
  return result;
}

}  // namespace

Expression parse_expression(std::string_view text) {
  return expression_of(Scanner::parse(text, grammar::expression).front());
}

Expression expression_of(const Syntax& syntax) {
  const std::string_view tag = syntax.tag;
  const std::span parts(syntax.children);
  if (tag == "name") return made(Form::column, syntax.text, syntax);
  if (tag == "string") return made(Form::string, syntax.text, syntax);
  if (tag == "number") return made(Form::number, syntax.text, syntax);
  if (tag == "infix" || tag == "postfix" || tag == "tested") return folded(syntax);
  if (tag == "prefix") return prefixed(parts[0], parts[1]);
  if (tag == "cast") return cast(parts[0].tag, parts[0], expression_of(parts[1]), parts[2]);
  if (tag == "typed") return cast("cast", syntax, expression_of(parts[1]), parts[0]);
  if (tag == "interval") return interval(syntax);
  if (tag == "call") return with(call(parts[0].text, parts[0]), parts[1].children);
  if (tag == "extract") {
    return with(around(call("date_part", syntax), made(Form::string, parts[0].text, parts[0])), parts.subspan(1));
  }
  if (tag == "case" && parts[0].tag == "subject") {
    return with(with(call("case of", syntax), parts[0].children), parts.subspan(1));
  }
  return with(call(tag, syntax), parts);
}

Type type_of(const Syntax& syntax) {
  // Other engines write a cast to text this way.
  if (equals_ignoring_case(syntax.source, "VARCHAR")) return Type::of(Kind::string);
  return placing(syntax.offset, InnerPlace::dropped, [&] { return parse_type(syntax.source); });
}

const Field* field_named(const Type& type, std::string_view name) {
  if (type.kind != Kind::structure) return nullptr;
  const Field* field = type.find(name);
  return field != nullptr ? field : type.find(column_name(name));
}

void for_each_column(const Expression& expression,
                     const std::function<void(const Expression& column, const Expression* user)>& visit) {
  if (expression.form == Form::column) return visit(expression, nullptr);
  for (const Expression& argument : expression.arguments) {
    argument.form == Form::column ? visit(argument, &expression) : for_each_column(argument, visit);
  }
}

std::vector<const Field*> fields_read(const Expression& expression, const Type& type) {
  std::vector<const Field*> fields;
  for_each_column(expression, [&](const Expression& column, const Expression*) {
    const Field* field = field_named(type, column.text);
    if (field != nullptr && !std::ranges::contains(fields, field)) fields.push_back(field);
  });
  return fields;
}

}  // namespace freshet
