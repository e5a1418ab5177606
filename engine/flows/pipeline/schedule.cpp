#include "engine/flows/pipeline/schedule.h"

#include <algorithm>
#include <charconv>

#include "engine/base/ascii.h"
#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/flows/option_value.h"

namespace freshet {
namespace {

using namespace std::chrono;

enum CronField : size_t { kMinute, kHour, kDay, kMonth, kWeekday };

struct FieldRule {
  std::string_view title;
  unsigned least;
  unsigned most;
  /// Of the values from `least` on.
  std::string_view names;
};
constexpr std::array<FieldRule, 5> kRules = {{{"minute", 0, 59},
                                              {"hour", 0, 23},
                                              {"day of the month", 1, 31},
                                              {"month", 1, 12, "jan,feb,mar,apr,may,jun,jul,aug,sep,oct,nov,dec"},
                                              {"weekday", 0, 7, "sun,mon,tue,wed,thu,fri,sat"}}};

constexpr std::array<std::pair<std::string_view, std::string_view>, 5> kShorthands = {{{"@hourly", "0 * * * *"},
                                                                                       {"@daily", "0 0 * * *"},
                                                                                       {"@weekly", "0 0 * * 0"},
                                                                                       {"@monthly", "0 0 1 * *"},
                                                                                       {"@yearly", "0 0 1 1 *"}}};
/// From one 29 February to the next that falls on a given weekday.
constexpr years kLongestGap(41);
constexpr int64_t kMinuteUs = 60'000'000;

unsigned value_of(std::string_view text, const FieldRule& rule) {
  const std::vector<std::string> names = split_list(rule.names);
  if (const auto name = std::ranges::find(names, fold_case(text)); name != names.end()) {
    return rule.least + (name - names.begin());
  }
  unsigned value = 0;
  const auto [end, problem] = std::from_chars(text.begin(), text.end(), value);
  if (problem != std::errc() || end != text.end() || value < rule.least || value > rule.most) {
    fail(Exit::usage, "'{}' is no {} from {} to {}", excerpt(text), rule.title, rule.least, rule.most);
  }
  return value;
}

std::bitset<64> values_of(std::string_view text, const FieldRule& rule) {
  std::bitset<64> values;
  for (const std::string& item : split_list(text)) {
    const size_t slash = item.find('/');
    const bool steps = slash != std::string::npos;
    const std::string range = item.substr(0, slash);
    const size_t dash = range.find('-');
    const unsigned step = steps ? value_of(item.substr(slash + 1), {"step", 1, rule.most}) : 1;
    const unsigned first = range == "*" ? rule.least : value_of(range.substr(0, dash), rule);
    unsigned last = range == "*" || steps ? rule.most : first;
    if (dash != std::string::npos) last = value_of(range.substr(dash + 1), rule);
    if (&rule == &kRules[kWeekday] && last == 0 && first > 0) last = rule.most;
    if (last < first) fail(Exit::usage, "the range {} runs backwards", excerpt(range));
    for (unsigned value = first; value <= last; value += step) values.set(value);
  }
  return values;
}

}  // namespace

Cron::Cron(std::string_view text, Zone zone) : zone_(zone) {
  for (const auto& [name, meaning] : kShorthands) text = equals_ignoring_case(text, name) ? meaning : text;
  const std::vector<std::string> parts = split_list(text, ' ');
  if (parts.size() != kRules.size()) {
    fail(Exit::usage,
         "a schedule is \"continuous\", a duration such as \"5m\", @hourly, @daily, @weekly, @monthly, @yearly, or a "
         "crontab's five fields: minute, hour, day of the month, month and weekday");
  }
  for (size_t field = 0; field < parts.size(); ++field) fields_[field] = values_of(parts[field], kRules[field]);
  if (fields_[kWeekday][7]) fields_[kWeekday].set(0);
  takes_either_day_ = !parts[kDay].starts_with('*') && !parts[kWeekday].starts_with('*');
  next_ms(0);
}

bool Cron::names_day(sys_days day) const {
  const year_month_day date(day);
  const bool by_number = fields_[kDay][static_cast<unsigned>(date.day())];
  const bool by_name = fields_[kWeekday][weekday(day).c_encoding()];
  return fields_[kMonth][static_cast<unsigned>(date.month())] &&
         (takes_either_day_ ? by_number || by_name : by_number && by_name);
}

std::optional<int64_t> Cron::first_in_day(sys_days day, int64_t after_us) const {
  const bool is_hourly = fields_[kHour].count() == 24;
  const int64_t next_day_us = microseconds((day + days(2)).time_since_epoch()).count();
  const int64_t later_offset_us = zone_.to_local(next_day_us) - next_day_us;
  std::optional<int64_t> first;
  const auto offer = [&](int64_t time_us) {
    if (time_us > after_us && time_us < first.value_or(INT64_MAX)) first = time_us;
  };
  for (size_t minute = 0; minute < 24 * 60; ++minute) {
    if (!fields_[kHour][minute / 60] || !fields_[kMinute][minute % 60]) continue;
    const int64_t local_us = microseconds(day.time_since_epoch()).count() + static_cast<int64_t>(minute) * kMinuteUs;
    offer(zone_.to_utc(local_us));
    if (is_hourly && zone_.to_local(local_us - later_offset_us) == local_us) offer(local_us - later_offset_us);
  }
  return first;
}

int64_t Cron::next_ms(int64_t after_ms) const {
  const sys_days today(floor<days>(microseconds(zone_.to_local(after_ms * 1000))));
  for (sys_days day = today; day < today + kLongestGap; ++day) {
    if (!names_day(day)) continue;
    if (const std::optional<int64_t> first = first_in_day(day, after_ms * 1000)) return *first / 1000;
  }
  fail(Exit::usage, "that time never comes");
}

Schedule Schedule::parse(std::string_view text, Zone zone) {
  text = trim(text);
  if (equals_ignoring_case(text, "continuous")) return {};
  if (equals_ignoring_case(text.substr(0, 6), "every ")) text.remove_prefix(6);
  const bool is_duration = !text.empty() && is_digit(text.front()) && split_list(text, ' ').size() <= 2;
  if (!is_duration) return {.cron = Cron(text, zone)};
  const Duration interval = parse_duration(text);
  if (interval == Duration::zero()) fail(Exit::usage, "an interval must be longer than 0; or give \"continuous\"");
  return {.interval = interval};
}

}  // namespace freshet
