#include "engine/schema/type_text.h"

#include <algorithm>
#include <charconv>
#include <unordered_set>

#include "engine/base/ascii.h"
#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/schema/names.h"
#include "engine/schema/type_names.h"

namespace freshet {
namespace {

bool is_word_character(char c) { return c == '_' || is_alphanumeric(c) || (c & 0x80) != 0; }

/// Recursive descent over Spark's DDL for columns and types.
class TypeParser {
 public:
  TypeParser(std::string_view text, std::string_view what) : text_(text), rest_(text), what_(what) {}

  template <typename ReadItem>
  void whole_list(ReadItem read_item) {
    do {
      read_item();
    } while (accept(','));
    expect_end("a comma");
  }

  void expect_end(std::string_view otherwise) {
    skip_space();
    if (!rest_.empty()) refuse(otherwise);
  }

  Field field(size_t depth) {
    Field result{name()};
    accept(':');
    result.type = type(depth);
    if (accept_word("NOT")) {
      if (!accept_word("NULL")) refuse("NULL");
      result.nullable = false;
    }
    if (accept_word("COMMENT")) append_json_string(result.metadata["comment"], quoted('\''));
    return result;
  }

  std::vector<std::string> path() {
    std::vector<std::string> steps{name()};
    while (accept('.')) steps.push_back(name());
    return steps;
  }

  Type type(size_t depth) {
    if (depth > kMaxDepth) refuse(formatted("no more than {} levels of nesting", kMaxDepth));
    if (accept_word("ARRAY")) return array(depth + 1);
    if (accept_word("MAP")) return map(depth + 1);
    if (accept_word("STRUCT")) return structure(depth + 1);
    if (accept_word("DECIMAL") || accept_word("NUMERIC") || accept_word("DEC")) return decimal();
    if (accept_word("VARCHAR") || accept_word("CHAR")) {
      expect('(');
      number();
      expect(')');
      return Type::of(Kind::string);
    }
    for (const TypeName& known : kTypeNames) {
      if (accept_word(known.sql) || accept_word(known.delta)) return Type::of(known.kind);
    }
    refuse("a type such as STRING, BIGINT, DOUBLE, DECIMAL(10,2), DATE, TIMESTAMP, ARRAY<…>, MAP<…> or STRUCT<…>");
  }

 private:
  Type array(size_t depth) {
    expect('<');
    Type element = type(depth);
    expect('>');
    return Type::array(std::move(element));
  }

  Type map(size_t depth) {
    expect('<');
    Type key = type(depth);
    if (is_nested(key.kind)) refuse("a map key that is not nested");
    expect(',');
    Type value = type(depth);
    expect('>');
    return Type::map(std::move(key), std::move(value));
  }

  Type structure(size_t depth) {
    expect('<');
    Type result = Type::structure({});
    do {
      result.fields.push_back(field(depth));
    } while (accept(','));
    expect('>');
    return result;
  }

  Type decimal() {
    int precision = 10;
    int scale = 0;
    if (accept('(')) {
      precision = number();
      if (accept(',')) scale = number();
      if (precision < 1 || precision > kDecimalDigits || scale > precision) {
        refuse("a precision from 1 to 38, and a scale no larger");
      }
      expect(')');
    }
    return Type::of({Kind::decimal, static_cast<uint8_t>(precision), static_cast<uint8_t>(scale)});
  }

  int number() {
    const std::string_view digits = peek_word();
    int value = 0;
    const auto [end, error] = std::from_chars(digits.begin(), digits.end(), value);
    if (error != std::errc() || end != digits.end()) refuse("a number");
    rest_.remove_prefix(digits.size());
    return value;
  }

  std::string name() {
    const std::string_view word = peek_word();
    if (rest_.starts_with('`')) return quoted('`');
    if (word.empty()) refuse("a column name (put one with other characters between backticks)");
    rest_.remove_prefix(word.size());
    return std::string(word);
  }

  /// Text between two marks, in which a doubled mark stands for one.
  std::string quoted(char mark) {
    expect(mark);
    std::string text;
    while (true) {
      const size_t end = rest_.find(mark);
      if (end == std::string_view::npos) refuse(formatted("a closing {}", mark));
      text += rest_.substr(0, end);
      rest_.remove_prefix(end + 1);
      if (!rest_.starts_with(mark)) return text;
      text += mark;
      rest_.remove_prefix(1);
    }
  }

