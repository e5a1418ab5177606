#include "datasets/value_text.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>
#include <cmath>
#include <cstdlib>

namespace freshet {
namespace {

char* put_digits(char* out, uint32_t value, int digits) {
  for (int place = digits - 1; place >= 0; --place, value /= 10) out[place] = static_cast<char>('0' + value % 10);
  return out + digits;
}

char* put_marked(char* out, char mark, uint32_t value, int digits) {
  *out = mark;
  return put_digits(out + 1, value, digits);
}

char* put_hex(char* out, uint64_t value, int digits) {
  for (; digits > 0; --digits, value >>= 4) *out++ = "0123456789abcdef"[value & 15];
  return out;
}

}  // namespace

int64_t unit_of_scale(int exponent) {
  static constexpr auto kPowers = std::to_array<int64_t>({1, 10, 100, 1'000, 10'000, 100'000, 1'000'000});
  return kPowers.at(exponent);
}

double times_power_of_ten(double value, int exponent) {
  static constexpr auto kPowers = [] {
    std::array<double, kMaxExponent + 1> powers = {1};
    for (size_t index = 1; index < powers.size(); ++index) powers[index] = powers[index - 1] * 10;
    return powers;
  }();
  return exponent < 0 ? value / kPowers.at(-exponent) : value * kPowers.at(exponent);
}

char* put_integer(char* out, int64_t value) { return std::to_chars(out, out + 20, value).ptr; }

char* put_fixed(char* out, int64_t scaled, int scale) {
  if (scaled < 0) *out++ = '-';
  const auto [whole, fraction] = std::div(std::abs(scaled), unit_of_scale(scale));
  return put_marked(put_integer(out, whole), '.', fraction, scale);
}

char* put_real(char* out, double value) {
  if (value != 0 && (std::abs(value) < 1e-4 || std::abs(value) >= 1e16)) {
    return std::to_chars(out, out + kMaxValueText, value, std::chars_format::scientific).ptr;
  }
  char* const end = std::to_chars(out, out + kMaxValueText, value, std::chars_format::fixed).ptr;
  return std::find(out, end, '.') == end ? put_marked(end, '.', 0, 1) : end;
}

char* put_date(char* out, int64_t days_since_1970) {
  const std::chrono::year_month_day date(std::chrono::sys_days{std::chrono::days(days_since_1970)});
  out = put_digits(out, static_cast<int>(date.year()), 4);
  out = put_marked(out, '-', static_cast<unsigned>(date.month()), 2);
  return put_marked(out, '-', static_cast<unsigned>(date.day()), 2);
}

char* put_timestamp(char* out, int64_t microseconds_since_1970, int scale) {
  const auto seconds = static_cast<uint32_t>(microseconds_since_1970 % kMicrosecondsInDay / 1'000'000);
  out = put_date(out, microseconds_since_1970 / kMicrosecondsInDay);
  out = put_marked(out, 'T', seconds / 3600, 2);
  out = put_marked(out, ':', seconds / 60 % 60, 2);
  out = put_marked(out, ':', seconds % 60, 2);
  if (scale > 0) out = put_marked(out, '.', microseconds_since_1970 % 1'000'000 / unit_of_scale(6 - scale), scale);
  *out = 'Z';
  return out + 1;
}

char* put_uuid(char* out, Dice& dice) {
  const uint64_t front = dice.bits();
  const uint64_t back = dice.bits();
  put_hex(out, front, 8);
  put_hex(out + 9, front >> 32, 4);
  put_hex(out + 15, front >> 48, 3);
  put_hex(out + 20, back, 3);
  put_hex(out + 24, back >> 12, 12);
  out[8] = out[13] = out[18] = out[23] = '-';
  out[14] = '4';
  out[19] = "89ab"[back >> 62];
  return out + 36;
}

}  // namespace freshet
