#pragma once

// What the walks over a record share. Only their .cpp files include it, since simdjson's header is heavy.

#define SIMDJSON_DEVELOPMENT_CHECKS 0
#include <simdjson.h>

#include <string>
#include <string_view>
#include <unordered_map>

#include "engine/base/buffer.h"
#include "engine/formats/json/brackets.h"

namespace freshet {

namespace ondemand = simdjson::ondemand;

static_assert(kPadding >= simdjson::SIMDJSON_PADDING);

/// Each key that an object of the record has more than once, by the address of its text.
struct Repeat {
  uint32_t nth = 0;
  bool superseded = false;
};
using Repeats = std::unordered_map<const char*, Repeat>;

/// A scalar's text, without the space that simdjson leaves after it.
[[gnu::always_inline]] inline std::string_view without_space(std::string_view token) {
  if (static_cast<uint8_t>(token.back()) > ' ') [[likely]]
    return token;
  const auto is_space = [](char c) { return c == ' ' || c == '\n' || c == '\r' || c == '\t'; };
  while (token.size() > 1 && is_space(token.back())) token.remove_suffix(1);
  return token;
}

/// The key that starts at `raw`, as the record spells it. Unlike simdjson's own, it is still right once the field's
/// value has been read.
inline std::string_view escaped_key(const char* raw) {
  const char* end = raw;
  while (*end != '"') end += *end == '\\' ? 2 : 1;
  return {raw, end};
}

/// Reads records with simdjson, and strings out of them.
class RecordParser {
 public:
  explicit RecordParser(bool non_numeric_numbers) : non_numeric_numbers_(non_numeric_numbers) {}

  /// Calls `walk` with the record's object. False if `walk` is, or if the record is anything but one object.
  bool parse(std::string_view record, auto&& walk) {
    ondemand::document document;
    ondemand::object object;
    if (!open(record, document) || failed(document.get_object().get(object))) return false;
    if (!walk(object)) return false;
    return document.at_end() || !failed(simdjson::TRAILING_CONTENT);
  }

  /// The text of a string or key, padded, and valid until the next `parse`.
  bool unescape(ondemand::raw_json_string raw, std::string_view& text) {
    return !failed(parser_.unescape(raw, next_unescaped_).get(text));
  }

  /// Whether a token that is no string, object, array or null is a value.
  bool is_literal(std::string_view token);

  /// Checks a value that no column takes apart, as simdjson does not, and appends it to `out` without its spaces.
  /// With `repeats`, notes the repeated keys in it.
  bool copy(ondemand::value value, std::string& out, size_t depth, Repeats* repeats = nullptr);
  bool copy(std::string_view object_or_array, std::string& out, size_t depth);
  bool copy(ondemand::object& object, std::string& out, size_t depth, Repeats* repeats = nullptr);

  [[gnu::always_inline]] bool failed(simdjson::error_code code) {
    if (code == simdjson::SUCCESS) [[likely]]
      return false;
    error = code;
    return true;
  }

  /// Why the last call returned false.
  simdjson::error_code error = simdjson::SUCCESS;
  std::string_view bad_token;

 private:
  bool open(std::string_view json, ondemand::document& document);

  ondemand::parser parser_;
  Buffer unescaped_;
  uint8_t* next_unescaped_ = nullptr;
  bool non_numeric_numbers_;
};

}  // namespace freshet
