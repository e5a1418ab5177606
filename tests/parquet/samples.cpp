#include "tests/parquet/samples.h"

#include <gtest/gtest.h>

#include <array>
#include <limits>

#include "engine/base/formatted.h"
#include "engine/parquet/parquet_reader.h"
#include "engine/values/decimal.h"

namespace freshet {
namespace {

class StringOutput final : public Output {
 public:
  explicit StringOutput(std::string& bytes) : bytes_(&bytes) {}
  void write(std::string_view bytes) override { bytes_->append(bytes); }
  void finish() override {}

 private:
  std::string* bytes_;
};

template <typename T>
T one_of(Random& random, std::initializer_list<T> choices) {
  return choices.begin()[random() % choices.size()];
}

Type random_leaf(Random& random) {
  const auto kind = static_cast<Kind>(1 + random() % static_cast<unsigned>(Kind::binary));
  if (random() % 4 == 0) return Type::of(Kind::string);
  if (kind != Kind::decimal) return Type::of(kind);
  return Type::of({kind, one_of<uint8_t>(random, {2, 9, 10, 18, 19, 26, 38}), 2});
}

Type random_type(Random& random, int depth);

Type random_structure(Random& random, int depth) {
  std::vector<Field> fields(1 + random() % 4);
  for (size_t i = 0; i < fields.size(); ++i) {
    fields[i] = {"f" + std::to_string(i), random_type(random, depth - 1), random() % 4 != 0};
  }
  return Type::structure(std::move(fields));
}

Type random_type(Random& random, int depth) {
  const auto choice = random() % 6;
  if (depth == 0 || choice > 2) return random_leaf(random);
  if (choice == 0) return random_structure(random, depth);
  Type inner = random_type(random, depth - 1);
  Type type = choice == 1 ? Type::array(std::move(inner)) : Type::map(random_leaf(random), std::move(inner));
  type.fields.back().nullable = random() % 4 != 0;
  return type;
}

uint64_t scramble(uint64_t key) {
  key = (key + 1) * 0x9E3779B97F4A7C15;
  return (key ^ key >> 31) * 0xBF58476D1CE4E5B9;
}

double real_for(uint64_t key) {
  using Limits = std::numeric_limits<double>;
  constexpr std::array kOdd = {-0.0, 0.0, 1.5, Limits::infinity(), -Limits::infinity(), Limits::quiet_NaN()};
  return key < kOdd.size() ? kOdd[key] : static_cast<double>(static_cast<int32_t>(scramble(key))) / 64;
}

/// Long texts share most of their start, so that their order is decided late, or past the cut of a bound.
std::string text_for(uint64_t key, size_t longest, bool is_utf8) {
  constexpr std::array<std::string_view, 8> kPieces = {"a", "z", "\x7F", {"\0", 1}, "é", "¿", "€", "\U0010FFFF"};
  uint64_t bits = scramble(key);
  const size_t size = (bits >> 40) % (longest + 1);
  std::string text;
  while (text.size() + 20 < size) text += is_utf8 ? kPieces[key % 2 == 0 ? 6 : 2] : "\xFF";
  for (; text.size() < size; bits /= kPieces.size()) {
    const std::string_view piece = kPieces[bits % kPieces.size()];
    text += is_utf8 ? piece : piece.substr(0, 1);
  }
  return text;
}

void expect_blank(const Column& column, size_t row) {
  if (column.kind == Kind::structure) {
    for (const Column& child : column.children) EXPECT_EQ(spell(child, row), "null");
  } else if (column.kind >= Kind::string) {
    EXPECT_EQ(column.offset(row), column.offset(row + 1));
  } else if (const size_t width = value_width(column.kind); width > 0) {
    EXPECT_EQ(column.values.view().substr(row * width, width), std::string(width, '\0'));
  }
}

std::string spell_children(const Column& column, size_t row) {
  std::string text;
  for (const Column& child : column.children) text += spell(child, row) + " ";
  return text;
}

}  // namespace

std::unique_ptr<Output> output_to(std::string& bytes) { return std::make_unique<StringOutput>(bytes); }

Type random_schema(Random& random) { return random_structure(random, 1 + static_cast<int>(random() % 5)); }

RandomRows::RandomRows(const Field& field, Random& random) : field_(field), random_(&random) {
  for (const Field& child : field.type.fields) children_.emplace_back(child, random);
  vary(1);
}

void RandomRows::vary(unsigned one_in) {
  for (RandomRows& child : children_) child.vary(one_in);
  Random& random = *random_;
  if (random() % one_in != 0) return;
  nulls_in_100_ = field_.nullable ? one_of(random, {0, 0, 0, 1, 10, 50, 98, 100}) : 0;
  distinct_ = one_of<uint64_t>(random, {1, 2, 5, 6, 40, 1000, UINT64_MAX});
  repeats_in_100_ = one_of(random, {0, 0, 95});
  longest_ = one_of(random, {0, 3, 18, 18, 80, 300});
}

Column RandomRows::chunk(size_t rows) {
  vary(6);
  Column column(field_.type);
  for (size_t row = 0; row < rows; ++row) append(column);
  column.seal();
  return column;
}

void RandomRows::append(Column& column) {
  if ((*random_)() % 100 < nulls_in_100_) return column.append_nulls(1);
  if (!is_nested(column.kind)) return append_leaf(column);
  const bool is_structure = column.kind == Kind::structure;
  const size_t entries = is_structure ? 1 : (distinct_ == 2 ? 1 : 0) + (*random_)() % std::min<uint64_t>(distinct_, 4);
  for (size_t i = 0; i < children_.size(); ++i) {
    if (is_structure) column.children[i].pad_to(column.length);
    for (size_t entry = 0; entry < entries; ++entry) children_[i].append(column.children[i]);
  }
  if (is_structure) return column.append_structure();
  column.end_entries(column.children[0].length);
}

void RandomRows::append_leaf(Column& column) {
  if ((*random_)() % 100 >= repeats_in_100_) last_ = (*random_)() % distinct_;
  const auto bits = static_cast<int64_t>(scramble(last_));
  if (column.kind >= Kind::string) {
    column.append_text(text_for(last_, longest_, column.kind == Kind::string));
  } else if (column.kind == Kind::float32 || column.kind == Kind::float64) {
    column.append_scalar({.real = real_for(last_)});
  } else if (column.kind == Kind::decimal) {
    const Int128 limit = power_of_ten(field_.type.precision);
    column.append_scalar({.decimal = Int128{bits} * static_cast<int64_t>(scramble(~last_)) % limit});
  } else {
    column.append_scalar({.integer = column.kind == Kind::boolean ? (bits >> 40) & 1 : bits >> (longest_ % 64)});
  }
}

std::string spell(const Column& column, size_t row) {
  if (!column.is_valid(row)) {
    expect_blank(column, row);
    return "null";
  }
  if (column.kind == Kind::structure) return "{ " + spell_children(column, row) + "}";
  if (is_nested(column.kind)) {
    std::string text = "[ ";
    for (size_t entry = column.offset(row); entry < column.offset(row + 1); ++entry)
      text += spell_children(column, entry);
    return text + "]";
  }
  if (column.kind >= Kind::string) return "'" + std::string(column.text(row)) + "'";
  const Scalar value = column.scalar(row);
  if (column.kind == Kind::float32 || column.kind == Kind::float64) return formatted("{}", value.real);
  return column.kind == Kind::decimal ? formatted("{}", value.decimal) : std::to_string(value.integer);
}

void append_spelled(const Column& chunk, std::vector<std::string>& rows) {
  for (size_t row = 0; row < chunk.length; ++row) rows.push_back(spell(chunk, row));
}

std::vector<std::string> read_rows(std::string_view file, const Type& wanted) {
  const auto reader = open_parquet(memory_input(file));
  reader->select(wanted);
  std::vector<std::string> rows;
  for (Column chunk(wanted); reader->next(chunk);) append_spelled(chunk, rows);
  EXPECT_EQ(rows.size(), reader->rows());
  return rows;
}

}  // namespace freshet
