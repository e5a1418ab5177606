#include "engine/connectors/rest/template.h"

#include <algorithm>
#include <array>
#include <utility>

#include "engine/base/ascii.h"
#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/connectors/rest/url.h"
#include "engine/formats/json/parts.h"
#include "engine/values/text_cursor.h"

namespace freshet::rest {
namespace {

constexpr auto kFilterNames =
    std::to_array<std::string_view>({"", "name", "number", "quoted", "condition", "path", "raw", "each"});

bool is_name(std::string_view text) {
  return std::ranges::all_of(text, [](char c) { return is_alphanumeric(c) || c == '_' || c == '.'; });
}

bool is_number(std::string_view text) {
  TextCursor cursor(text);
  cursor.take('-');
  const std::string_view whole = cursor.take_digits();
  if (whole.empty() || (whole.size() > 1 && whole.front() == '0')) return false;
  return (!cursor.take('.') || !cursor.take_digits().empty()) && cursor.done();
}

/// Whether the text stays inside a pair of parentheses.
bool is_balanced(std::string_view text) {
  int depth = 0;
  char quote = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '\\') {
      if (++at == text.size()) return false;
    } else if (quote != 0) {
      if (c == quote) quote = 0;
    } else if (c == '\'' || c == '"') {
      quote = c;
    } else if (depth += int{c == '('} - int{c == ')'}; depth < 0) {
      return false;
    }
  }
  return depth == 0 && quote == 0;
}

std::string single_quoted(std::string_view text) {
  std::string out = "'";
  for (const char c : text) {
    if (c == '\'' || c == '\\' || c == '\n' || c == '\r') out += '\\';
    out += c == '\n' ? 'n' : c == '\r' ? 'r' : c;
  }
  return out += '\'';
}

void put_in_path(std::string& out, std::string_view text, bool keeps_slashes) {
  for (size_t start = 0, end = 0; end != std::string_view::npos; start = end + 1) {
    end = keeps_slashes ? text.find('/', start) : std::string_view::npos;
    const std::string_view part = text.substr(start, end - start);
    if (part.empty() || part == "." || part == "..")
      fail(Exit::usage, "\"{}\" cannot be part of a path", excerpt(text));
    out.append(start > 0 ? "/" : "").append(url_escaped(part));
  }
}

}  // namespace

Value Value::of(std::string text, bool is_number) {
  Value value;
  if (!text.empty()) value.items.emplace_back(std::move(text), is_number);
  return value;
}

Template::Template(std::string_view text, Place place, const std::vector<std::string>& known) : place_(place) {
  using enum Piece::Kind;
  // The brackets that are open in a section, with its own.
  int depth = 0;
  bool in_string = false;
  bool is_escaped = false;
  size_t string_start = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    const std::string_view rest = text.substr(at);
    if (rest.starts_with("${")) {
      const size_t end = rest.find('}');
      if (end == std::string_view::npos) fail("a ${{ is never closed");
      Piece& piece = pieces_.emplace_back(read_variable(rest.substr(2, end - 2), known));
      piece.in_string = in_string;
      const bool is_part = place == Place::parameter
                               ? text.size() > end + 1
                               : in_string && !(string_start == at && rest.substr(end + 1).starts_with('"'));
      if (is_part && piece.filter == Filter::none && piece.text != "since" && piece.text != "now") {
        fail(
            "${{{0}}} is part of a longer text, so say how it is written there: ${{{0}|quoted}}, |name, |number, "
            "|condition or |raw",
            piece.text);
      }
      if (piece.filter == Filter::each && (place != Place::json || in_string)) fail("|each gives a whole JSON value");
      at += end;
    } else if (rest.starts_with("$[")) {
      if (depth++ > 0) fail("a section $[…] cannot hold another");
      pieces_.push_back({opening});
      ++at;
    } else if (rest.starts_with(']') && depth == 1) {
      depth = 0;
      pieces_.push_back({closing});
    } else {
      if (pieces_.empty() || pieces_.back().kind != literal) pieces_.emplace_back();
      if (rest.starts_with("$${") || rest.starts_with("$$[")) pieces_.back().text += text[(at += 2) - 1];
      const char c = text[at];
      pieces_.back().text += c;
      if (depth > 0) depth += int{c == '['} - int{c == ']'};
      if (place == Place::json && c == '"' && !is_escaped) {
        in_string = !in_string;
        string_start = at + 1;
      }
      is_escaped = c == '\\' && !is_escaped;
    }
  }
  if (depth > 0) fail("a $[ is never closed");
  if (place == Place::json) check_json();
}

