#include "engine/base/text.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>
#include <optional>

#include "engine/base/ascii.h"

namespace freshet {
namespace {

struct Character {
  int32_t code = -1;  // Negative for a byte that is not part of a UTF-8 character.
  size_t bytes = 1;
};

Character first_character(std::string_view text) {
  if (static_cast<uint8_t>(text.front()) < 0x80) return {text.front(), 1};
  int32_t code = 0;
  const auto bytes = utf8proc_iterate(reinterpret_cast<const uint8_t*>(text.data()), std::ssize(text), &code);
  return bytes > 0 ? Character{code, static_cast<size_t>(bytes)} : Character{};
}

void append_hex(std::string& out, char byte) {
  constexpr std::string_view kDigits = "0123456789ABCDEF";
  out += kDigits[static_cast<uint8_t>(byte) >> 4];
  out += kDigits[static_cast<uint8_t>(byte) & 15];
}

/// The byte that the first two characters spell in hexadecimal.
std::optional<char> leading_hex(std::string_view text) {
  uint8_t byte = 0;
  if (text.size() < 2 || std::from_chars(&text[0], &text[0] + 2, byte, 16).ptr != &text[0] + 2) return std::nullopt;
  return static_cast<char>(byte);
}

std::string escape(std::string_view bytes, bool for_terminal) {
  std::string out;
  out.reserve(bytes.size());
  while (!bytes.empty()) {
    const auto [code, size] = first_character(bytes);
    const bool control = code < 0x20 || (code >= 0x7F && code < 0xA0);
    if (code < 0 || (for_terminal && control)) {
      for (const char byte : bytes.substr(0, size)) append_hex(out += "\\x", byte);
    } else if (code == '\\' && !for_terminal) {
      out += "\\\\";
    } else if (size == 1) {
      out += bytes.front();
    } else {
      out += bytes.substr(0, size);
    }
    bytes.remove_prefix(size);
  }
  return out;
}

}  // namespace

std::string escape_bytes(std::string_view bytes) { return escape(bytes, false); }

std::string unescape_bytes(std::string_view text) {
  std::string out;
  while (!text.empty()) {
    const auto byte = text.starts_with("\\x") ? leading_hex(text.substr(2)) : std::nullopt;
    out += byte.value_or(text.front());
    text.remove_prefix(byte ? 4 : text.starts_with("\\\\") ? 2 : 1);
  }
  return out;
}

std::string printable(std::string_view bytes) { return escape(bytes, true); }

std::string excerpt(std::string_view bytes, size_t limit) {
  if (bytes.size() <= limit) return printable(bytes);
  while (limit > 0 && !starts_character(bytes[limit])) --limit;
  return printable(bytes.substr(0, limit)) + "…";
}

std::string shell_word(std::string_view text) {
  const auto plain = [](char c) { return is_alphanumeric(c) || std::string_view("_-./=:,+@").contains(c); };
  if (!text.empty() && std::ranges::all_of(text, plain)) return std::string(text);
  std::string out = "'";
  for (const char c : printable(text)) out += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return out + "'";
}

void append_json_string(std::string& out, std::string_view text) {
  constexpr std::string_view kEscaped = "\"\\\n\r\t";
  constexpr std::string_view kLetters = "\"\\nrt";
  out += '"';
  while (true) {
    const auto* special =
        std::ranges::find_if(text, [](char c) { return static_cast<uint8_t>(c) < 0x20 || c == '"' || c == '\\'; });
    out.append(text.begin(), special);
    if (special == text.end()) break;
    if (const size_t known = kEscaped.find(*special); known != std::string_view::npos) {
      (out += '\\') += kLetters[known];
    } else {
      append_hex(out += "\\u00", *special);
    }
    text = {special + 1, text.end()};
  }
  out += '"';
}

std::string fold_case(std::string_view text) {
  std::string out;
  out.reserve(text.size());
  while (!text.empty()) {
    const auto [code, size] = first_character(text);
    if (size == 1) {
      out += ascii_lower(text.front());
    } else {
      std::array<uint8_t, 4> bytes{};
      const auto count = utf8proc_encode_char(utf8proc_tolower(utf8proc_toupper(code)), bytes.data());
      out.append(bytes.begin(), bytes.begin() + count);
    }
    text.remove_prefix(size);
  }
  return out;
}

bool equals_ignoring_case(std::string_view left, std::string_view right) {
  return std::ranges::equal(left, right, {}, ascii_lower, ascii_lower);
}

std::string percent_decode(std::string_view text) {
  std::string out;
  while (!text.empty()) {
    const auto byte = text.starts_with('%') ? leading_hex(text.substr(1)) : std::nullopt;
    out += byte.value_or(text.front());
    text.remove_prefix(byte ? 3 : 1);
  }
  return out;
}

}  // namespace freshet
