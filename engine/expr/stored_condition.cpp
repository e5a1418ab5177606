#include "engine/expr/stored_condition.h"

#include <map>

#include "engine/expr/expression_grammar.h"
#include "engine/schema/type_text.h"

namespace freshet {
namespace {

using Form = Expression::Form;

/// delta-rs quotes a name only if it has other characters than these.
bool needs_quotes(std::string_view name) {
  return name.find_first_not_of("abcdefghijklmnopqrstuvwxyz_0123456789") != std::string_view::npos ||
         name.find_first_of("0123456789") == 0;
}

void find_quoted_columns(Expression& expression, std::string_view text, const Type& schema) {
  if (expression.form == Form::string && text[expression.offset] == '"' && needs_quotes(expression.text) &&
      std::ranges::contains(schema.fields, expression.text, &Field::name)) {
    expression.form = Form::column;
  }
  for (Expression& argument : expression.arguments) find_quoted_columns(argument, text, schema);
}

std::string single_quoted(std::string_view value) {
  std::string text = "'";
  for (const char c : value) text.append(c == '\'' || c == '\\' ? 2 : 1, c);
  return text + "'";
}

/// By offset, the size of a token and what replaces it.
using Edits = std::map<size_t, std::pair<size_t, std::string>>;

/// Returns the field that the expression names, if it names one.
const Field* respell(const Expression& expression, std::string_view text, const Type& schema, Edits& edits) {
  // The strings in an interval stand for more than their own tokens.
  if (expression.form == Form::call && expression.text == "interval") return nullptr;
  const Field* parent = nullptr;
  for (const Expression& argument : expression.arguments) parent = respell(argument, text, schema, edits);
  const char first = text[expression.offset];
  if (expression.form == Form::string &&
      (first == '"' || text.substr(expression.offset, expression.size).contains('\\'))) {
    edits[expression.offset] = {expression.size, single_quoted(expression.text)};
  }
  const Field* field = expression.form == Form::column ? field_named(schema, expression.text)
                       : expression.form == Form::field && parent != nullptr
                           ? field_named(parent->type, expression.text)
                           : nullptr;
  if (field != nullptr && field->name != expression.text) {
    const std::string name = path_text({field->name});
    edits[expression.offset] = {expression.size, first == '`' && !name.starts_with('`') ? '`' + name + '`' : name};
  }
  return field;
}

}  // namespace

Expression parse_stored_condition(std::string_view text, const Type& schema) {
  // delta-rs writes a regular expression's backslashes singly, and Spark's users have no cause to write a stray one.
  Expression condition =
      expression_of(Scanner::parse(text, grammar::expression, Scanner::StrayBackslash::kept).front());
  find_quoted_columns(condition, text, schema);
  return condition;
}

std::string stored_condition(std::string_view text, const Type& schema) {
  Edits edits;
  respell(parse_expression(text), text, schema, edits);
  std::string result;
  size_t done = 0;
  for (const auto& [offset, edit] : edits) {
    result.append(text.substr(done, offset - done)).append(edit.second);
    done = offset + edit.first;
  }
  return result.append(text.substr(done));
}

}  // namespace freshet
