#include "engine/parquet/bounds.h"

#include <algorithm>
#include <array>
#include <bit>
#include <limits>
#include <type_traits>

#include "engine/base/text.h"
#include "engine/parquet/physical_type.h"

namespace freshet {
namespace {

constexpr size_t kBoundBytes = LeafStatistics::kBoundBytes;

/// Byte order, eight bytes at a time. Reads up to seven bytes past either text.
[[gnu::always_inline]] inline bool precedes(std::string_view left, std::string_view right) {
  const size_t shared = std::min(left.size(), right.size());
  for (size_t at = 0; at < shared; at += sizeof(uint64_t)) {
    uint64_t ours = 0;
    uint64_t theirs = 0;
    std::memcpy(&ours, left.data() + at, sizeof ours);
    std::memcpy(&theirs, right.data() + at, sizeof theirs);
    if (ours == theirs) continue;
    if (at + static_cast<size_t>(std::countr_zero(ours ^ theirs)) / 8 >= shared) break;
    return std::byteswap(ours) < std::byteswap(theirs);
  }
  return left.size() < right.size();
}

/// The first eight bytes, filled up with zeros, as a number. Where two of these differ, they order their texts.
uint64_t prefix_of(std::string_view text) {
  uint64_t word = 0;
  std::memcpy(&word, text.data(), sizeof word);
  const size_t half_bits = 4 * std::min(text.size(), sizeof word);
  return std::byteswap(word) & ~(UINT64_MAX >> half_bits >> half_bits);
}

/// A text above all that start with `prefix`, if there is one. UTF-8 stays valid: only a character's last byte grows.
std::optional<std::string> above_prefix(std::string_view prefix, bool is_utf8) {
  for (size_t size = prefix.size(); size > 0; --size) {
    const auto last = static_cast<uint8_t>(prefix[size - 1]);
    const bool ends_character = size == prefix.size() || starts_character(prefix[size]);
    if (is_utf8 ? !ends_character || last == 0x7F || last >= 0xBF : last == 0xFF) continue;
    std::string above(prefix.substr(0, size));
    above.back() = static_cast<char>(last + 1);
    return above;
  }
  return std::nullopt;
}

template <typename T>
std::string bytes_of(T value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

std::string plain_number(ScalarType type, Scalar value) {
  switch (physical_type(type)) {
    case Physical::boolean:
      return bytes_of(static_cast<uint8_t>(value.decimal));
    case Physical::int32:
      return bytes_of(static_cast<int32_t>(value.decimal));
    case Physical::int64:
      return bytes_of(static_cast<int64_t>(value.decimal));
    case Physical::float32:
      return bytes_of(static_cast<float>(value.real));
    case Physical::float64:
      return bytes_of(value.real);
    default:
      std::string bytes(decimal_bytes(type.precision), '\0');
      store_wide_decimal(value.decimal, bytes.size(), bytes.data());
      return bytes;
  }
}

}  // namespace

template <typename T>
void Bounds::add_numbers(std::span<const T> values) {
  if (values.empty()) return;
  constexpr bool kReal = std::is_floating_point_v<T>;
  // Independent lanes, so that no comparison waits for the one before. A NaN compares false and changes no lane.
  constexpr size_t kLanes = 4;
  std::array<T, kLanes> least;
  std::array<T, kLanes> greatest;
  least.fill(kReal ? std::numeric_limits<T>::infinity() : values[0]);
  greatest.fill(kReal ? -std::numeric_limits<T>::infinity() : values[0]);
  bool has_nan = false;
  const auto add_to_lane = [&](size_t lane, T value) {
    least[lane] = value < least[lane] ? value : least[lane];
    greatest[lane] = value > greatest[lane] ? value : greatest[lane];
    if constexpr (kReal) has_nan |= __builtin_isnan(value);
  };
  size_t at = 0;
  for (; at + kLanes <= values.size(); at += kLanes) {
#pragma GCC unroll 4
    for (size_t lane = 0; lane < kLanes; ++lane) add_to_lane(lane, values[at + lane]);
  }
  for (; at < values.size(); ++at) add_to_lane(0, values[at]);

  has_nan_ |= has_nan;
  if constexpr (kReal) {
    add_real_range(std::ranges::min(least), std::ranges::max(greatest));
  } else {
    add_range(std::ranges::min(least), std::ranges::max(greatest));
  }
}

template void Bounds::add_numbers(std::span<const int32_t>);
template void Bounds::add_numbers(std::span<const int64_t>);
template void Bounds::add_numbers(std::span<const Int128>);
template void Bounds::add_numbers(std::span<const float>);
template void Bounds::add_numbers(std::span<const double>);

void Bounds::add_texts(const Buffer& plain) {
  if (plain.empty()) return;
  std::string_view least = plain_text_at(plain.data());
  std::string_view greatest = least;
  const char* const end = plain.data() + plain.size();
  uint64_t low = prefix_of(least);
  uint64_t high = low;
  for (const char* at = least.end(); at < end;) {
    const std::string_view text = plain_text_at(at);
    at = text.end();
    const uint64_t prefix = prefix_of(text);
    if (low < prefix && prefix < high) continue;
    if (prefix >= high && precedes(greatest, text)) {
      greatest = text;
      high = prefix;
    } else if (prefix <= low && precedes(text, least)) {
      least = text;
      low = prefix;
    }
  }
  add_text_range(least.substr(0, kBoundBytes + 1), greatest.substr(0, kBoundBytes + 1));
}

void Bounds::add(const Bounds& other) {
  has_nan_ |= other.has_nan_;
  if (!other.bounded_) return;
  if (physical_type(type_) == Physical::byte_array) {
    add_text_range(other.min_text_, other.max_text_);
  } else if (is_real(type_.kind)) {
    add_real_range(other.min_.real, other.max_.real);
  } else {
    add_range(other.min_.decimal, other.max_.decimal);
  }
}

void Bounds::add_range(Int128 least, Int128 greatest) {
  if (!bounded_ || least < min_.decimal) min_.decimal = least;
  if (!bounded_ || greatest > max_.decimal) max_.decimal = greatest;
  bounded_ = true;
}

void Bounds::add_real_range(double least, double greatest) {
  if (least > greatest) return;
  // The two zeros compare equal, so the format asks for the bound that covers both.
  if (!bounded_ || least < min_.real) min_.real = least == 0 ? -0.0 : least;
  if (!bounded_ || greatest > max_.real) max_.real = greatest == 0 ? 0.0 : greatest;
  bounded_ = true;
}

void Bounds::add_text_range(std::string_view least, std::string_view greatest) {
  if (!bounded_ || least < min_text_) min_text_ = least;
  if (!bounded_ || greatest > max_text_) max_text_ = greatest;
  bounded_ = true;
}

std::string_view Bounds::cut(std::string_view text) const {
  if (text.size() <= kBoundBytes) return text;
  size_t size = kBoundBytes;
  while (type_.kind == Kind::string && size > 0 && !starts_character(text[size])) --size;
  return text.substr(0, size);
}

std::optional<FooterBounds> Bounds::for_footer() const {
  if (!bounded_ || has_nan_) return std::nullopt;
  if (physical_type(type_) != Physical::byte_array) {
    return FooterBounds{plain_number(type_, min_), plain_number(type_, max_)};
  }
  const bool max_is_exact = max_text_.size() <= kBoundBytes;
  auto max = max_is_exact ? max_text_ : above_prefix(cut(max_text_), type_.kind == Kind::string);
  if (!max) return std::nullopt;
  return FooterBounds{std::string(cut(min_text_)), std::move(*max), min_text_.size() <= kBoundBytes, max_is_exact};
}

void Bounds::describe(LeafStatistics& leaf) const {
  leaf.bounded = bounded_;
  leaf.has_nan = has_nan_;
  if (is_real(type_.kind) || type_.kind == Kind::decimal) {
    leaf.min = min_;
    leaf.max = max_;
  } else {
    leaf.min.integer = static_cast<int64_t>(min_.decimal);
    leaf.max.integer = static_cast<int64_t>(max_.decimal);
  }
  leaf.min_text = cut(min_text_);
  leaf.max_text = cut(max_text_);
  leaf.max_is_cut = max_text_.size() > kBoundBytes;
}

}  // namespace freshet
