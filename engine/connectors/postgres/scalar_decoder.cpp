#include "engine/connectors/postgres/scalar_decoder.h"

#include <simdutf.h>

#include <charconv>
#include <cmath>
#include <limits>

#include "engine/base/text.h"
#include "engine/connectors/postgres/message.h"
#include "engine/connectors/postgres/numeric.h"
#include "engine/connectors/postgres/spelling.h"
#include "engine/delta/readable_days.h"
#include "engine/values/date_spellings.h"
#include "engine/values/number.h"

namespace freshet::postgres {
namespace {

constexpr int64_t kFirstServerDay = kFirstDay - kEpochDays;
constexpr int64_t kEndServerDay = kLastDay + 1 - kEpochDays;

template <typename T>
[[gnu::always_inline]] inline bool put(Column& column, T value) {
  // Text has only one NaN.
  if constexpr (std::is_floating_point_v<T>) value = std::isnan(value) ? std::numeric_limits<T>::quiet_NaN() : value;
  column.append(value);
  return true;
}

template <typename T>
T parsed(std::string_view text) {
  T value{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc() || end != text.end()) fail_malformed();
  return value;
}

/// Every locale prints all of the digits, and a minus or parentheses.
Int128 money_of(std::string_view text) {
  Int128 value = 0;
  for (const char c : text) value = c >= '0' && c <= '9' ? value * 10 + (c - '0') : value;
  return text.find_first_of("-(") == std::string_view::npos ? value : -value;
}

void append_bytea(std::string_view text, Column& column) {
  if (!text.starts_with("\\x") || text.size() % 2 != 0) fail_malformed();
  const auto value_of = [](char digit) { return (digit & 15) + (digit >> 6) * 9; };
  char* out = column.bytes.extend(text.size() / 2 - 1);
  for (size_t at = 2; at < text.size(); at += 2)
    *out++ = static_cast<char>(value_of(text[at]) << 4 | value_of(text[at + 1]));
  column.end_entries(column.bytes.size());
}

/// Nothing outside the years 1 to 9999.
std::optional<int64_t> micros_of(std::string_view text) {
  if (text.size() < 5 || text[4] != '-' || text.ends_with("BC")) return std::nullopt;
  const std::optional<WrittenMoment> written = read_written_moment(text);
  if (!written) fail_malformed();
  return written->moment.micros;
}

}  // namespace

bool ScalarDecoder::append_string(std::string_view text, Column& column) {
  if (text_is_unchecked_ && !simdutf::validate_utf8(text.data(), text.size())) [[unlikely]] {
    text_ = escape_bytes(text);
    return false;
  }
  column.append_text(text);
  return true;
}

bool ScalarDecoder::append_binary(const ValueType& type, std::string_view bytes, Column& column) {
  Message in(bytes);
  const auto cleared = [this]() -> std::string& { return text_.clear(), text_; };
  switch (type.form) {
    case Form::boolean:
      column.append_boolean(in.take<uint8_t>() != 0);
      return true;
    case Form::int16:
      return put(column, in.take<int16_t>());
    case Form::int32:
      return put(column, in.take<int32_t>());
    case Form::int64:
      return put(column, in.take<int64_t>());
    case Form::oid:
      return put<int64_t>(column, in.take<uint32_t>());
    case Form::float32:
      return put(column, std::bit_cast<float>(in.take<uint32_t>()));
    case Form::float64:
      return put(column, std::bit_cast<double>(in.take<uint64_t>()));
    case Form::money:
      return put<Int128>(column, in.take<int64_t>());
    case Form::text:
      return append_string(bytes, column);
    case Form::jsonb:
      if (in.take<uint8_t>() != 1) fail_malformed();
      return append_string(in.rest(), column);
    case Form::bytea:
      column.append_text(bytes);
      return true;
    case Form::date: {
      const auto days = in.take<int32_t>();
      if (days >= kFirstServerDay && days < kEndServerDay) return put(column, static_cast<int32_t>(days + kEpochDays));
      print_date(cleared(), days);
      return false;
    }
    case Form::timestamp: {
      const auto micros = in.take<int64_t>();
      if (micros >= kFirstServerDay * kMicrosPerDay && micros < kEndServerDay * kMicrosPerDay) {
        return put(column, micros + kEpochUs);
      }
      print_timestamp(cleared(), micros, type.scalar.kind == Kind::timestamp);
      return false;
    }
    case Form::numeric: {
      const Numeric number(bytes);
      const bool is_decimal = type.scalar.kind == Kind::decimal;
      if (const auto unscaled = is_decimal ? number.unscaled(type.scalar) : std::nullopt) return put(column, *unscaled);
      number.print(cleared());
      if (is_decimal) return false;
      break;
    }
    case Form::uuid:
      print_uuid(cleared(), bytes);
      break;
    case Form::time:
      print_time(cleared(), bytes);
      break;
    case Form::timetz:
      print_time_with_zone(cleared(), bytes);
      break;
    case Form::interval:
      print_interval(cleared(), bytes);
      break;
    case Form::other:
      fail_malformed();
  }
  column.append_text(text_);
  return true;
}

bool ScalarDecoder::append_text(const ValueType& type, std::string_view text, Column& column) {
  switch (type.scalar.kind) {
    case Kind::boolean:
      column.append_boolean(text == "t");
      return true;
    case Kind::int16:
      return put(column, parsed<int16_t>(text));
    case Kind::int32:
      return put(column, parsed<int32_t>(text));
    case Kind::int64:
      return put(column, parsed<int64_t>(text));
    case Kind::float32:
      return put(column, parsed<float>(text));
    case Kind::float64:
      return put(column, parsed<double>(text));
    case Kind::binary:
      append_bytea(text, column);
      return true;
    case Kind::decimal: {
      if (type.form == Form::money) return put(column, money_of(text));
      Number number;
      Scalar value;
      if (number.read(text, '.', true) && number.convert(type.scalar, value)) return put(column, value.decimal);
      break;
    }
    case Kind::date:
      if (const auto micros = micros_of(text)) return put(column, static_cast<int32_t>(*micros / kMicrosPerDay));
      break;
    case Kind::timestamp:
    case Kind::timestamp_ntz:
      if (const auto micros = micros_of(text)) return put(column, *micros);
      break;
    default:
      return append_string(text, column);
  }
  text_ = text;
  return false;
}

}  // namespace freshet::postgres
