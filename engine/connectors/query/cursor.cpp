#include "engine/connectors/query/cursor.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <ranges>

#include "engine/base/ascii.h"
#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/schema/type_text.h"
#include "engine/values/moment.h"
#include "engine/values/number.h"
#include "engine/values/print.h"

namespace freshet {
namespace {

constexpr int64_t kHourUs = 3'600 * kMicrosPerSecond;
/// The furthest that a zone is ahead of UTC, and behind it.
constexpr int64_t kEasternmostUs = 14 * kHourUs;
constexpr int64_t kWesternmostUs = 12 * kHourUs;
/// A value is trusted with so many others above it, or with a few that have so many rows.
constexpr size_t kManyValues = 1000;
constexpr size_t kFewValues = 2;
constexpr uint64_t kManyRows = 100'000;

/// Turns a double's bits into an integer of the same order, and back.
int64_t in_order(int64_t bits) { return bits < 0 ? bits ^ INT64_MAX : bits; }

Int128 rank_of(Kind kind, Scalar value) {
  if (kind == Kind::decimal) return value.decimal;
  return is_real(kind) ? in_order(std::bit_cast<int64_t>(value.real)) : value.integer;
}

Scalar scalar_of(Kind kind, Int128 rank) {
  if (kind == Kind::decimal) return {.decimal = rank};
  const auto integer = static_cast<int64_t>(rank);
  return is_real(kind) ? Scalar{.real = std::bit_cast<double>(in_order(integer))} : Scalar{.integer = integer};
}

CursorValue value_of(Int128 rank) { return {reinterpret_cast<const char*>(&rank), sizeof rank}; }

Int128 rank_of(const CursorValue& value) {
  Int128 rank = 0;
  std::memcpy(&rank, value.data(), std::min(value.size(), sizeof rank));
  return rank;
}

/// Rounded up.
int64_t in_units(Kind kind, int64_t us) { return kind == Kind::date ? (us + kMicrosPerDay - 1) / kMicrosPerDay : us; }

bool holds(const Type& type, Int128 rank) {
  switch (type.kind) {
    case Kind::boolean:
      return true;
    case Kind::decimal:
      return static_cast<long double>(-rank) < std::pow(10.0L, type.precision);
    case Kind::date:
      return in_calendar_range(static_cast<int64_t>(rank) * kMicrosPerDay);
    case Kind::timestamp:
    case Kind::timestamp_ntz:
      return in_calendar_range(static_cast<int64_t>(rank));
    default:
      return rank >= -(Int128{1} << (8 * value_width(type.kind) - 1));
  }
}

}  // namespace

size_t find_column(const Type& columns, std::string_view name, std::string_view flag, const SyncSettings& settings) {
  if (const Field* field = columns.find(name)) return static_cast<size_t>(field - columns.fields.data());
  const std::string names = printable(comma_list(columns.fields, &Field::name));
  fail(Exit::usage, "{} names {}, which {} lacks; its columns are {}", flag, printable(name), settings.from, names);
}

Cursor::Cursor(const Type& columns, const SyncSettings& settings)
    : column_(find_column(columns, settings.cursor, "--cursor", settings)), type_(columns.fields[column_].type) {
  if (is_nested(type_.kind) || type_.kind == Kind::null) {
    fail(Exit::usage, "--cursor {} is of type {}, which has no order; name a number, date, time, string or binary",
         settings.cursor, type_text(type_));
  }
  read_lookback(settings);
}

bool Cursor::is_time() const { return is_zoneless() || type_.kind == Kind::timestamp; }

void Cursor::read_lookback(const SyncSettings& settings) {
  const std::string& text = settings.lookback;
  if (is_time()) {
    // A wall clock goes back an hour each autumn.
    int64_t us = kApplicationLagUs + (is_zoneless() ? kHourUs : 0);
    if (!text.empty()) us = std::chrono::ceil<std::chrono::microseconds>(parse_duration(text)).count();
    has_own_lookback_ = !text.empty() && us > 0;
    // Its values cannot be held against the server's clock, so some may be from the moments in which a read began.
    if (is_zoneless()) us = std::max(us, 2 * kMicrosPerSecond);
    lookback_.integer = in_units(type_.kind, us);
    return;
  }
  if (text.empty() || text == "0") return;
  if (!has_ranks() || type_.kind == Kind::boolean) {
    fail(Exit::usage, "--lookback needs a cursor that is a number, date or time, and {} is of type {}; leave it out",
         settings.cursor, type_text(type_));
  }
  const ScalarType wide = type_.kind == Kind::decimal ? ScalarType{Kind::decimal, 37, type_.scale}
                                                      : ScalarType{is_real(type_.kind) ? Kind::float64 : Kind::int64};
  Number number;
  if (text.starts_with('-') || !number.read(text, '.', true) || !number.convert(wide, lookback_)) {
    fail(Exit::usage, "--lookback {} does not suit the cursor {}, which is of type {}; give a number such as 1000",
         printable(text), settings.cursor, type_text(type_));
  }
  has_own_lookback_ = rank_of(type_.kind, lookback_) > 0;
}

std::optional<Column> Cursor::floor_below(const CursorValue& value) const {
  Column floor(type_);
  if (!has_ranks()) {
    floor.append_text(value);
  } else if (is_real(type_.kind)) {
    floor.append_scalar({.real = scalar_of(type_.kind, rank_of(value)).real - lookback_.real});
  } else {
    const Int128 rank = rank_of(value) - rank_of(type_.kind, lookback_);
    if (!holds(type_, rank)) return std::nullopt;
    floor.append_scalar(scalar_of(type_.kind, rank));
  }
  floor.seal();
  return floor;
}

CursorValue Cursor::earlier(const CursorValue& time, int64_t us) const {
  return value_of(rank_of(time) - in_units(type_.kind, us));
}

std::optional<CursorValue> Cursor::lower(const std::optional<CursorValue>& left,
                                         const std::optional<CursorValue>& right) {
  if (!left || !right) return std::nullopt;
  return rank_of(*left) < rank_of(*right) ? left : right;
}

std::string Cursor::shown(const CursorValue& value) const {
  if (type_.kind == Kind::string) return excerpt(value);
  std::string text;
  if (has_ranks()) {
    append_scalar(text, type_.scalar(), scalar_of(type_.kind, rank_of(value)));
    return text;
  }
  for (const unsigned char byte : value.substr(0, 30)) text += formatted("{:02X}", byte);
  return "0x" + text;
}

CursorTop::CursorTop(const Cursor& cursor, int64_t now_us, bool is_wary)
    : cursor_(cursor), now_us_(now_us), is_wary_(is_wary) {}

void CursorTop::add(const Column& values) {
  const bool is_time = cursor_.is_time();
  const int64_t unit_us = values.kind == Kind::date ? kMicrosPerDay : 1;
  const int64_t past_us = now_us_ - (cursor_.is_zoneless() ? kWesternmostUs : 0);
  // From the end, since values mostly rise.
  for (size_t row = values.length; row-- > 0;) {
    if (!values.is_valid(row)) continue;
    if (!cursor_.has_ranks()) {
      place_.second = values.text(row);
      // As most collations do.
      if (values.kind == Kind::string) {
        for (char& c : place_.second) c = ascii_lower(c);
      }
      count(values.text(row));
      continue;
    }
    const Scalar value = values.scalar(row);
    if (is_real(values.kind) && !std::isfinite(value.real)) continue;
    const Int128 rank = place_.first = rank_of(values.kind, value);
    if (is_time && rank * unit_us <= past_us) {
      latest_past_ = std::max(rank, latest_past_.value_or(rank));
    } else if (is_time && (is_wary_ || rank * unit_us > now_us_)) {
      saw_future_ = saw_future_ || rank * unit_us > now_us_ + kEasternmostUs + kHourUs;
    } else {
      count({});
    }
  }
}

void CursorTop::count(std::string_view text) {
  if (ties_.size() > kManyValues && place_ < ties_.begin()->first) return;
  Tie& tie = ties_[place_];
  if (tie.rows++ == 0) tie.value = cursor_.has_ranks() ? value_of(place_.first) : CursorValue(text);
  if (ties_.size() > kManyValues + 1) ties_.erase(ties_.begin());
}

std::optional<CursorValue> CursorTop::trusted() const {
  size_t values_above = 0;
  uint64_t rows_above = 0;
  for (const Tie& tie : ties_ | std::views::values | std::views::reverse) {
    if (values_above >= (rows_above >= kManyRows ? kFewValues : kManyValues)) return tie.value;
    ++values_above;
    rows_above += tie.rows;
  }
  return latest_past_.transform(value_of);
}

std::optional<CursorValue> CursorTop::highest() const {
  return ties_.empty() ? std::nullopt : std::optional(ties_.rbegin()->second.value);
}

}  // namespace freshet
