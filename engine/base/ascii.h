#pragma once

// <cctype> follows the locale, which a program that has loaded the engine may have set. These never do.

namespace freshet {

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_letter(char c) { return (c | 0x20) >= 'a' && (c | 0x20) <= 'z'; }
constexpr bool is_alphanumeric(char c) { return is_letter(c) || is_digit(c); }

constexpr char ascii_lower(char c) { return is_letter(c) ? static_cast<char>(c | 0x20) : c; }
constexpr char ascii_upper(char c) { return is_letter(c) ? static_cast<char>(c & ~0x20) : c; }

}  // namespace freshet