Template::Piece Template::read_variable(std::string_view inside, const std::vector<std::string>& known) {
  const size_t bar = std::min(inside.find('|'), inside.size());
  Piece piece{Piece::Kind::variable, std::string(trim(inside.substr(0, bar)))};
  if (!std::ranges::contains(known, piece.text)) {
    fail("there is no variable \"{}\" here; there are {}", excerpt(piece.text), comma_list(known));
  }
  std::string_view filter = trim(inside.substr(std::min(bar + 1, inside.size())));
  if (filter.starts_with("each:")) piece.member = std::exchange(filter, "each").substr(std::size("each:") - 1);
  const auto* found = std::ranges::find(kFilterNames, filter);
  if (found == kFilterNames.end() || (filter == "each" && piece.member.empty())) {
    fail("there is no filter \"{}\"; use name, number, quoted, condition, path, raw or each:MEMBER", excerpt(filter));
  }
  piece.filter = static_cast<Filter>(found - kFilterNames.begin());
  return piece;
}

void Template::check_json() const {
  for (const bool with_sections : {true, false}) {
    std::string sample = "[";
    bool skips = false;
    for (const Piece& piece : pieces_) {
      if (piece.kind >= Piece::Kind::opening) skips = piece.kind == Piece::Kind::opening && !with_sections;
      if (!skips) sample += piece.kind == Piece::Kind::variable ? "1" : piece.text;
    }
    sample += ']';
    if (json_parts(sample).size() != 1) fail("it is not JSON{}", with_sections ? "" : " without its sections");
  }
}

bool Template::mentions(std::string_view variable) const {
  return std::ranges::any_of(
      pieces_, [&](const Piece& piece) { return piece.kind == Piece::Kind::variable && piece.text == variable; });
}

std::optional<std::string> Template::fill(const Values& values) const {
  std::string out;
  std::optional<size_t> section;
  bool section_holds = true;
  for (const Piece& piece : pieces_) {
    if (piece.kind == Piece::Kind::literal) {
      out += piece.text;
    } else if (piece.kind == Piece::Kind::opening) {
      section = out.size();
    } else if (piece.kind == Piece::Kind::closing) {
      if (!std::exchange(section_holds, true)) out.resize(*section);
      section.reset();
    } else if (const auto found = values.find(piece.text); found != values.end() && !found->second.items.empty()) {
      put(out, piece, found->second);
    } else if (section) {
      section_holds = false;
    } else if (place_ == Place::json && !piece.in_string) {
      out += "null";
    } else {
      return std::nullopt;
    }
  }
  return out;
}

Value::Item Template::filtered(const Piece& piece, Value::Item item) {
  const auto require = [&](bool holds, std::string_view what) {
    if (!holds) fail(Exit::usage, "the {} \"{}\" must be {}", piece.text, excerpt(item.text), what);
  };
  switch (piece.filter) {
    case Filter::name:
      require(is_name(item.text), "a name of letters, digits, '_' and '.'");
      return item;
    case Filter::number:
      require(is_number(item.text), "a number");
      return {item.text, true};
    case Filter::quoted:
      return {single_quoted(item.text)};
    case Filter::condition:
      require(is_balanced(item.text), "a condition whose parentheses and quotes pair up");
      return {formatted("({})", item.text)};
    default:
      return {item.text, item.is_number && is_number(item.text)};
  }
}

void Template::put(std::string& out, const Piece& piece, const Value& value) const {
  const bool is_json_value = place_ == Place::json && !piece.in_string;
  const bool is_array = is_json_value && (value.is_list || piece.filter == Filter::each);
  if (is_array) out += '[';
  for (const Value::Item& given : value.items) {
    if (&given != value.items.data()) out += ',';
    const Value::Item item = filtered(piece, given);
    if (piece.filter == Filter::each) {
      append_json_string(out += '{', piece.member);
      out += ':';
    }
    if (place_ == Place::path) {
      put_in_path(out, item.text, piece.filter == Filter::path);
    } else if (place_ != Place::json || item.is_number) {
      out += item.text;
    } else {
      std::string string;
      append_json_string(string, item.text);
      out += is_json_value ? string : string.substr(1, string.size() - 2);
    }
    if (piece.filter == Filter::each) out += '}';
  }
  if (is_array) out += ']';
}

}  // namespace freshet::rest
