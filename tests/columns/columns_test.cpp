#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>
#include <random>

#include "engine/columns/json_text.h"
#include "engine/columns/required.h"
#include "engine/columns/row_builder.h"
#include "engine/columns/slot_binder.h"
#include "engine/schema/type_text.h"

namespace freshet {
namespace {

using Texts = std::vector<std::string>;

Texts rows_of(const Type& type, Column& column) {
  column.seal();
  Texts rows(column.length);
  for (size_t row = 0; row < rows.size(); ++row) append_json(rows[row], type, column, row, JsonStyle::compact);
  return rows;
}

/// Gives the column a random row `row`, as a parser would, and returns its JSON.
std::string put_random(std::mt19937& random, const Type& type, Column& column, size_t row) {
  column.pad_to(row);
  const int number = static_cast<int>(random() % 100);
  std::string parts;
  const auto add = [&](const std::string& part) { parts += (parts.empty() ? "" : ",") + part; };
  switch (type.kind) {
    case Kind::boolean:
      column.append_boolean(number < 50);
      return number < 50 ? "true" : "false";
    case Kind::string:
      column.append_text(std::string(number % 4, 'x'));
      return '"' + std::string(number % 4, 'x') + '"';
    case Kind::structure:
      column.append_structure();
      for (size_t index = 0; index < type.fields.size(); ++index) {
        const Field& field = type.fields[index];
        if (random() % 3 != 0)
          add('"' + field.name + "\":" + put_random(random, field.type, column.children[index], row));
      }
      return "{" + parts + "}";
    case Kind::array:
    case Kind::map: {
      size_t entry = column.offset(row);
      for (const size_t end = entry + number % 4; entry < end; ++entry) {
        const std::string key =
            type.kind == Kind::map ? put_random(random, type.fields[0].type, column.children[0], entry) + ":" : "";
        add(key +
            (random() % 3 == 0 ? "null" : put_random(random, type.fields.back().type, column.children.back(), entry)));
      }
      column.end_entries(entry);
      return type.kind == Kind::map ? "{" + parts + "}" : "[" + parts + "]";
    }
    default:
      column.append_scalar({.integer = number});
      return std::to_string(number);
  }
}

TEST(Column, AgreesWithAListUnderAnyAppendsCutsAndCopies) {
  const Type type = parse_schema(
      "b boolean, n long, h short, s string, o struct<b: boolean, l: array<int>>, l array<struct<s: string, "
      "l: array<boolean>>>, m map<string, struct<n: byte>>");
  std::mt19937 random(1);
  Column column(type);
  Texts expected;
  for (int round = 0; round < 1500; ++round) {
    for (size_t more = random() % 6; more > 0; --more)
      expected.push_back(put_random(random, type, column, expected.size()));
    if (random() % 4 == 0) {
      expected.resize(random() % (expected.size() + 1));
      column.truncate(expected.size());
    }
    if (random() % 3 != 0) continue;
    ASSERT_EQ(rows_of(type, column), expected);

    std::vector<uint32_t> chosen(expected.size());
    std::ranges::iota(chosen, 0);
    std::ranges::shuffle(chosen, random);
    chosen.resize(chosen.size() / 3);
    Column copy(type);
    copy.append_rows(column, chosen);
    copy.seal();
    for (const uint32_t row : chosen) expected.push_back(expected[row]);
    std::ranges::iota(chosen, 0);
    column.append_rows(copy, chosen);
  }
}

TEST(Column, ReshapingMatchesFieldsByName) {
  const Type from = parse_schema("a long, l array<struct<x: string, y: int>>");
  const Type to =
      parse_schema("more double, l array<struct<z: date, x: string, y: int>>, inner struct<k: int>, a long");
  std::mt19937 random(2);
  Column column(from);
  for (size_t row = 0; row < 20; ++row) put_random(random, from, column, row);
  const Texts before = rows_of(from, column);
  Column wider = reshaped(std::move(column), from, to);
  EXPECT_EQ(rows_of(to, wider).size(), before.size());
  Column back = reshaped(std::move(wider), to, from);
  EXPECT_EQ(rows_of(from, back), before);
}

TEST(Required, CountsOnlyUnderAParentThatIsThere) {
  const Type type = parse_schema("o struct<k: int not null>");
  Column column(type);
  column.append_structure();
  column.append_structure();
  column.children[0].pad_to(1);
  column.children[0].append_structure();
  column.seal();
  EXPECT_TRUE(has_required(type));
  EXPECT_FALSE(has_required(parse_schema("m map<string, int>")));
  EXPECT_EQ(missing_required(type, column, 0), std::nullopt);
  EXPECT_EQ(missing_required(type, column, 1), (Texts{"o", "k"}));
}

/// Gives a builder strides of one column, `v`, as a parser would.
class RowBuilderTest : public testing::Test {
 protected:
  static void put(RowBuilder& rows, const Texts& texts) {
    const FileFacts file;
    do {
      if (rows.surprised()) rows.replan();
      rows.begin_stride(file, 0, 1);
      const auto keys = rows.bind(Texts{"v"});
      for (uint64_t line = 1; keys && line <= texts.size(); ++line) {
        const std::string& text = texts[line - 1];
        const Fit fit = keys->front()->slot->put(rows.size(), Buffer(text).view(), Origin::field);
        if (fit == Fit::surprise) rows.learn(*keys->front(), text, Origin::field);
        rows.end_row(line, text, fit == Fit::misfit ? R"("v":")" + text + '"' : "");
      }
    } while (rows.surprised());
    rows.end_stride(1);
  }

