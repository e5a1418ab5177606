#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <fstream>
#include <optional>
#include <random>

#include "engine/columns/json_text.h"
#include "engine/expr/evaluator.h"
#include "engine/expr/stored_condition.h"
#include "engine/schema/type_text.h"

namespace freshet {
namespace {

using Value = std::optional<int64_t>;

/// Each row's value as JSON, or "fault".
std::vector<std::string> results(const std::string& text, const Type& type, const Column& chunk,
                                 const Binding& binding = {}) {
  const auto evaluator = bind_expression(parse_expression(text), type, binding);
  const Evaluation evaluation = evaluator->evaluate(chunk);
  std::vector<std::string> rows(chunk.length);
  for (size_t row = 0; row < rows.size(); ++row)
    append_json(rows[row], evaluator->type(), evaluation.values, row, JsonStyle::display);
  for (const RowFault& fault : evaluation.faults) rows[fault.row] = "fault";
  return rows;
}

std::string value_of(const std::string& text, const Binding& binding = {}) {
  Column row(Type::structure({}));
  row.append_structure();
  return results(text, Type::structure({}), row, binding).front();
}

std::string repeated(std::string_view text, size_t times) {
  std::string all;
  while (times-- > 0) all += text;
  return all;
}

TEST(Expressions, MeanWhatTheyDoInSpark) {
  std::ifstream answers(SPARK_ANSWERS);
  size_t count = 0;
  for (std::string line; std::getline(answers, line);) {
    if (line.starts_with('#')) continue;
    const std::string text = line.substr(0, line.find('\t'));
    std::string answer;
    try {
      const std::string type = value_of("typeof(" + text + ")");
      const std::string value = value_of("CAST(" + text + " AS STRING)");
      answer = type.substr(1, type.size() - 2) + '\t' + (value == "null" ? "NULL" : value);
    } catch (const PlacedError&) {
      answer = "error";
    }
    EXPECT_EQ(formatted("{}\t{}", text, answer), line);
    ++count;
  }
  EXPECT_GT(count, 200);
}

class Rows : public testing::Test {
 protected:
  Rows() {
    constexpr std::array<Value, 8> kValues = {std::nullopt, 0, 1, -1, 2, 7, INT64_MAX, INT64_MIN};
    std::mt19937 dice(1);
    for (size_t row = 0; row < 300; ++row) {
      rows.push_back({kValues[dice() % kValues.size()], kValues[dice() % kValues.size()]});
      for (size_t side = 0; side < 2; ++side) {
        rows.back()[side] ? chunk.children[side].append(*rows.back()[side]) : chunk.children[side].append_nulls(1);
      }
      chunk.append_structure();
    }
    chunk.seal();
  }

  void expect(const std::string& text, const std::function<std::string(Value, Value)>& model) {
    std::vector<std::string> expected;
    expected.reserve(rows.size());
    for (const auto& [a, b] : rows) expected.push_back(model(a, b));
    EXPECT_EQ(results(text, type, chunk), expected) << text;
  }

  static std::string sum(Value a, Value b) {
    int64_t total = 0;
    return !a || !b ? "null" : __builtin_add_overflow(*a, *b, &total) ? "fault" : std::to_string(total);
  }