  void skip_space() { rest_.remove_prefix(std::min(rest_.size(), rest_.find_first_not_of(" \t\r\n"))); }

  std::string_view peek_word() {
    skip_space();
    return {rest_.begin(), std::ranges::find_if_not(rest_, is_word_character)};
  }

  bool accept_word(std::string_view word) {
    if (!equals_ignoring_case(peek_word(), word)) return false;
    rest_.remove_prefix(word.size());
    return true;
  }

  bool accept(char mark) {
    skip_space();
    if (!rest_.starts_with(mark)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  void expect(char mark) {
    if (!accept(mark)) refuse(formatted("'{}'", mark));
  }

  [[noreturn]] void refuse(std::string_view expected) const {
    fail(Exit::usage, "cannot read the {} at character {} ({}): expected {}", what_, text_.size() - rest_.size() + 1,
         rest_.empty() ? "its end" : "'" + excerpt(rest_, 24) + "'", expected);
  }

  std::string_view text_;
  std::string_view rest_;
  std::string_view what_;
};

void refuse_repeated_names(const Type& type) {
  std::unordered_set<std::string> seen;
  if (type.kind == Kind::structure && type.fields.empty()) fail(Exit::usage, "the schema has a struct with no fields");
  for (const Field& field : type.fields) {
    if (!seen.insert(fold_case(field.name)).second) {
      fail(Exit::usage, "the schema names the column '{}' twice (letter case does not count)", printable(field.name));
    }
    refuse_repeated_names(field.type);
  }
}

std::string name_text(const std::string& name) {
  if (!name.empty() && std::ranges::all_of(name, is_word_character)) return name;
  std::string text = "`";
  for (const char c : name) text.append(c == '`' ? 2 : 1, c);
  return text + "`";
}

std::string field_text(const Field& field) {
  return formatted("{}: {}{}", name_text(field.name), type_text(field.type), field.nullable ? "" : " NOT NULL");
}

}  // namespace

Type parse_schema(std::string_view text) {
  const size_t start = text.find_first_not_of(" \t\r\n");
  Type schema = Type::structure({});
  if (start != std::string_view::npos && text[start] == '{') {
    try {
      schema = schema_from_json(text);
    } catch (const Error& error) {
      throw Error(Exit::usage, error.what());
    }
  } else {
    TypeParser parser(text, "schema");
    parser.whole_list([&] { schema.fields.push_back(parser.field(1)); });
  }
  refuse_repeated_names(schema);
  return schema;
}

Type parse_type(std::string_view text) {
  TypeParser parser(text, "type");
  Type type = parser.type(1);
  parser.expect_end("its end");
  refuse_repeated_names(type);
  return type;
}

std::vector<Hint> parse_hints(std::string_view text) {
  std::vector<Hint> hints;
  TypeParser parser(text, "hints");
  parser.whole_list([&] {
    std::vector<std::string> path = parser.path();
    Type type = parser.type(path.size());
    refuse_repeated_names(type);
    hints.push_back({std::move(path), std::move(type)});
  });
  return hints;
}

std::vector<std::vector<std::string>> parse_paths(std::string_view text) {
  std::vector<std::vector<std::string>> paths;
  TypeParser parser(text, "column names");
  parser.whole_list([&] { paths.push_back(parser.path()); });
  return paths;
}

std::string type_text(const Type& type) {
  switch (type.kind) {
    case Kind::decimal:
      return formatted("DECIMAL({},{})", type.precision, type.scale);
    case Kind::array:
      return formatted("ARRAY<{}>", type_text(type.fields[0].type));
    case Kind::map:
      return formatted("MAP<{}, {}>", type_text(type.fields[0].type), type_text(type.fields[1].type));
    case Kind::structure:
      return formatted("STRUCT<{}>", comma_list(type.fields, field_text));
    default:
      return std::string(std::ranges::find(kTypeNames, type.kind, &TypeName::kind)->sql);
  }
}

std::string path_text(const std::vector<std::string>& path) {
  std::string text;
  for (const std::string& step : path) text += (text.empty() ? "" : ".") + name_text(step);
  return text;
}

}  // namespace freshet
