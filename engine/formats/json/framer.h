#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

#include "engine/base/buffer.h"
#include "engine/formats/json/json.h"

namespace freshet {

inline constexpr std::string_view kJsonSpace = " \t\r\n";

/// A stretch of JSON text that holds one record, one malformed record, or none.
struct Piece {
  /// The record as the file has it. Empty when only separators were left.
  std::string_view record;
  /// The same in strict JSON, padded; valid until the framer's next call.
  std::string_view strict;
  /// Why it is no record; empty if it may be one.
  std::string_view fault;
  /// Whether the text ended inside it.
  bool unfinished = false;
  /// The length of the piece, with the separators before the record and the rest of its line after it.
  size_t bytes = 0;
};

/// The first place after the start of `text` where a piece surely starts.
std::optional<size_t> first_sure_start(std::string_view text);

/// Finds records in lines, concatenated or indented documents and top-level arrays alike, without parsing them.
/// It keeps no state between pieces: the brackets and commas of a top-level array are just separators.
class Framer {
 public:
  explicit Framer(const JsonSettings& settings);

  /// The first piece of a padded text. Nothing if more text could change it, which is never so when `whole`.
  /// `in_array` says that the file opens with an array. Only there does a comma end something malformed: elsewhere that
  /// would make rows of the objects inside a torn line.
  std::optional<Piece> next(std::string_view text, bool whole, bool in_array);

  /// The last place in `text` where a piece surely starts, found from its end, or 0.
  size_t last_sure_start(std::string_view text) const;

 private:
  std::optional<size_t> skip_separators(std::string_view text, bool whole) const;
  std::optional<Piece> bracketed(std::string_view text, size_t begin, bool whole, bool in_array);

  JsonSettings settings_;
  bool relaxed_;
  Buffer strict_;
};

}  // namespace freshet
