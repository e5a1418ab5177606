#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>
#include <utility>

namespace freshet {

/// Valid UTF-8 that stands for `bytes` and nothing else: a byte outside UTF-8 becomes `\xHH`, a backslash `\\`.
std::string escape_bytes(std::string_view bytes);
/// The inverse of escape_bytes.
std::string unescape_bytes(std::string_view text);

/// Users' text made safe for a terminal or a one-line message: control and non-UTF-8 bytes become `\xHH`.
std::string printable(std::string_view bytes);
/// The same, cut to about `limit` bytes.
std::string excerpt(std::string_view bytes, size_t limit = 60);

/// One shell word that stands for `text`, for commands that messages suggest.
std::string shell_word(std::string_view text);

/// Appends `text`, which must be UTF-8, as a JSON string with its quotes.
void append_json_string(std::string& out, std::string_view text);

/// A key that is equal for names which differ only in letter case, in any script.
std::string fold_case(std::string_view text);
/// Compares ASCII letters without regard to case.
bool equals_ignoring_case(std::string_view left, std::string_view right);

/// Without the spaces and tabs at either end.
constexpr std::string_view trim(std::string_view text) {
  while (!text.empty() && (text.front() == ' ' || text.front() == '\t')) text.remove_prefix(1);
  while (!text.empty() && (text.back() == ' ' || text.back() == '\t')) text.remove_suffix(1);
  return text;
}

/// What may stand before UTF-8 text.
inline constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

/// Whether a byte of UTF-8 is the first of its character.
constexpr bool starts_character(char byte) { return (byte & 0xC0) != 0x80; }

/// Replaces each `%XX` by its byte, and leaves any other `%` alone.
std::string percent_decode(std::string_view text);

/// The items, each as `spell` gives it, with a comma and a space between them.
template <typename Spell = std::identity>
std::string comma_list(const auto& items, Spell spell = {}) {
  std::string list;
  for (bool is_first = true; const auto& item : items) {
    if (!std::exchange(is_first, false)) list += ", ";
    list += std::invoke(spell, item);
  }
  return list;
}

/// Lets a hash table with string keys be searched by a view.
struct TextHash {
  using is_transparent = void;
  size_t operator()(std::string_view text) const { return std::hash<std::string_view>{}(text); }
};

}  // namespace freshet
