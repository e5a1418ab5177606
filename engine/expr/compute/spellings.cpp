#include "engine/expr/compute/spellings.h"

#include <fast_float/fast_float.h>

#include <array>
#include <charconv>
#include <cmath>

#include "engine/base/text.h"
#include "engine/expr/compute/decimals.h"
#include "engine/values/print.h"

namespace freshet::compute {
namespace {

/// Without white space and control characters at either end.
std::string_view without_blanks(std::string_view text) {
  const auto is_blank = [](char c) { return static_cast<uint8_t>(c) <= ' '; };
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

std::string_view without_plus(std::string_view text) {
  return text.starts_with('+') && !text.starts_with("+-") ? text.substr(1) : text;
}

/// yyyy[-m[-d]]. Returns whether it has a day, or nothing if it is no date.
std::optional<bool> take_date(TextCursor& cursor, MomentFields& fields) {
  if (!cursor.take_number(4, 4, fields.year)) return std::nullopt;
  for (int* part : {&fields.month, &fields.day}) {
    if (!cursor.take('-')) return false;
    if (!cursor.take_number(1, 2, *part)) return std::nullopt;
  }
  return true;
}

/// h[:m[:s[.fraction]]], and a zone after the seconds.
bool take_time(TextCursor& cursor, MomentFields& fields) {
  if (!cursor.take_number(1, 2, fields.hour)) return false;
  for (int* part : {&fields.minute, &fields.second}) {
    if (!cursor.take(':')) return true;
    if (!cursor.take_number(1, 2, *part)) return false;
  }
  if (cursor.take('.')) {
    const std::string_view digits = cursor.take_digits();
    for (size_t place = 0; place < 6; ++place)
      fields.micro = fields.micro * 10 + (place < digits.size() ? digits[place] - '0' : 0);
  }
  cursor.take_while([](char c) { return c == ' '; });
  return cursor.done() || (fields.zone = Zone::take_any(cursor)).has_value();
}

/// As Java prints it: 1.0E10 and 1.0E-4, and plainly between those.
template <typename Real>
void append_real(std::string& out, Real value) {
  if (!std::isfinite(value)) return append_scalar(out, {Kind::float64}, {.real = value});
  const bool is_plain = value == 0 || (std::abs(value) >= Real(1e-3) && std::abs(value) < Real(1e7));
  std::array<char, 40> buffer{};
  const auto format = is_plain ? std::chars_format::fixed : std::chars_format::scientific;
  const std::string_view text(buffer.data(), std::to_chars(buffer.begin(), buffer.end(), value, format).ptr);
  const std::string_view digits = text.substr(0, text.find('e'));
  out.append(digits).append(digits.contains('.') ? "" : ".0");
  if (!is_plain) out.append("E").append(std::to_string(*read_integer(text.substr(digits.size() + 1))));
}

void append_timestamp(std::string& out, int64_t micros) {
  append_scalar(out, {Kind::timestamp_ntz}, {.integer = micros});
  out[out.rfind('T')] = ' ';
  if (micros % kMicrosPerSecond != 0) out.erase(out.find_last_not_of('0') + 1);
}

}  // namespace

std::optional<bool> read_boolean(std::string_view text) {
  constexpr auto kWords = std::to_array<std::string_view>({"true", "false", "t", "f", "yes", "no", "y", "n", "1", "0"});
  for (size_t index = 0; index < kWords.size(); ++index) {
    if (equals_ignoring_case(without_blanks(text), kWords[index])) return index % 2 == 0;
  }
  return std::nullopt;
}

std::optional<int64_t> read_integer(std::string_view text) {
  text = without_plus(without_blanks(text));
  int64_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  return error == std::errc() && end == text.end() ? std::optional(value) : std::nullopt;
}

template <typename Real>
std::optional<Real> read_real(std::string_view text) {
  text = without_plus(without_blanks(text));
  Real value = 0;
  const auto result = fast_float::from_chars(text.begin(), text.end(), value);
  if (result.ec == std::errc::invalid_argument) return std::nullopt;
  const std::string_view rest(result.ptr, text.end());
  return rest.empty() || (rest.size() == 1 && std::string_view("dDfF").contains(rest)) ? std::optional(value)
                                                                                       : std::nullopt;
}
template std::optional<float> read_real(std::string_view);
template std::optional<double> read_real(std::string_view);

std::optional<Int128> read_decimal(std::string_view text, int scale) {
  TextCursor cursor(without_plus(without_blanks(text)));
  const bool is_negative = cursor.take('-');
  const std::string_view whole = cursor.take_digits();
  const std::string_view fraction = cursor.take('.') ? cursor.take_digits() : "";
  int exponent = 0;
  if (cursor.take_any_case("e")) {
    const bool lowers = !cursor.take('+') && cursor.take('-');
    if (!cursor.take_number(1, 4, exponent)) return std::nullopt;
    if (lowers) exponent = -exponent;
  }
  if (!cursor.done() || whole.size() + fraction.size() == 0) return std::nullopt;

  const auto digit = [&](size_t place) {
    return place < whole.size()                     ? whole[place] - '0'
           : place - whole.size() < fraction.size() ? fraction[place - whole.size()] - '0'
                                                    : 0;
  };
  const int64_t kept = std::ssize(whole) + exponent + scale;
  Int128 value = 0;
  for (int64_t place = 0; place < kept; ++place) {
    if (value >= power_of_ten(kDecimalDigits - 1)) return std::nullopt;
    value = value * 10 + digit(place);
  }
  if (kept >= 0 && digit(kept) >= 5) ++value;
  return is_negative ? -value : value;
}

std::optional<int64_t> read_date(std::string_view text) {
  TextCursor cursor(without_blanks(text));
  MomentFields fields;
  const std::optional<bool> has_day = take_date(cursor, fields);
  if (!has_day || !(cursor.done() || (*has_day && (cursor.take(' ') || cursor.take('T'))))) return std::nullopt;
  return fields.resolve().transform([](Moment moment) { return moment.micros / kMicrosPerDay; });
}

std::optional<int64_t> read_timestamp(std::string_view text, bool keeps_wall_clock) {
  TextCursor cursor(without_blanks(text));
  MomentFields fields;
  const std::optional<bool> has_day = take_date(cursor, fields);
  if (!has_day) return std::nullopt;
  fields.has_time = *has_day && (cursor.take(' ') || cursor.take('T'));
  if ((fields.has_time && !take_time(cursor, fields)) || !cursor.done()) return std::nullopt;
  if (keeps_wall_clock) fields.zone.reset();
  return fields.resolve().transform([](Moment moment) { return moment.micros; });
}

void append_spelling(std::string& out, ScalarType type, const Cell& value) {
  switch (type.kind) {
    case Kind::boolean:
      return append_scalar(out, type, {.integer = value.boolean() ? 1 : 0});
    case Kind::float32:
      return append_real(out, static_cast<float>(value.real()));
    case Kind::float64:
      return append_real(out, value.real());
    case Kind::decimal:
      return append_scalar(out, type, {.decimal = value.decimal()});
    case Kind::timestamp:
    case Kind::timestamp_ntz:
      return append_timestamp(out, value.integer());
    case Kind::string:
    case Kind::binary:
      return void(out += value.text());
    default:
      return append_scalar(out, type, {.integer = value.integer()});
  }
}

std::string quoted_value(ScalarType type, const Cell& value) {
  std::string text;
  append_spelling(text, type, value);
  return "'" + excerpt(text) + "'";
}

}  // namespace freshet::compute
