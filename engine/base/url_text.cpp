#include "engine/base/url_text.h"

#include <algorithm>

#include "engine/base/ascii.h"
#include "engine/base/formatted.h"
#include "engine/base/text.h"

namespace freshet {
namespace {

std::string with_escapes(std::string_view text, const auto& escapes) {
  std::string out;
  for (const unsigned char c : text) {
    if (escapes(c)) {
      out += formatted("%{:02X}", c);
    } else {
      out += static_cast<char>(c);
    }
  }
  return out;
}

}  // namespace

std::string percent_encode(std::string_view text, bool (*escapes)(unsigned char)) {
  return with_escapes(text, escapes);
}

std::string percent_encode_all_but(std::string_view text, std::string_view kept) {
  return with_escapes(text, [kept](char c) { return !is_alphanumeric(c) && !kept.contains(c); });
}

std::string form_encode(std::string_view text) {
  std::string out = percent_encode_all_but(text, "-._*/ ");
  std::ranges::replace(out, ' ', '+');
  return out;
}

std::string form_decode(std::string text) {
  std::ranges::replace(text, '+', ' ');
  return percent_decode(text);
}

}  // namespace freshet
