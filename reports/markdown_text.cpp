#include "reports/markdown_text.h"

#include "engine/base/ascii.h"
#include "engine/base/text.h"

namespace freshet::report {

std::string markdown_text(std::string_view raw) {
  const std::string text = printable(raw);
  std::string out;
  for (size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    const bool opens_link = (c == ':' && at + 1 < text.size() && text[at + 1] != ' ') ||
                            (c == '.' && at >= 3 && equals_ignoring_case(text.substr(at - 3, 3), "www"));
    if (opens_link || std::string_view("\\`*_[]<>|&#~$").contains(c)) out += '\\';
    out += c;
    // GitHub finds mentions, addresses and issues after it has undone escapes, so a word joiner breaks them.
    if (c == '@' || (c == '#' && is_digit(text[at + 1]))) out += "&#8288;";
  }
  return out;
}

}  // namespace freshet::report
