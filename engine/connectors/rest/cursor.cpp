#include "engine/connectors/rest/cursor.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <ctime>

#include "engine/base/error.h"
#include "engine/values/date_spellings.h"

namespace freshet::rest {
namespace {

/// Leaves room to subtract one such number from another.
constexpr int64_t kLargest = INT64_MAX / 2;

std::string without_nanoseconds(std::string_view text) {
  constexpr size_t kKept = std::size(".123456") - 1;
  std::string kept(text);
  if (const size_t point = text.rfind('.'); point != std::string_view::npos) {
    const size_t end = std::min(text.find_first_not_of("0123456789", point + 1), text.size());
    if (end > point + kKept) kept.erase(point + kKept, end - point - kKept);
  }
  return kept;
}

}  // namespace

std::optional<int64_t> whole_part(std::string_view text) {
  int64_t number = 0;
  const auto [end, problem] = std::from_chars(text.begin(), text.end(), number);
  TextCursor rest({end, text.end()});
  if (rest.take('.')) rest.take_digits();
  return problem == std::errc() && rest.done() && number < kLargest && number > -kLargest ? std::optional(number)
                                                                                          : std::nullopt;
}

std::optional<CursorValue> read_cursor_value(const CursorRules& rules, std::string_view text) {
  using enum CursorRules::Kind;
  if (rules.kind == time) {
    const std::optional<WrittenMoment> written = read_written_moment(without_nanoseconds(text));
    const std::optional<Moment> moment = written ? written->under(Spelling::Order::unknown) : std::nullopt;
    return moment ? std::optional(CursorValue{moment->micros, !moment->has_time}) : std::nullopt;
  }
  const int64_t unit = rules.kind == seconds ? kMicrosPerSecond : rules.kind == milliseconds ? 1000 : 1;
  const std::optional<int64_t> whole = whole_part(text);
  return whole && std::abs(*whole) < kLargest / unit ? std::optional(CursorValue{*whole * unit}) : std::nullopt;
}

Value spelled(const CursorRules& rules, int64_t number) {
  if (!rules.is_time()) return Value::of(std::to_string(number), true);
  if (rules.format == "milliseconds") return Value::of(std::to_string(number / 1000), true);
  const std::time_t seconds = number / kMicrosPerSecond;
  if (rules.format == "seconds") return Value::of(std::to_string(seconds), true);
  std::tm fields{};
  std::array<char, 256> text{};
  return Value::of(
      {text.data(), std::strftime(text.data(), text.size(), rules.format.c_str(), ::gmtime_r(&seconds, &fields))});
}

int64_t parse_lookback(const CursorRules& rules, std::string_view text) {
  if (rules.is_time()) return parse_duration(text).count() / 1000;
  const int64_t number = whole_part(text).value_or(-1);
  if (number < 0) fail(Exit::usage, "the cursor is a number, so the lookback must be one, not \"{}\"", excerpt(text));
  return number;
}

}  // namespace freshet::rest
