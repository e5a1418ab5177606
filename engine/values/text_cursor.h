#pragma once

#include <algorithm>
#include <cstddef>
#include <string_view>

#include "engine/base/ascii.h"
#include "engine/base/text.h"

namespace freshet {

/// Takes tokens from the front of a text. A step that fails takes nothing. Copy it to try an alternative.
class TextCursor {
 public:
  explicit TextCursor(std::string_view text) : rest_(text) {}

  bool done() const { return rest_.empty(); }
  std::string_view rest() const { return rest_; }
  /// The next character, or 0 at the end.
  char peek() const { return done() ? '\0' : rest_.front(); }

  std::string_view take_count(size_t count) {
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(taken.size());
    return taken;
  }
  bool take(char c) { return rest_.starts_with(c) && !take_count(1).empty(); }
  bool take(std::string_view word) { return rest_.starts_with(word) && !take_count(word.size()).empty(); }
  bool take_any_case(std::string_view word) {
    return equals_ignoring_case(rest_.substr(0, word.size()), word) && !take_count(word.size()).empty();
  }

  template <typename Predicate>
  std::string_view take_while(Predicate wanted) {
    size_t count = 0;
    while (count < rest_.size() && wanted(rest_[count])) ++count;
    return take_count(count);
  }
  std::string_view take_digits() {
    return take_while([](char c) { return is_digit(c); });
  }

  /// Takes as many digits as there are, up to `most` (at most 9), or fails if that is fewer than `least`.
  bool take_number(size_t least, size_t most, int& out) {
    size_t count = 0;
    int value = 0;
    for (; count < std::min(most, rest_.size()) && is_digit(rest_[count]); ++count) {
      value = value * 10 + (rest_[count] - '0');
    }
    if (count < least) return false;
    rest_.remove_prefix(count);
    out = value;
    return true;
  }

 private:
  std::string_view rest_;
};

}  // namespace freshet
