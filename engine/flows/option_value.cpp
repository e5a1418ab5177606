#include "engine/flows/option_value.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <numeric>
#include <ranges>

#include "engine/base/ascii.h"
#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/ingest/settings.h"

namespace freshet {
namespace {

template <typename Number, typename... Base>
std::optional<Number> whole_text_as(std::string_view text, Base... base) {
  Number number{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number, base...);
  return error == std::errc() && end == text.end() ? std::optional(number) : std::nullopt;
}

/// A backslash that starts no escape is itself, so that `escape=\` needs no doubling.
std::string unescape(std::string_view text) {
  constexpr std::string_view kLetters = "tnr0\\";
  constexpr std::array kCharacters = {'\t', '\n', '\r', '\0', '\\'};
  std::string out;
  while (!text.empty()) {
    const bool is_unicode = text.starts_with("\\u") && text.size() >= 6;
    if (const auto code = is_unicode ? whole_text_as<uint16_t>(text.substr(2, 4), 16) : std::nullopt) {
      std::array<uint8_t, 4> bytes{};
      out.append(bytes.begin(), bytes.begin() + utf8proc_encode_char(*code, bytes.data()));
      text.remove_prefix(6);
    } else if (text.size() >= 2 && text[0] == '\\' && kLetters.contains(text[1])) {
      out += kCharacters[kLetters.find(text[1])];
      text.remove_prefix(2);
    } else {
      out += text.front();
      text.remove_prefix(1);
    }
  }
  return out;
}

OptionValue parse_character(std::string_view text) {
  const std::string character = unescape(text);
  if (character.size() > 1) fail(Exit::usage, "'{}' is not one ASCII character", printable(text));
  return {character, static_cast<uint8_t>(character[0])};
}

OptionValue parse_choice(std::string_view text, std::string_view choices) {
  const std::vector<std::string> known = split_list(choices, '|');
  for (size_t place = 0; place < known.size(); ++place) {
    if (equals_ignoring_case(known[place], trim(text))) return {known[place], place};
  }
  fail(Exit::usage, "'{}' is not one of {}", printable(text), choices);
}

size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), size_t{0});
  for (const char letter : from) {
    size_t diagonal = row[0]++;
    for (size_t i = 1; i < row.size(); ++i) {
      const size_t best = std::min({row[i] + 1, row[i - 1] + 1, diagonal + (letter == to[i - 1] ? 0 : 1)});
      diagonal = std::exchange(row[i], best);
    }
  }
  return row.back();
}

}  // namespace

uint64_t OptionValue::within(uint64_t least, uint64_t most) const {
  if (number < least) fail(Exit::usage, "it must be at least {}", format_count(least));
  if (number > most) fail(Exit::usage, "it must be at most {}", format_count(most));
  return number;
}

OptionValue parse_value(ValueKind kind, std::string_view text, std::string_view choices) {
  switch (kind) {
    case ValueKind::text:
      break;
    case ValueKind::escaped:
      return {unescape(text)};
    case ValueKind::character:
      return parse_character(text);
    case ValueKind::boolean:
      return parse_choice(text, "false|true");
    case ValueKind::choice:
      return parse_choice(text, choices);
    case ValueKind::count:
      if (const auto count = whole_text_as<uint64_t>(trim(text))) return {.number = *count};
      fail(Exit::usage, "'{}' is not a whole number of 0 or more", printable(text));
    case ValueKind::bytes:
      return {.number = parse_bytes(text)};
    case ValueKind::duration:
      return {.number = static_cast<uint64_t>(parse_duration(text).count())};
  }
  return {std::string(text)};
}

Limit parse_limit(std::string_view text) {
  const std::string_view bare = trim(text);
  if (const auto count = whole_text_as<uint64_t>(bare)) return {static_cast<double>(*count), false};
  const bool percent = bare.ends_with('%');
  const double share =
      whole_text_as<double>(trim(bare.substr(0, bare.size() - (percent ? 1 : 0)))).value_or(-1) / (percent ? 100 : 1);
  if (share >= 0 && share <= 1) return {share, true};
  fail(Exit::usage, "'{}' is neither a count, such as 10, nor a share, such as 5% or 0.05", printable(text));
}

int64_t parse_instant(std::string_view text, const std::string& time_zone) {
  std::string time(trim(text));
  ValueSettings settings{.time_zone = time_zone};
  const size_t space = time.rfind(' ');
  if (space != std::string::npos && is_letter(time[space + 1])) {
    settings.time_zone = time.substr(space + 1);
    time.resize(space);
  }
  if (!time.contains(':')) time += "T00:00:00";
  // Nanoseconds in 64 bits reach from 1678 to 2262, and so do the times of files.
  constexpr int64_t kMostMicroseconds = INT64_MAX / 1000;
  Scalar instant{};
  if (!ValueReader(settings).convert(time, Origin::field, {Kind::timestamp}, {}, instant)) {
    fail(Exit::usage, "'{}' is not a time: write it as 2024-01-31 or 2024-01-31T12:00:00Z", printable(text));
  }
  return std::clamp(instant.integer, -kMostMicroseconds, kMostMicroseconds) * 1000;
}

std::vector<std::string> split_list(std::string_view text, char separator) {
  std::vector<std::string> parts;
  for (const auto part : text | std::views::split(separator)) {
    if (const std::string_view trimmed = trim(std::string_view(part)); !trimmed.empty()) parts.emplace_back(trimmed);
  }
  return parts;
}

std::optional<std::string_view> nearest_name(std::string_view word, const std::vector<std::string_view>& candidates) {
  const std::string folded = fold_case(word);
  std::optional<std::string_view> nearest;
  size_t fewest = std::max<size_t>(2, word.size() / 2) + 1;
  for (const std::string_view candidate : candidates) {
    if (const size_t edits = edit_distance(folded, fold_case(candidate)); edits < fewest) {
      fewest = edits;
      nearest = candidate;
    }
  }
  return nearest;
}

}  // namespace freshet
