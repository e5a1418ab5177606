#include "engine/connectors/postgres/numeric.h"

#include <array>

#include "engine/connectors/postgres/message.h"
#include "engine/values/decimal.h"
#include "engine/values/traits.h"

namespace freshet::postgres {
namespace {

constexpr uint16_t kPlus = 0;
constexpr uint16_t kMinus = 0x4000;
constexpr uint16_t kInfinity = 0xD000;
constexpr uint16_t kMinusInfinity = 0xF000;

int places_of(uint32_t digit) { return 1 + (digit >= 10 ? 1 : 0) + (digit >= 100 ? 1 : 0) + (digit >= 1000 ? 1 : 0); }

std::array<char, 4> spelled(uint32_t digit) {
  const auto place = [=](uint32_t unit) { return static_cast<char>('0' + digit / unit % 10); };
  return {place(1000), place(100), place(10), place(1)};
}

}  // namespace

Numeric::Numeric(std::string_view bytes) {
  Message in(bytes);
  count_ = in.take<uint16_t>();
  weight_ = in.take<int16_t>();
  sign_ = in.take<uint16_t>();
  shown_scale_ = in.take<uint16_t>();
  digits_ = in.bytes(2 * count_);
}

uint32_t Numeric::digit(int index) const {
  if (index < 0 || index >= count_) return 0;
  return static_cast<uint8_t>(digits_[2 * index]) << 8 | static_cast<uint8_t>(digits_[2 * index + 1]);
}

std::optional<Int128> Numeric::unscaled(ScalarType type) const {
  if (sign_ != kPlus && sign_ != kMinus) return std::nullopt;
  if (count_ == 0) return 0;
  // The power of ten that the last digit's unit has in the result.
  const int shift = 4 * (weight_ + 1 - count_) + type.scale;
  if (shift <= -4 || 4 * weight_ + places_of(digit(0)) > type.precision - type.scale) return std::nullopt;
  Int128 value = 0;
  for (int index = 0; index + 1 < count_; ++index) value = value * 10'000 + digit(index);
  const uint32_t last = digit(count_ - 1);
  if (shift >= 0) {
    value = (value * 10'000 + last) * power_of_ten(shift);
  } else {
    const auto divisor = static_cast<uint32_t>(power_of_ten(-shift));
    if (last % divisor != 0) return std::nullopt;
    value = value * power_of_ten(4 + shift) + last / divisor;
  }
  return sign_ == kMinus ? -value : value;
}

void Numeric::print(std::string& out) const {
  if (sign_ != kPlus && sign_ != kMinus) {
    out += sign_ == kInfinity ? "Infinity" : sign_ == kMinusInfinity ? "-Infinity" : "NaN";
    return;
  }
  if (sign_ == kMinus) out += '-';
  const uint32_t first = weight_ < 0 ? 0 : digit(0);
  out.append(spelled(first).data() + 4 - places_of(first), places_of(first));
  for (int index = 1; index <= weight_; ++index) out.append(spelled(digit(index)).data(), 4);
  if (shown_scale_ > 0) out += '.';
  for (int index = weight_ + 1, left = shown_scale_; left > 0; ++index, left -= 4) {
    out.append(spelled(digit(index)).data(), std::min(left, 4));
  }
}

}  // namespace freshet::postgres
