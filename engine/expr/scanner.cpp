#include "engine/expr/scanner.h"

#include <utf8proc.h>

#include <array>
#include <charconv>
#include <ranges>

#include "engine/base/ascii.h"
#include "engine/base/text.h"
#include "engine/values/text_cursor.h"

namespace freshet {
namespace {

/// Counted in steps that recur, of which a pair of brackets takes three.
constexpr size_t kMostNesting = 100;
constexpr size_t kStepsALevel = 3;

constexpr auto kReserved =
    std::to_array<std::string_view>({"AND", "AS", "CASE", "CAST", "DISTINCT", "ELSE", "FROM", "NOT", "OR", "SELECT",
                                     "THEN", "TRY_CAST", "WHEN", "WHERE"});

bool is_word_character(char c) { return c == '_' || is_alphanumeric(c) || (c & 0x80) != 0; }

/// The value of exactly `count` digits.
std::optional<int32_t> digits_at(std::string_view text, size_t count, int base) {
  uint32_t value = 0;
  const char* end = text.data() + std::min(count, text.size());
  const bool whole = text.size() >= count && std::from_chars(text.begin(), end, value, base).ptr == end;
  return whole ? std::optional(static_cast<int32_t>(value)) : std::nullopt;
}

}  // namespace

std::vector<Syntax> Scanner::parse(std::string_view text, ParseStep start, StrayBackslash backslash) {
  Scanner scanner(text, backslash);
  Cursor cursor{&scanner};
  scanner.advance(cursor, text.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0);
  if (!start(cursor) || !scanner.end(cursor)) scanner.fail_expecting();
  scanner.nodes_.resize(cursor.nodes);
  return std::move(scanner.nodes_);
}

size_t Scanner::past_spaces(size_t offset) const {
  TextCursor cursor(text_.substr(offset));
  while (true) {
    cursor.take_while([](char c) { return c == ' ' || (c >= '\t' && c <= '\r'); });
    const size_t start = text_.size() - cursor.rest().size();
    if (cursor.take("--")) {
      cursor.take_while([](char c) { return c != '\n'; });
    } else if (cursor.take("/*")) {
      for (size_t open = 1; open > 0;) {
        if (cursor.done()) fail_at(start, "this comment is not closed; comments nest, so each /* needs its */");
        if (cursor.take("*/")) {
          --open;
        } else if (cursor.take("/*")) {
          ++open;
        } else {
          cursor.take_count(1);
        }
      }
    } else if (!cursor.take("\xC2\xA0")) {  // Text from a web page has no-break spaces.
      return start;
    }
  }
}

size_t Scanner::past_word(size_t offset) const {
  while (offset < text_.size() && is_word_character(text_[offset]) && !text_.substr(offset).starts_with("\xC2\xA0")) {
    ++offset;
  }
  return offset;
}

void Scanner::advance(Cursor& cursor, size_t end) const {
  cursor.token_end = end;
  cursor.offset = past_spaces(end);
}

bool Scanner::literal(Cursor& cursor, std::string_view wanted, bool reports_miss) {
  Cursor ahead = cursor;
  for (const auto part : wanted | std::views::split(' ')) {
    const std::string_view token(part);
    const size_t size = is_word_character(token.front()) ? past_word(ahead.offset) - ahead.offset : token.size();
    if (!equals_ignoring_case(text_.substr(ahead.offset, size), token)) {
      return reports_miss && miss(ahead.offset, {token.begin(), wanted.end()});
    }
    advance(ahead, ahead.offset + size);
  }
  cursor = ahead;
  return true;
}

bool Scanner::name(Cursor& cursor, bool reserves) {
  const size_t start = cursor.offset;
  if (text_.substr(start).starts_with('`')) {
    std::string name;
    for (size_t at = start + 1; at < text_.size(); name += text_[at++]) {
      if (text_[at] != '`') continue;
      if (!text_.substr(++at).starts_with('`')) return add_leaf(cursor, "name", at, name);
    }
    fail_at(start, "this name has no closing backtick");
  }
  const std::string_view word = text_.substr(start, past_word(start) - start);
  const auto is_word = [&](std::string_view keyword) { return equals_ignoring_case(word, keyword); };
  if (std::ranges::all_of(word, is_digit) || (reserves && std::ranges::any_of(kReserved, is_word))) {
    return miss(start, "a name");
  }
  return add_leaf(cursor, "name", start + word.size(), std::string(word));
}

bool Scanner::string(Cursor& cursor) {
  TextCursor opening(text_.substr(cursor.offset));
  const bool is_raw = opening.take_any_case("r");
  const char quote = opening.peek();
  if (quote != '\'' && quote != '"') return miss(cursor.offset, "a string in quotes");
  std::string value;
  for (size_t at = cursor.offset + (is_raw ? 2 : 1); at < text_.size();) {
    if (text_[at] == quote) {
      if (!text_.substr(++at).starts_with(quote) || is_raw) return add_leaf(cursor, "string", at, std::move(value));
    }
    if (text_[at] == '\\' && !is_raw && at + 1 < text_.size()) {
      at = unescape(at + 1, value);
    } else {
      value += text_[at++];
    }
  }
  fail_at(cursor.offset, "this string has no closing quote; a backslash in a string is written \\\\");
}

/// Appends what the escape after a backslash stands for, and returns where it ends.
size_t Scanner::unescape(size_t offset, std::string& out) const {
  constexpr std::string_view kLetters = "0bnrtZ\\'\"";
  constexpr std::string_view kMeanings("\0\b\n\r\t\x1A\\'\"", kLetters.size());
  const std::string_view rest = text_.substr(offset);
  const char first = rest.front();
  size_t size = first == 'u' ? 5 : first == 'U' ? 9 : 3;
  std::optional<int32_t> code = size > 3                       ? digits_at(rest.substr(1), size - 1, 16)
                                : first == '0' || first == '1' ? digits_at(rest, size, 8)
                                                               : std::nullopt;
  if (code && *code >> 10 == 0xD800 >> 10 && rest.substr(size).starts_with("\\u")) {
    const int32_t low = digits_at(rest.substr(size + 2), 4, 16).value_or(0);
    code = low >> 10 == 0xDC00 >> 10 ? 0x10000 + ((*code & 0x3FF) << 10 | (low & 0x3FF)) : -1;
    size += 6;
  }
  if (code) {
    if (!utf8proc_codepoint_valid(*code)) fail_at(offset - 1, "this escape stands for no character");
    std::array<uint8_t, 4> bytes{};
    out.append(bytes.begin(), bytes.begin() + utf8proc_encode_char(*code, bytes.data()));
    return offset + size;
  }
  const size_t known = kLetters.find(first);
  const bool is_for_like = first == '%' || first == '_';
  if (known == std::string_view::npos && (is_for_like || backslash_ == StrayBackslash::kept)) out += '\\';
  out += known == std::string_view::npos ? first : kMeanings[known];
  return offset + 1;
}

bool Scanner::number(Cursor& cursor) {
  TextCursor digits(text_.substr(cursor.offset));
  size_t count = digits.take_digits().size();
  if (digits.take('.')) count += digits.take_digits().size();
  if (TextCursor exponent = digits; exponent.take_any_case("e")) {
    if (!exponent.take('+')) exponent.take('-');
    if (!exponent.take_digits().empty()) digits = exponent;
  }
  for (const std::string_view suffix : {"BD", "L", "S", "Y", "D", "F"}) {
    if (digits.take_any_case(suffix)) break;
  }
  const size_t end = text_.size() - digits.rest().size();
  if (count == 0 || past_word(end) != end) return miss(cursor.offset, "a number");
  return add_leaf(cursor, "number", end, std::string(text_.substr(cursor.offset, end - cursor.offset)));
}

bool Scanner::end(Cursor& cursor) { return cursor.offset == text_.size() || miss(cursor.offset, "the end"); }

bool Scanner::add_leaf(Cursor& cursor, std::string_view tag, size_t end, std::string text) {
  const Cursor from = cursor;
  advance(cursor, end);
  gather(tag, from, cursor);
  nodes_.back().text = std::move(text);
  return true;
}

void Scanner::gather(std::string_view tag, const Cursor& from, Cursor& to) {
  Syntax node{.tag = tag,
              .source = text_.substr(from.offset, to.token_end - std::min(to.token_end, from.offset)),
              .offset = from.offset};
  node.children.assign(std::move_iterator(nodes_.begin() + from.nodes), std::move_iterator(nodes_.begin() + to.nodes));
  nodes_.resize(from.nodes);
  nodes_.push_back(std::move(node));
  to.nodes = nodes_.size();
}

bool Scanner::descend(Cursor& cursor, ParseStep step, std::string_view label) {
  if (++depth_ > kMostNesting * kStepsALevel) {
    fail_at(cursor.offset, "this is nested more than {} levels deep", kMostNesting);
  }
  const size_t known = furthest_ == cursor.offset ? expected_.size() : 0;
  const bool matched = step(cursor);
  --depth_;
  if (matched || label.empty() || furthest_ > cursor.offset) return matched;
  expected_.resize(known);
  return miss(cursor.offset, label);
}

bool Scanner::miss(size_t offset, std::string_view what) {
  if (offset < furthest_) return false;
  if (offset > std::exchange(furthest_, offset)) expected_.clear();
  if (!std::ranges::contains(expected_, what)) expected_.push_back(what);
  return false;
}

void Scanner::fail_expecting() const {
  std::string list;
  for (const std::string_view& what : expected_) {
    if (!list.empty()) list += &what == &expected_.back() ? " or " : ", ";
    list += is_word_character(what.front()) ? std::string(what) : formatted("'{}'", what);
  }
  fail_at(furthest_, "expected {}", list);
}

}  // namespace freshet
