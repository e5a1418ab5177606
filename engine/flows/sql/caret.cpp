// Secrets are found in the raw text, not among tokens: the script is known to be wrong, and a lost quote turns strings
// into words and words into strings.

#include "engine/flows/sql/caret.h"

#include <algorithm>
#include <array>
#include <vector>

#include "engine/base/ascii.h"
#include "engine/base/text.h"
#include "engine/flows/printing.h"

namespace freshet::sql {
namespace {

constexpr size_t kBytesBefore = 70;
constexpr size_t kBytesAfter = 40;

/// A word that holds one of these may be followed by secrets, up to FILEFORMAT or a statement's end.
constexpr auto kMarkers = std::to_array<std::string_view>(
    {"credential",  "encryption",    "secret",       "password",        "sas_token",  "sastoken",
     "sas.",        "session_token", "sessiontoken", "session.token",   "access_key", "accesskey",
     "access.key",  "master_key",    "masterkey",    "account_key",     "accountkey", "account.key",
     "private_key", "privatekey",    "private.key",  "connectionstring"});

bool is_in_word(char c) { return c == '_' || is_alphanumeric(c); }

class Secrets {
 public:
  explicit Secrets(std::string_view script) : text_(script), hidden_(script.size() + 1) {
    std::ranges::transform(text_, text_.begin(), ascii_lower);
    size_t url_end = 0;
    for (size_t at = 0; at < text_.size(); ++at) {
      if (hidden_[at]) continue;
      const std::string_view rest = std::string_view(text_).substr(at);
      if (at >= url_end && rest.starts_with("://")) url_end = hide_in_url(at + 3);
      if (std::ranges::any_of(kMarkers, [&](std::string_view marker) { return rest.starts_with(marker); }))
        hide_clause(at);
    }
  }

  bool hides(size_t offset) const { return hidden_[offset]; }

 private:
  void hide(size_t from, size_t to) { std::fill(hidden_.begin() + from, hidden_.begin() + to, true); }

  void hide_clause(size_t at) {
    while (at < text_.size() && is_in_word(text_[at])) ++at;
    size_t end = at;
    for (; end < text_.size(); ++end) {
      const std::string_view rest = std::string_view(text_).substr(end);
      if (rest.starts_with("fileformat") || rest.starts_with(";\n") || rest.starts_with(";\r")) break;
    }
    hide(at, end);
  }

  /// user:password@host, where a password may hold a slash, and a query with a value, such as a signature.
  /// Returns where the URL ends.
  size_t hide_in_url(size_t start) {
    const std::string_view url = std::string_view(text_).substr(start, text_.find_first_of("'\"` \n", start) - start);
    const size_t host = url.rfind('@');
    if (host != std::string_view::npos && url.find(':') < host) hide(start, start + host);
    const size_t query = url.find('?');
    if (url.find('=', query) != std::string_view::npos) hide(start + query + 1, start + url.size());
    return start + url.size();
  }

  std::string text_;
  std::vector<bool> hidden_;
};

std::string shown(std::string_view script, const Secrets& secrets, size_t from, size_t to) {
  std::string text;
  for (size_t at = from; at < to; ++at) {
    if (!secrets.hides(at)) {
      text += script[at] == '\t' ? ' ' : script[at];
    } else if (starts_character(script[at])) {
      text += '*';
    }
  }
  return printable(text);
}

}  // namespace

Caret caret_at(std::string_view script, size_t offset) {
  // An error at the very end is shown after the last token, rather than on an empty line.
  if (offset >= script.size()) offset = script.find_last_not_of(" \t\r\n") + 1;
  const size_t start = script.substr(0, offset).rfind('\n') + 1;
  const size_t end = std::min(script.find_first_of("\r\n", offset), script.size());
  size_t from = offset - std::min(offset - start, kBytesBefore);
  size_t to = std::min(end, offset + kBytesAfter);
  while (from < offset && !starts_character(script[from])) ++from;
  while (to < end && !starts_character(script[to])) ++to;

  const Secrets secrets(script);
  const std::string before = (from > start ? "…" : "") + shown(script, secrets, from, offset);
  const std::string_view line = script.substr(start, offset - start);
  return {.line = static_cast<size_t>(std::ranges::count(script.substr(0, offset), '\n')) + 1,
          .column = static_cast<size_t>(std::ranges::count_if(line, starts_character)) + 1,
          .text = before + shown(script, secrets, offset, to) + (to < end ? "…" : ""),
          .mark = std::string(width_of(before), ' ') + '^'};
}

}  // namespace freshet::sql