  const Type type = parse_schema("a BIGINT, B BIGINT");
  Column chunk{type};
  std::vector<std::array<Value, 2>> rows;
};

TEST_F(Rows, AFaultSpoilsOnlyItsRow) {
  expect("a + b", sum);
  expect("array(named_struct('x', a + b))[0].x", sum);
  expect("CAST(CAST(a AS DECIMAL(20,0)) + b AS BIGINT)", sum);
  expect("try_add(a, b)", [](Value a, Value b) { return sum(a, b) == "fault" ? "null" : sum(a, b); });
  expect("try_cast(a + b AS BIGINT)", sum);
}

TEST_F(Rows, ABranchThatIsNotTakenHasNoFault) {
  expect("CASE WHEN a = 0 THEN 5 WHEN a < 0 THEN a + b END", [](Value a, Value b) {
    return a == 0 ? "5" : a && a < 0 ? sum(a, b) : "null";
  });
  expect("if(b = 1, 5, a + b)", [](Value a, Value b) { return b == 1 ? "5" : sum(a, b); });
  expect("coalesce(nullif(a, 7), a + b)",
         [](Value a, Value b) { return a && a != 7 ? std::to_string(*a) : sum(a, b); });
  expect("b <> 0 AND a % b = 0", [](Value a, Value b) {
    return b == 0 ? "false" : !a || !b ? "null" : b == -1 || *a % *b == 0 ? "true" : "false";
  });
  expect("a = 1 OR a % b > 9223372036854775807", [](Value a, Value b) {
    return a == 1 ? "true" : !a || !b ? "null" : b == 0 ? "fault" : "false";
  });
}

TEST_F(Rows, ConditionsHaveThreeValues) {
  expect("a IN (1, 2)", [](Value a, Value) { return !a ? "null" : a == 1 || a == 2 ? "true" : "false"; });
  expect("a <=> b", [](Value a, Value b) { return a == b ? "true" : "false"; });
  std::vector<uint32_t> expected;
  for (uint32_t row = 0; row < rows.size(); ++row) {
    if (rows[row][0] <= 0) expected.push_back(row);
  }
  EXPECT_EQ(bind_expression(parse_expression("a > 0"), type, {})->evaluate(chunk).rows_not_true(), expected);
}

TEST(Expressions, StoringLosesNoDigitAndNoTimeOfDay) {
  const auto stored = [](const std::string& text, const char* type) {
    return value_of(text, {.stored_as = parse_type(type)});
  };
  EXPECT_EQ(stored("2.0D", "INT"), "2");
  EXPECT_EQ(stored("named_struct('B', 1, 'a', '2')", "STRUCT<a: INT, b: STRING, c: DATE>"),
            R"({"a":2,"b":"1","c":null})");
  for (const char* text : {"2.50", "2.5D", "2.5F", "' 2.500 '", "'250e-2'", "'0.025E2'"})
    EXPECT_EQ(stored(text, "DECIMAL(3,1)"), "2.5") << text;
  EXPECT_EQ(stored("0.1F", "DECIMAL(3,1)"), "0.1");
  for (const char* text : {"2.55", "2.55D", "2.55F", "'2.55'", "'255e-2'", "'1e-9'"})
    EXPECT_THROW(stored(text, "DECIMAL(3,1)"), PlacedError) << text;
  EXPECT_EQ(stored("'2024-01-01 00:00:00'", "DATE"), R"("2024-01-01")");
  EXPECT_THROW(stored("'2024-01-01 00:00:01'", "DATE"), PlacedError);
  EXPECT_THROW(stored("9007199254740993", "DOUBLE"), PlacedError);
  EXPECT_THROW(stored("1e300", "FLOAT"), PlacedError);
  EXPECT_THROW(stored("2.5", "INT"), PlacedError);
  EXPECT_THROW(stored("TIMESTAMP'2024-01-01 00:00:01'", "DATE"), PlacedError);
  EXPECT_THROW(stored("1", "TIMESTAMP"), PlacedError);
}

TEST(Expressions, AreStoredSoThatEveryEngineReadsThemAlike) {
  const Type schema = parse_schema("Kind STRING, s STRUCT<N: INT>, kind2 STRING");
  EXPECT_EQ(stored_condition(R"(kind = "it's" OR `S`.n > 0)", schema), "Kind = 'it''s' OR `s`.N > 0");
  EXPECT_EQ(stored_condition(R"(kind < now() + INTERVAL "1" DAY)", schema), R"(Kind < now() + INTERVAL "1" DAY)");
  const Expression read = parse_stored_condition(R"("Kind" = "kind2")", schema);
  EXPECT_EQ(read.arguments[0].form, Expression::Form::column);
  EXPECT_EQ(read.arguments[1].form, Expression::Form::string);
}

TEST(Expressions, PastTheLimitsAreRefused) {
  EXPECT_EQ(value_of(repeated("(", 90) + "1" + repeated(")", 90)), "1");
  EXPECT_EQ(value_of("1" + repeated(" + 1", 900)), "901");
  for (const std::string function : {"replace", "regexp_replace"})
    EXPECT_THROW(value_of(function + "(repeat('a', 1000000), 'a', repeat('b', 1000000))"), PlacedError);
  EXPECT_EQ(value_of("false" + repeated(" OR false", 3000)), "false");
  for (const std::string& text :
       {repeated("(", 100'000), repeated("CAST(f(", 100'000), repeated("NOT ", 100'000), "1" + repeated(" + 1", 2000),
        "1::" + repeated("ARRAY<", 100'000), repeated("nullif(", 40) + "uuid()" + repeated(", 'a')", 40)}) {
    EXPECT_THROW(value_of(text), PlacedError) << text.substr(0, 20);
  }
}

}  // namespace
}  // namespace freshet
