#include "engine/connectors/mysql/tokens.h"

#include <algorithm>

#include "engine/base/ascii.h"
#include "engine/base/text.h"

namespace freshet::mysql {
namespace {

constexpr uint64_t kAnsiQuotes = 1 << 2;
constexpr uint64_t kNoBackslashEscapes = 1 << 20;

bool is_blank(char c) { return static_cast<uint8_t>(c) <= ' '; }
bool is_in_word(char c) { return is_alphanumeric(c) || c == '_' || c == '$' || static_cast<uint8_t>(c) >= 0x80; }

}  // namespace

Tokens::Tokens(std::string_view statement, uint64_t sql_mode) : rest_(statement), sql_mode_(sql_mode) { advance(); }

void Tokens::skip_blanks() {
  const auto skip_past = [&](std::string_view end, size_t from) {
    const size_t at = rest_.find(end, from);
    rest_.remove_prefix(at == std::string_view::npos ? rest_.size() : at + end.size());
  };
  while (!rest_.empty()) {
    if (is_blank(rest_[0])) {
      rest_.remove_prefix(1);
    } else if (rest_[0] == '#' || (rest_.starts_with("--") && (rest_.size() == 2 || is_blank(rest_[2])))) {
      skip_past("\n", 1);
    } else if (rest_.starts_with("/*!") || rest_.starts_with("/*M!")) {
      // In the log, the server has made plain comments of those that are for later versions.
      skip_past("!", 2);
      while (!rest_.empty() && is_digit(rest_[0])) rest_.remove_prefix(1);
      is_in_run_comment_ = true;
    } else if (rest_.starts_with("/*")) {
      skip_past("*/", 2);
    } else if (is_in_run_comment_ && rest_.starts_with("*/")) {
      rest_.remove_prefix(2);
      is_in_run_comment_ = false;
    } else {
      return;
    }
  }
}

void Tokens::advance() {
  depth_ += is("(") ? 1 : is(")") ? -1 : 0;
  skip_blanks();
  const char first = rest_.empty() ? ';' : rest_[0];
  size_t size = 1;
  kind_ = first == ';' ? TokenKind::end : TokenKind::bare;
  if (first == '`' || first == '\'' || first == '"') {
    const bool is_name = first == '`' || (first == '"' && (sql_mode_ & kAnsiQuotes) != 0);
    const bool has_escapes = !is_name && (sql_mode_ & kNoBackslashEscapes) == 0;
    while (size < rest_.size()) {
      const char c = rest_[size++];
      if (c == first && !rest_.substr(size).starts_with(first)) break;
      if (c == first || (c == '\\' && has_escapes)) ++size;
    }
    kind_ = TokenKind::quoted;
  } else if (is_in_word(first)) {
    size = std::ranges::find_if_not(rest_, is_in_word) - rest_.begin();
  }
  text_ = rest_.substr(0, done() ? 0 : size);
  rest_.remove_prefix(text_.size());
}

bool Tokens::is(std::string_view word) const { return kind_ == TokenKind::bare && equals_ignoring_case(text_, word); }

bool Tokens::is_any(std::initializer_list<std::string_view> words) const {
  return std::ranges::any_of(words, [&](std::string_view word) { return is(word); });
}

bool Tokens::accept(std::string_view word) { return accept_any({word}); }

bool Tokens::accept_any(std::initializer_list<std::string_view> words) {
  if (!is_any(words)) return false;
  advance();
  return true;
}

std::string Tokens::take() {
  std::string text;
  if (kind_ == TokenKind::quoted) {
    for (size_t at = 1; at + 1 < text_.size(); at += text_[at] == text_[0] ? 2 : 1) text += text_[at];
  } else {
    text = text_;
  }
  advance();
  return text;
}

TableName Tokens::take_table(std::string_view schema) {
  accept(".");
  std::string first = take();
  if (accept(".")) return {std::move(first), take()};
  return {std::string(schema), std::move(first)};
}

void Tokens::skip_condition() {
  if (!accept("IF")) return;
  accept("NOT");
  accept("EXISTS");
}

}  // namespace freshet::mysql
