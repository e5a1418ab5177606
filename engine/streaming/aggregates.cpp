#include "engine/streaming/aggregates.h"

#include <algorithm>
#include <array>
#include <set>

#include "engine/base/ascii.h"
#include "engine/base/text.h"
#include "engine/schema/names.h"
#include "engine/streaming/definition.h"

namespace freshet {
namespace {

using Form = Expression::Form;
using Function = Aggregate::Function;

constexpr auto kFunctions = std::to_array<std::pair<std::string_view, Function>>({
    {"count", Function::count},
    {"sum", Function::sum},
    {"avg", Function::avg},
    {"mean", Function::avg},
    {"min", Function::min},
    {"max", Function::max},
    {"first", Function::first},
    {"first_value", Function::first},
    {"last", Function::last},
    {"last_value", Function::last},
});

/// The grammar has no star among arguments, and `count(1)` means the same.
void replace_stars(std::string& text) {
  char quote = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    if (quote != 0) {
      if (text[at] == quote) quote = 0;
      if (text[at] == '\\' && quote != '`') ++at;
    } else if (std::string_view("'\"`").contains(text[at])) {
      quote = text[at];
    } else if (text[at] == '*' && trim(std::string_view(text).substr(at + 1)).starts_with(')')) {
      const std::string_view before = trim(std::string_view(text).substr(0, at));
      if (before.ends_with('(') && fold_case(trim(before.substr(0, before.size() - 1))).ends_with("count"))
        text[at] = '1';
    }
  }
}

/// "avg_price" for "avg(price)".
std::string plain_name(std::string_view source) {
  std::string name;
  for (const char c : source) {
    const bool is_kept = static_cast<unsigned char>(c) >= 0x80 || is_alphanumeric(c);
    if (is_kept || (!name.empty() && name.back() != '_')) name += is_kept ? c : '_';
  }
  if (name.ends_with('_')) name.pop_back();
  return fold_case(name) == "count_1" ? "count" : name;
}

class AggregatePlanner {
 public:
  AggregatePlan plan(const WindowSettings& windows) && {
    add_column(std::string(kWindowStart));
    add_column(std::string(kWindowEnd));
    for (const SelectItem& item : windows.by) {
      if (item.is_star()) fail(Exit::usage, "--by takes columns and expressions, and no star");
      plan_.values.push_back({"--by", *item.value});
      add_column(column_name(item.name));
    }
    plan_.keys = plan_.values.size();
    for (SelectItem item : windows.aggregates) {
      if (item.is_star() || !take_calls(*item.value)) {
        fail(Exit::usage, "--agg: {} calls none of count, sum, min, max, avg, first and last",
             item.is_star() ? "*" : excerpt(spelled(*item.value)));
      }
      add_item(std::move(item));
    }
    for (Aggregate& aggregate : plan_.aggregates) prefer_number(aggregate);
    return std::move(plan_);
  }

 private:
  void add_column(const std::string& name) {
    plan_.columns.push_back(name);
    add_item({Expression{Form::column, name}, name});
  }

  void add_item(SelectItem item) {
    if (!names_.insert(column_key(item.name)).second) {
      fail(Exit::usage, "the result would have two columns named {}; rename one with AS", printable(item.name));
    }
    plan_.select.push_back(std::move(item));
  }

  /// What is summed is a number to all functions, also where a stray "N/A" has made its column text.
  void prefer_number(Aggregate& aggregate) const {
    if (!aggregate.value) return;
    const size_t number = index_of(plan_.values[*aggregate.value].expression, true);
    if (number < plan_.values.size()) aggregate.value = number;
  }

  /// Among the plan's values, or else their count.
  size_t index_of(const Expression& value, bool is_number) const {
    const auto is_it = [&](const Clause& other) {
      return other.is_number == is_number && spelled(other.expression) == spelled(value);
    };
    return std::ranges::find_if(plan_.values, is_it) - plan_.values.begin();
  }

  /// Replaces each call of an aggregate by its column. Returns whether there was one.
  bool take_calls(Expression& expression) {
    const auto known = std::ranges::find(kFunctions, expression.text, &decltype(kFunctions)::value_type::first);
    if (expression.form != Form::call || known == kFunctions.end()) {
      bool has_call = false;
      for (Expression& argument : expression.arguments) has_call |= take_calls(argument);
      return has_call;
    }
    Aggregate aggregate = aggregate_of(known->second, expression);
    const size_t index =
        std::ranges::find(plan_.aggregates, aggregate.text, &Aggregate::text) - plan_.aggregates.begin();
    // Columns match in any letter case, and two calls may differ in nothing else.
    expression = {Form::column, formatted("{} #{}", aggregate.text, index + 1)};
    if (index == plan_.aggregates.size()) {
      plan_.columns.push_back(expression.text);
      plan_.aggregates.push_back(std::move(aggregate));
    }
    return true;
  }

  Aggregate aggregate_of(Function function, const Expression& call) {
    Aggregate aggregate{.function = function, .text = spelled(call)};
    const std::vector<Expression>& arguments = call.arguments;
    const bool picks = function == Function::first || function == Function::last;
    const bool has_flag = picks && arguments.size() == 2 && arguments[1].form == Form::call &&
                          (arguments[1].text == "true" || arguments[1].text == "false");
    if (arguments.size() != 1 && !has_flag) {
      fail(Exit::usage, "--agg: {} takes one value{}", call.text, picks ? ", and then `true` to skip nulls" : "");
    }
    aggregate.skips_nulls = has_flag && arguments[1].text == "true";
    if (function == Function::count && arguments[0].form == Form::number) return aggregate;

    const Clause value{"--agg", arguments[0], function == Function::sum || function == Function::avg};
    aggregate.value = index_of(value.expression, value.is_number);
    if (aggregate.value == plan_.values.size()) plan_.values.push_back(value);
    return aggregate;
  }

  AggregatePlan plan_;
  std::set<std::string> names_;
};

}  // namespace

std::vector<SelectItem> parse_named_items(std::string text) {
  replace_stars(text);
  std::vector<SelectItem> items = parse_select_list(text);
  for (SelectItem& item : items) {
    if (item.name.contains('(')) item.name = plain_name(item.name);
  }
  return items;
}

AggregatePlan plan_aggregates(const WindowSettings& windows) { return AggregatePlanner().plan(windows); }

}  // namespace freshet
