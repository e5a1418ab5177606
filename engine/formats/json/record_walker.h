#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "engine/columns/rows.h"
#include "engine/formats/json/record_parser.h"
#include "engine/formats/json/token_index.h"

namespace freshet {

/// Fills the slots from one JSON object, in one pass over its tokens. It stops at anything unusual: malformed text, a
/// surprise, or a repeated key that it was not told of. One thread uses it.
class RecordWalker {
 public:
  using Token = TokenIndex::Token;

  explicit RecordWalker(bool non_numeric_numbers) : parser_(non_numeric_numbers) {}

  /// Makes `text` the one that is walked, as TokenIndex::index takes it.
  bool index(std::string_view text);
  const TokenIndex& tokens() const { return tokens_; }

  /// Walks the object that opens at `first`, and returns the token after it, or null if it stopped. `repeats` are all
  /// those of a record that is known to be valid. The caller then ends or abandons the row.
  Token walk(Token first, Rows& rows, const Repeats* repeats = nullptr);
  void end_row(uint64_t line, std::string_view record);
  /// Whether the last walk stopped at what may be a repeat of a key that fills no field of its own.
  bool met_namesakes() const { return met_namesakes_; }

 private:
  /// The token after a value, or null to stop; and whether something of the value was appended to `rescued_`.
  struct Step {
    Token next = nullptr;
    uintptr_t rescued = 0;  // A whole word: GCC stores a bool and loads it with its padding, which stalls.
  };
  /// Where an object's part of `rescued_` and of `name_hashes_` starts.
  struct Level {
    size_t rescued;
    size_t hashes;
  };

  Step members(Token at, Slot& slot, size_t row, size_t depth);
  Step entries(Token at, Slot& slot, size_t depth);
  Step elements(Token at, Slot& slot, size_t depth);
  Step value(Token at, Slot& slot, size_t row, size_t depth);
  Step nested(Token at, Slot& slot, size_t depth);
  Step whole(Token at, Slot& slot, size_t depth);
  Step other_literal(Token at, Slot& slot);
  Step any_scalar(Token at, Slot& slot, std::string_view text, Origin origin);
  Step homeless(Token at, size_t depth);
  Step copy(Token at, size_t depth);
  void misfit(Slot& slot, std::string_view text, Origin origin);

  Key* unexpected_key(Token at, Slot& slot, Key** expected);
  std::string_view scalar_at(Token at) const;
  bool string_at(Token at, std::string_view& text);
  bool unescape(std::string_view& text);
  bool is_superseded(const char* raw) const;
  void name_rescued(const char* raw, Level level, size_t mark);
  void hash_name(const char* raw);
  Step end_level(Token next, Level level);
  bool has_namesakes(size_t first_hash);

  TokenIndex tokens_;
  RecordParser parser_;
  Rows* rows_ = nullptr;
  const char* text_ = nullptr;
  const char* end_ = nullptr;
  /// No backslash lies between these two.
  const char* searched_from_ = nullptr;
  const char* backslash_ = nullptr;
  std::string rescued_;
  uint64_t dropped_ = 0;
  std::vector<size_t> name_hashes_;
  bool met_namesakes_ = false;
  Key surprise_;
  const Repeats* repeats_ = nullptr;
};

}  // namespace freshet
