#include "engine/values/print.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>
#include <cmath>
#include <string_view>

namespace freshet {
namespace {

namespace chrono = std::chrono;

/// Writes the last `kWidth` digits of `value`, which is not negative.
template <size_t kWidth>
void put_digits(char* at, int64_t value) {
  auto rest = static_cast<uint64_t>(value);
#pragma GCC unroll 6
  for (size_t place = kWidth; place-- > 0; rest /= 10) at[place] = static_cast<char>('0' + rest % 10);
}

template <typename Real>
void append_real(std::string& out, Real value) {
  if (std::isnan(value)) {
    out += "NaN";
  } else if (std::isinf(value)) {
    out += value < 0 ? "-Infinity" : "Infinity";
  } else {
    std::array<char, 32> buffer;
    const std::string_view text(buffer.data(), std::to_chars(buffer.begin(), buffer.end(), value).ptr);
    out += text;
    if (text.find_first_of(".e") == std::string_view::npos) out += ".0";
  }
}

void append_decimal(std::string& out, Int128 unscaled, int scale) {
  if (unscaled < 0) out += '-';
  const size_t start = out.size();
  for (int place = 0; unscaled != 0 || place <= scale; ++place, unscaled /= 10) {
    if (place == scale && scale != 0) out += '.';
    out += static_cast<char>('0' + std::abs(static_cast<int>(unscaled % 10)));
  }
  std::reverse(out.begin() + static_cast<ptrdiff_t>(start), out.end());
}

void append_date(std::string& out, int64_t days) {
  // Other writers' tables may hold years past std::chrono's. The calendar repeats every 400.
  constexpr int64_t kDaysIn400Years = 146'097;
  const chrono::year_month_day date{chrono::sys_days(chrono::days(days % kDaysIn400Years))};
  const int64_t year = static_cast<int>(date.year()) + days / kDaysIn400Years * 400;
  if (year < 0) out += '-';
  if (std::abs(year) >= 10'000) out += std::to_string(std::abs(year) / 10'000);
  auto text = std::to_array("YYYY-MM-DD");
  put_digits<4>(text.data(), std::abs(year));
  put_digits<2>(&text[5], static_cast<unsigned>(date.month()));
  put_digits<2>(&text[8], static_cast<unsigned>(date.day()));
  out.append(text.data(), text.size() - 1);
}

void append_timestamp(std::string& out, int64_t micros) {
  const int64_t rest = micros % kMicrosPerDay;
  append_date(out, micros / kMicrosPerDay - (rest < 0 ? 1 : 0));
  const chrono::hh_mm_ss clock{chrono::microseconds(rest < 0 ? rest + kMicrosPerDay : rest)};
  auto text = std::to_array("Thh:mm:ss.ffffff");
  put_digits<2>(&text[1], clock.hours().count());
  put_digits<2>(&text[4], clock.minutes().count());
  put_digits<2>(&text[7], clock.seconds().count());
  put_digits<6>(&text[10], clock.subseconds().count());
  out.append(text.data(), clock.subseconds().count() != 0 ? text.size() - 1 : 9);
}

}  // namespace

void append_scalar(std::string& out, ScalarType type, Scalar value) {
  switch (type.kind) {
    case Kind::boolean:
      out += value.integer != 0 ? "true" : "false";
      break;
    case Kind::float32:
      append_real(out, static_cast<float>(value.real));
      break;
    case Kind::float64:
      append_real(out, value.real);
      break;
    case Kind::decimal:
      append_decimal(out, value.decimal, type.scale);
      break;
    case Kind::date:
      append_date(out, value.integer);
      break;
    case Kind::timestamp:
    case Kind::timestamp_ntz:
      append_timestamp(out, value.integer);
      if (type.kind == Kind::timestamp) out += 'Z';
      break;
    default:
      out += std::to_string(value.integer);
  }
}

}  // namespace freshet
