#include "engine/values/zone.h"

#include <algorithm>

#include "engine/base/ascii.h"

namespace freshet {
namespace {

namespace chrono = std::chrono;

std::optional<Zone> take_signed_offset(TextCursor& cursor, size_t least_hour_digits) {
  constexpr int kWidestMinutes = 18 * 60;
  TextCursor ahead = cursor;
  const bool west = ahead.take('-');
  int hours = 0;
  int minutes = 0;
  if ((!west && !ahead.take('+')) || !ahead.take_number(least_hour_digits, 2, hours)) return std::nullopt;
  const bool colon = ahead.take(':');
  if (!ahead.take_number(2, 2, minutes) && colon) return std::nullopt;
  if (minutes > 59 || hours * 60 + minutes > kWidestMinutes) return std::nullopt;
  cursor = ahead;
  return Zone((west ? -60 : 60) * (hours * 60 + minutes));
}

/// Searches without locate_zone's exception, since data may name an unknown region in every row.
const chrono::time_zone* find_region(std::string_view name) {
  const chrono::tzdb& database = chrono::get_tzdb();
  const bool known = std::ranges::binary_search(database.zones, name, {}, &chrono::time_zone::name) ||
                     std::ranges::binary_search(database.links, name, {}, &chrono::time_zone_link::name);
  return known ? database.locate_zone(name) : nullptr;
}

}  // namespace

std::optional<Zone> Zone::take_offset(TextCursor& cursor) {
  if (cursor.take('Z') || cursor.take('z')) return Zone();
  if (cursor.take("UTC") || cursor.take("GMT") || cursor.take("UT")) {
    return take_signed_offset(cursor, 1).value_or(Zone());
  }
  return take_signed_offset(cursor, 2);
}

std::optional<Zone> Zone::take_any(TextCursor& cursor) {
  TextCursor past_name = cursor;
  const std::string_view name =
      past_name.take_while([](char c) { return is_alphanumeric(c) || std::string_view("/_+-").contains(c); });
  TextCursor past_offset = cursor;
  if (const auto fixed = take_offset(past_offset); fixed && past_offset.rest().size() <= past_name.rest().size()) {
    cursor = past_offset;
    return fixed;
  }
  Zone zone;
  zone.region_ = name.empty() ? nullptr : find_region(name);
  if (zone.region_ == nullptr) return std::nullopt;
  cursor = past_name;
  return zone;
}

int64_t Zone::to_utc(int64_t local_micros) const {
  const chrono::local_time<chrono::microseconds> local{chrono::microseconds(local_micros)};
  const chrono::seconds offset =
      region_ == nullptr ? chrono::seconds(offset_seconds_) : region_->get_info(local).first.offset;
  return (local - offset).time_since_epoch().count();
}

int64_t Zone::to_local(int64_t utc_micros) const {
  const chrono::sys_time<chrono::microseconds> utc{chrono::microseconds(utc_micros)};
  const chrono::seconds offset = region_ == nullptr ? chrono::seconds(offset_seconds_) : region_->get_info(utc).offset;
  return (utc + offset).time_since_epoch().count();
}

}  // namespace freshet
