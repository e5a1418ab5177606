#include "engine/connectors/postgres/spelling.h"

#include <array>
#include <charconv>
#include <limits>

#include "engine/connectors/postgres/message.h"
#include "engine/values/print.h"
#include "engine/values/uuid_text.h"

namespace freshet::postgres {
namespace {

constexpr int64_t kMinuteUs = 60 * kMicrosPerSecond;
constexpr int64_t kHourUs = 60 * kMinuteUs;

void print_number(std::string& out, int64_t number, size_t least_digits = 1) {
  std::array<char, 24> buffer;
  const std::string_view digits(buffer.data(), std::to_chars(buffer.begin(), buffer.end(), number).ptr);
  if (digits.size() < least_digits) out.append(least_digits - digits.size(), '0');
  out += digits;
}

void print_seconds(std::string& out, int64_t micros, size_t least_digits) {
  print_number(out, micros / kMicrosPerSecond, least_digits);
  if (micros % kMicrosPerSecond == 0) return;
  print_number(out += '.', micros % kMicrosPerSecond, 6);
  while (out.back() == '0') out.pop_back();
}

void print_clock(std::string& out, int64_t micros) {
  print_number(out, micros / kHourUs, 2);
  print_number(out += ':', micros % kHourUs / kMinuteUs, 2);
  print_seconds(out += ':', micros % kMinuteUs, 2);
}

/// Returns false for any value but the two that stand for the infinities.
template <typename Integer>
bool print_infinity(std::string& out, Integer value) {
  using Limits = std::numeric_limits<Integer>;
  if (value != Limits::min() && value != Limits::max()) return false;
  out += value < 0 ? "-infinity" : "infinity";
  return true;
}

/// `clock` stands between the day and its era.
void print_day(std::string& out, int64_t days, std::string_view clock) {
  std::string iso;
  append_scalar(iso, {Kind::date}, {.integer = days + kEpochDays});
  int64_t year = 0;
  const char* month = std::from_chars(iso.data(), iso.data() + iso.size(), year).ptr;
  print_number(out, year > 0 ? year : 1 - year, 4);
  out.append(month).append(clock).append(year > 0 ? "" : " BC");
}

}  // namespace

void print_uuid(std::string& out, std::string_view bytes) {
  if (bytes.size() != kUuidSize) fail_malformed();
  out += UuidText(bytes).view();
}

void print_time(std::string& out, std::string_view bytes) { print_clock(out, Message(bytes).take<int64_t>()); }

void print_time_with_zone(std::string& out, std::string_view bytes) {
  Message in(bytes);
  print_clock(out, in.take<int64_t>());
  const int64_t seconds_west = in.take<int32_t>();
  print_clock(out += seconds_west > 0 ? '-' : '+', std::abs(seconds_west) * kMicrosPerSecond);
  for (int parts = 2; parts > 0 && out.ends_with(":00"); --parts) out.resize(out.size() - 3);
}

void print_interval(std::string& out, std::string_view bytes) {
  Message in(bytes);
  const auto micros = in.take<int64_t>();
  const auto days = in.take<int32_t>();
  const auto months = in.take<int32_t>();
  const bool has_extreme_days = days == (micros < 0 ? INT32_MIN : INT32_MAX) && months == days;
  if (has_extreme_days && print_infinity(out, micros)) return;
  if (micros == 0 && days == 0 && months == 0) return void(out += "PT0S");
  const auto print_part = [&](int64_t count, char unit) {
    if (count != 0) print_number(out, count), out += unit;
  };
  out += 'P';
  print_part(months / 12, 'Y');
  print_part(months % 12, 'M');
  print_part(days, 'D');
  if (micros != 0) out += 'T';
  print_part(micros / kHourUs, 'H');
  print_part(micros % kHourUs / kMinuteUs, 'M');
  if (micros % kMinuteUs == 0) return;
  if (micros < 0) out += '-';
  print_seconds(out, std::abs(micros % kMinuteUs), 1);
  out += 'S';
}

void print_date(std::string& out, int32_t days) {
  if (!print_infinity(out, days)) print_day(out, days, "");
}

void print_timestamp(std::string& out, int64_t micros, bool has_zone) {
  if (print_infinity(out, micros)) return;
  const int64_t of_day = (micros % kMicrosPerDay + kMicrosPerDay) % kMicrosPerDay;
  std::string clock = " ";
  print_clock(clock, of_day);
  print_day(out, (micros - of_day) / kMicrosPerDay, has_zone ? clock + "+00" : clock);
}

}  // namespace freshet::postgres