  const ValueReader values_;
};

TEST_F(RowBuilderTest, AContradictionClearsTheRowsThatItMadeWrong) {
  const RowRules rules;
  RowBuilder rows(rules, values_);
  put(rows, {"1"});
  const uint64_t before = rows.contradictions();
  put(rows, {"123456"});
  EXPECT_EQ(rows.contradictions(), before);
  EXPECT_EQ(rows.size(), 2);
  put(rows, {"2", "0.5"});
  EXPECT_EQ(rows.contradictions(), before + 1);
  EXPECT_EQ(rows.plan()->type, parse_schema("v double"));
  EXPECT_EQ(rows.size(), 2);
}

TEST_F(RowBuilderTest, WithNoRescueColumnAMisfitTakesItsRowOut) {
  const RowRules rules{.schema = {.base = parse_schema("v int")}};
  RowBuilder rows(rules, values_);
  put(rows, {"1"});
  put(rows, {"x", "2", "y", "3"});
  EXPECT_EQ(rows_of(rows.plan()->type, rows.chunk()), (Texts{R"({"v":1})", R"({"v":2})", R"({"v":3})"}));
  EXPECT_EQ(rows.places().back().line, 4);
  ASSERT_EQ(rows.tally().bad_records, 2);
  EXPECT_EQ(rows.rejected()[1].text, "y");
}

TEST_F(RowBuilderTest, TinyBadRecordsFillAChunkByWhatTheyCostToKeep) {
  const RowRules rules;
  const FileFacts file;
  RowBuilder rows(rules, values_);
  for (int stride = 0; stride < 100; ++stride) {
    rows.begin_stride(file, 0, 1);
    for (int record = 0; record < 1000; ++record) rows.reject(1, "x", "why");
    rows.end_stride(2000);
  }
  EXPECT_TRUE(rows.is_full());
}

TEST(JsonText, MarksADecimalOnlyWhereItIsANumber) {
  // Only another engine's table has a nested key.
  Type type = parse_type("MAP<INT, DECIMAL(5, 2)>");
  type.fields[0].type = parse_type("STRUCT<a: DECIMAL(5, 2)>");
  Column map(type);
  map.children[0].append_structure();
  map.children[0].children[0].append_scalar({.decimal = 150});
  map.children[1].append_scalar({.decimal = -1});
  map.end_entries(1);
  map.seal();
  std::string json;
  append_json(json, type, map, 0, JsonStyle::marked);
  EXPECT_EQ(json, R"({"{\"a\":1.50}":-0.01E0})");
}

}  // namespace
}  // namespace freshet
