// Each key is predicted from the record before. The position is a plain pointer into simdjson's index, which stays in a
// register: On-Demand's iterators keep theirs in memory, with a depth, and that cost as much as reading the values.
//
// What must be rescued is built from the inside out: a value appends its JSON to `rescued_`, and each object or array
// around it then wraps what was appended. So a clean record pays nothing for it.

#include "engine/formats/json/record_walker.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "engine/columns/entry_limit.h"
#include "engine/values/digit_words.h"

namespace freshet {
namespace {

/// Of a few words of a padded text, without a branch. Keys that it cannot tell apart are only slower to find.
size_t rough_hash(const char* text, size_t size) {
  constexpr uint64_t kOdd = 0x9E3779B97F4A7C15;
  const size_t taken = std::min(size, sizeof(uint64_t));
  const auto word = [&](size_t at) { return digit_words::load(text + at) << (64 - 8 * taken); };
  const uint64_t ends = (std::byteswap(word(0)) + size) * kOdd ^ word(size - taken);
  const uint64_t mixed = std::rotr(ends, 32) * kOdd ^ word((size - taken) / 2);
  return (mixed ^ mixed >> 32) * kOdd >> 32;
}

/// Whether the key whose text starts at `raw`, in a padded record that ends at `end`, is spelled `quoted`.
[[gnu::always_inline]] inline bool is_key(const char* raw, const char* end, const Key& key) {
  std::array<uint64_t, 2> words{};
  std::memcpy(words.data(), raw, sizeof words);
  if ((((words[0] ^ key.head[0]) & key.head_mask[0]) | ((words[1] ^ key.head[1]) & key.head_mask[1])) != 0)
    return false;
  const size_t size = key.quoted.size();
  return size <= sizeof words ||
         (size <= static_cast<size_t>(end - raw) && std::memcmp(raw, key.quoted.data(), size) == 0);
}

}  // namespace

[[gnu::always_inline]] inline std::string_view RecordWalker::scalar_at(Token at) const {
  return without_space({text_ + at[0], at[1] - at[0]});
}

/// The text between a string's quotes, unescaped.
[[gnu::always_inline]] inline bool RecordWalker::string_at(Token at, std::string_view& text) {
  const std::string_view token = scalar_at(at);
  text = {token.data() + 1, token.size() - 2};
  if (backslash_ >= text.end()) [[likely]]
    return true;
  std::string_view unescaped = text;  // A copy, so that `text` need not leave its registers.
  const bool valid = unescape(unescaped);
  text = unescaped;
  return valid;
}

/// Gives the column its row `row`, which is null if the value is rescued whole.
[[gnu::always_inline]] inline RecordWalker::Step RecordWalker::value(Token at, Slot& slot, size_t row, size_t depth) {
  slot.column->pad_to(row);
  const char first = text_[*at];
  if (first == '"') {
    std::string_view text;
    if (!string_at(at, text)) return {};
    const bool stored = slot.plain() == Kind::string ? slot.put_plain<Kind::string>(text, Origin::json_string)
                                                     : slot.with_plain([&]<Kind K>() __attribute__((always_inline)) {
                                                         return slot.put_plain<K>(text, Origin::json_string);
                                                       });
    return stored ? Step{at + 1} : any_scalar(at, slot, text, Origin::json_string);
  }
  if (first == '{' || first == '[') return nested(at, slot, depth + 1);
  if (first == '}') return {};  // It may be the last token, which has no end.
  const std::string_view token = scalar_at(at);
  if (slot.plain() == Kind::int64 && slot.put_plain<Kind::int64>(token, Origin::json_literal)) return {at + 1};
  if (slot.plain() == Kind::float64 && slot.put_plain<Kind::float64>(token, Origin::json_literal)) return {at + 1};
  if (slot.plain() == Kind::boolean && slot.put_plain<Kind::boolean>(token, Origin::json_literal)) return {at + 1};
  return other_literal(at, slot);
}

[[gnu::always_inline]] inline RecordWalker::Step RecordWalker::end_level(Token next, Level level) {
  if (name_hashes_.size() > level.hashes && has_namesakes(level.hashes)) [[unlikely]]
    return {};
  return {next, rescued_.size() - level.rescued};
}

bool RecordWalker::index(std::string_view text) {
  text_ = searched_from_ = backslash_ = text.data();
  end_ = text.end();
  return tokens_.index(text);
}

RecordWalker::Token RecordWalker::walk(Token first, Rows& rows, const Repeats* repeats) {
  rows_ = &rows;
  repeats_ = repeats;
  rescued_.clear();
  name_hashes_.clear();
  dropped_ = 0;
  met_namesakes_ = false;
  if (text_ + *first < searched_from_) backslash_ = text_;  // A malformed record led the last walk into this one.
  return members(first, rows.root(), rows.size(), 1).next;
}

void RecordWalker::end_row(uint64_t line, std::string_view record) {
  if (dropped_ != 0) rows_->count_dropped(dropped_);
  rows_->end_row(line, record, rescued_);
}

bool RecordWalker::unescape(std::string_view& text) {
  const auto next_backslash = [&](const char* from) {
    searched_from_ = from;
    const auto* found = static_cast<const char*>(std::memchr(from, '\\', end_ - from));
    return found != nullptr ? found : end_;
  };
  if (backslash_ < text.begin()) backslash_ = next_backslash(text.begin());
  if (backslash_ >= text.end()) return true;
  backslash_ = next_backslash(text.end());
  return tokens_.unescape(text);
}

/// Fills a structure's fields at `row`, and appends the rescued ones as members without braces.
RecordWalker::Step RecordWalker::members(Token at, Slot& slot, size_t row, size_t depth) {
  const char* const text = text_;
  if (text[*++at] == '}') return {at + 1};
  const Level level{rescued_.size(), name_hashes_.size()};
  for (Key** expected = &slot.first;;) {
    if (text[at[0]] != '"' || text[at[1]] != ':') [[unlikely]]
      return {};
    const char* raw = text + at[0] + 1;
    Key* key = *expected;
    if (key == nullptr || !is_key(raw, end_, *key)) [[unlikely]] {
      key = unexpected_key(at, slot, expected);
      if (key == &surprise_) return {};
    }
    if (key != nullptr) expected = &key->next;

    const size_t mark = rescued_.size();
    Step step;
    if (repeats_ != nullptr && is_superseded(raw)) [[unlikely]] {
      step = copy(at + 2, depth);
    } else if (key == nullptr || key->slot == nullptr) [[unlikely]] {
      step = homeless(at + 2, depth);
    } else if (key->slot->column->length <= row) [[likely]] {
      step = value(at + 2, *key->slot, row, depth);
    }
    if (step.next == nullptr) [[unlikely]]
      return {};
    if (step.rescued != 0) [[unlikely]] {
      name_rescued(raw, level, mark);
      hash_name(raw);
    }
    at = step.next + 1;
    if (const char after = text[*step.next]; after != ',') return after == '}' ? end_level(at, level) : Step{};
  }
}

/// Finds a key that was not the predicted one: null if it is unknown, and `surprise_` if the plan must learn of it.
[[gnu::noinline]] Key* RecordWalker::unexpected_key(Token at, Slot& slot, Key** expected) {
  const char* raw = text_ + at[0] + 1;
  // An optional key that is absent is the usual reason, and no reason to change the prediction.
  Key* key = *expected != nullptr ? (*expected)->next : nullptr;
  if (key != nullptr && is_key(raw, end_, *key)) return key;

  constexpr size_t kProbes = 4;
  std::vector<Key*>& recent = slot.recent_keys();
  size_t place = rough_hash(raw, at[1] - at[0] - 1) & (recent.size() - 1);
  for (size_t probe = 1; recent[place] != nullptr; ++probe, place = (place + 1) & (recent.size() - 1)) {
    if (is_key(raw, end_, *recent[place])) return *expected = recent[place];
    if (probe == kProbes) break;
  }
  std::string_view name;
  if (!string_at(at, name)) return &surprise_;
  key = slot.find(name);
  if (key != nullptr) *expected = recent[place] = key;
  return key != nullptr || !slot.wants(name) ? key : &surprise_;
}

RecordWalker::Step RecordWalker::entries(Token at, Slot& slot, size_t depth) {
  const Level level{rescued_.size(), name_hashes_.size()};
  Slot& keys = slot.children[0];
  at += text_[at[1]] == '}' ? 1 : 0;
  for (bool first = true; text_[*at] != '}'; first = false) {
    std::string_view name;
    if ((!first && text_[*at] != ',') || text_[at[1]] != '"' || text_[at[2]] != ':') return {};
    if (slot.expects_no_keys || !string_at(at + 1, name)) return {};
    name_hashes_.push_back(std::hash<std::string_view>{}(name));

    const char* raw = text_ + at[1] + 1;
    const size_t mark = rescued_.size();
    const size_t index = keys.column->length;
    check_entry(slot, index);
    const bool has_place =
        (repeats_ == nullptr || !is_superseded(raw)) && keys.put(index, name, Origin::json_string) == Fit::stored;
    const Step step = has_place ? value(at + 3, slot.children[1], index, depth) : copy(at + 3, depth);
    if (step.next == nullptr) return {};
    if (step.rescued != 0) name_rescued(raw, level, mark);
    at = step.next;
  }
  slot.column->end_entries(keys.column->length);
  return end_level(at + 1, level);
}

/// Rescued elements keep their places, with nulls for the clean ones before them.
RecordWalker::Step RecordWalker::elements(Token at, Slot& slot, size_t depth) {
  Slot& element = slot.children[0];
  const size_t first = slot.column->offset(slot.column->length);
  size_t index = first;
  size_t rescued_up_to = first;
  if (text_[at[1]] == ']') {
    ++at;
  } else {
    do {
      const size_t mark = rescued_.size();
      check_entry(slot, index);
      const Step step = value(at + 1, element, index++, depth);
      if (step.next == nullptr) [[unlikely]]
        return {};
      if (step.rescued != 0) [[unlikely]] {
        std::string before(rescued_up_to == first ? "[" : ",");
        while (++rescued_up_to < index) before += "null,";
        rescued_.insert(mark, before);
      }
      at = step.next;
    } while (text_[*at] == ',');
    if (text_[*at] != ']') return {};
  }
  slot.column->end_entries(index);
  if (rescued_up_to != first) rescued_ += ']';
  return {at + 1, rescued_up_to - first};
}

[[gnu::always_inline]] inline RecordWalker::Step RecordWalker::nested(Token at, Slot& slot, size_t depth) {
  const Kind kind = slot.type.kind;
  if (text_[*at] == '[') {
    if (!slot.expects_array) return {};
    return kind == Kind::array ? elements(at, slot, depth) : whole(at, slot, depth);
  }
  if (!slot.expects_object) return {};
  if (kind != Kind::structure && kind != Kind::map) return whole(at, slot, depth);
  const size_t mark = rescued_.size();
  if (kind == Kind::structure) slot.column->append_structure();
  const Step step = kind == Kind::map ? entries(at, slot, depth) : members(at, slot, slot.column->length - 1, depth);
  if (step.rescued != 0) [[unlikely]]
    rescued_.insert(mark, 1, '{') += '}';
  return step;
}

/// An object or array in a column that does not take it apart.
RecordWalker::Step RecordWalker::whole(Token at, Slot& slot, size_t depth) {
  const size_t mark = rescued_.size();
  const Step step = copy(at, depth - 1);
  const std::string_view json = std::string_view(rescued_).substr(mark);
  if (step.next == nullptr || (slot.expects_no_keys && json.size() > 2)) return {};
  if (slot.type.kind != Kind::string) {
    misfit(slot, json, Origin::json_literal);
    return step;
  }
  slot.column->append_text(json);
  rescued_.resize(mark);
  return {step.next};
}

RecordWalker::Step RecordWalker::other_literal(Token at, Slot& slot) {
  const std::string_view token = scalar_at(at);
  if (token == "null") {
    slot.column->append_nulls(1);
    return {at + 1};
  }
  return parser_.is_literal(token) ? any_scalar(at, slot, token, Origin::json_literal) : Step{};
}

RecordWalker::Step RecordWalker::any_scalar(Token at, Slot& slot, std::string_view text, Origin origin) {
  const Fit fit = slot.put(slot.column->length, text, origin);
  if (fit != Fit::misfit) return fit == Fit::stored ? Step{at + 1} : Step{};
  rescued_ += scalar_at(at);
  misfit(slot, text, origin);
  return {at + 1, 1};
}

void RecordWalker::misfit(Slot& slot, std::string_view text, Origin origin) {
  rows_->note_misfit(rows_->size(), slot, text, origin);
  slot.column->append_nulls(1);
}

/// A value with no column. A null needs none.
RecordWalker::Step RecordWalker::homeless(Token at, size_t depth) {
  // A scalar that is dropped is only checked.
  if (const char first = text_[*at];
      rows_->drops_unknown() && first != '{' && first != '[' && first != '}' && first != 'n') {
    std::string_view text;
    ++dropped_;
    return (first == '"' ? string_at(at, text) : parser_.is_literal(scalar_at(at))) ? Step{at + 1} : Step{};
  }
  const size_t mark = rescued_.size();
  const Step step = copy(at, depth);
  if (step.next == nullptr) return {};
  const bool is_null = rescued_[mark] == 'n';
  if (!is_null && !rows_->drops_unknown()) return step;
  dropped_ += is_null ? 0 : 1;
  rescued_.resize(mark);
  return {step.next};
}

/// Checks a value and appends it to `rescued_`.
RecordWalker::Step RecordWalker::copy(Token at, size_t depth) {
  const char first = text_[*at];
  if (first == '{' || first == '[') {
    Token last = at;
    for (size_t open = 1; open > 0;) {
      // Without the limit, each of many torn lines would be followed to the end of the window.
      if (++last == tokens_.end() || open > kMaxJsonDepth) return {};
      const char c = text_[*last];
      open += (c == '{' || c == '[' ? 1 : 0) - (c == '}' || c == ']' ? 1 : 0);
    }
    return parser_.copy({text_ + *at, text_ + *last + 1}, rescued_, depth) ? Step{last + 1, 1} : Step{};
  }
  if (first == '}') return {};
  std::string_view text = scalar_at(at);
  rescued_ += text;
  return (first == '"' ? string_at(at, text) : text == "null" || parser_.is_literal(text)) ? Step{at + 1, 1} : Step{};
}

bool RecordWalker::is_superseded(const char* raw) const {
  const auto repeat = repeats_->find(raw);
  return repeat != repeats_->end() && repeat->second.superseded;
}

/// Puts the key before the value that was rescued at `mark`. Later values of a repeated key get `#2`, `#3` and so on.
void RecordWalker::name_rescued(const char* raw, Level level, size_t mark) {
  std::string prefix(mark > level.rescued ? ",\"" : "\"");
  prefix += escaped_key(raw);
  if (repeats_ != nullptr) {
    const auto repeat = repeats_->find(raw);
    if (repeat != repeats_->end() && repeat->second.nth > 0) prefix += '#' + std::to_string(repeat->second.nth + 1);
  }
  rescued_.insert(mark, prefix += "\":");
}

void RecordWalker::hash_name(const char* raw) {
  // Two spellings of one key hash differently, so an escape alone counts as a namesake.
  const std::string_view name = escaped_key(raw);
  name_hashes_.insert(name_hashes_.end(), name.contains('\\') ? 2 : 1, std::hash<std::string_view>{}(name));
}

/// A repeat of a key that fills no field of its own shows only here.
bool RecordWalker::has_namesakes(size_t first_hash) {
  const auto own = std::span(name_hashes_).subspan(first_hash);
  std::ranges::sort(own);
  met_namesakes_ = repeats_ == nullptr && std::ranges::adjacent_find(own) != own.end();
  name_hashes_.resize(first_hash);
  return met_namesakes_;
}

}  // namespace freshet
