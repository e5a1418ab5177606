#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "engine/base/error.h"

namespace freshet {

/// An error about one place in the text of an expression or a script.
class PlacedError : public Error {
 public:
  PlacedError(size_t offset, const std::string& message, Exit exit = Exit::usage)
      : Error(exit, message), offset_(offset) {}
  /// In bytes.
  size_t offset() const { return offset_; }

 private:
  size_t offset_;
};

template <typename... Args>
[[noreturn]] void fail_at(size_t offset, std::format_string<Args...> format, Args&&... args) {
  throw PlacedError(offset, format_arguments(format.get(), std::make_format_args(args...)));
}

/// What becomes of the place that an error has already. One in another text, such as an option's value, must go.
enum class InnerPlace : bool { kept, dropped };

/// Runs `step`, and gives its errors this place.
template <typename Step>
auto placing(size_t offset, InnerPlace inner, Step step) {
  try {
    return step();
  } catch (const PlacedError& error) {
    if (inner == InnerPlace::kept) throw;
    throw PlacedError(offset, error.what());
  } catch (const Error& error) {
    throw PlacedError(offset, error.what());
  }
}

/// A node of a parse tree.
struct Syntax {
  /// What the grammar calls it: "name", "string", "number", a keyword or symbol, or a production.
  std::string_view tag;
  /// A name, string or number, without quotes and escapes.
  std::string text;
  /// The text that it was parsed from, and where that starts.
  std::string_view source;
  size_t offset = 0;
  std::vector<Syntax> children;

  /// The first child with this tag, or null.
  const Syntax* find(std::string_view wanted) const {
    const auto found = std::ranges::find(children, wanted, &Syntax::tag);
    return found == children.end() ? nullptr : &*found;
  }
};

}  // namespace freshet
