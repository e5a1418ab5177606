#include "engine/streaming/event_times.h"

#include <algorithm>

#include "engine/base/text.h"
#include "engine/schema/plan.h"
#include "engine/values/moment.h"

namespace freshet {
namespace {

void check_is_time(const Operand& time) {
  const Kind kind = time.type().kind;
  if (kind == Kind::null || (kind >= Kind::date && kind <= Kind::string)) return;
  fail_at(0, "{0} needs a timestamp, a date or text, and this is {1}{2}", time.flag(), excerpt(type_text(time.type())),
          is_number(kind)
              ? "; for a number since 1970 say its unit, as in 'timestamp_seconds(ts)', 'timestamp_millis(ts)' or "
                "'timestamp_micros(ts)'"
              : "");
}

/// Empty unless the seconds in `text` have a fraction of more than six digits.
std::string cut_to_micros(std::string_view text) {
  constexpr size_t kMicroDigits = 6;
  const size_t mark = text.find_first_of(".,", text.find(':'));
  if (mark == std::string_view::npos) return {};
  const size_t digits = TextCursor(text.substr(mark + 1)).take_digits().size();
  return digits > kMicroDigits ? std::string(text).erase(mark + 1 + kMicroDigits, digits - kMicroDigits) : "";
}

}  // namespace

EventTimes::EventTimes(const Operand& time, const ValueSettings& spellings) : reader_(spellings) {
  check_is_time(time);
  if (!reader_.zone_is_utc()) {
    TextCursor name(spellings.time_zone);
    zone_ = Zone::take_any(name).value();
  }
  const Kind own = time.type().kind;
  const bool keeps_wall_clock = (own == Kind::date || own == Kind::timestamp_ntz) && zone_.is_utc();
  kind_ = is_stand_in(time.type()) ? Kind::null : keeps_wall_clock ? Kind::timestamp_ntz : Kind::timestamp;
  are_plain_ = own == kind_ && own != Kind::null;
}

std::optional<int64_t> EventTimes::at(const Column& times, size_t row) const {
  if (times.kind == Kind::null || !times.is_valid(row)) return std::nullopt;
  if (are_plain_) return times.values.as<int64_t>()[row];
  if (times.kind == Kind::string) return spelled_by(times.text(row));
  constexpr int64_t kMostDays = INT64_MAX / kMicrosPerDay;
  const int64_t value = times.scalar(row).integer;
  const int64_t local_us = times.kind == Kind::date ? std::clamp(value, -kMostDays, kMostDays) * kMicrosPerDay : value;
  return in_calendar_range(local_us) ? zone_.to_utc(local_us) : local_us;
}

std::optional<int64_t> EventTimes::spelled_by(std::string_view text) const {
  Scalar value{};
  const auto reads = [&](std::string_view one) {
    return !one.empty() && reader_.convert(one, Origin::field, {Kind::timestamp}, {}, value);
  };
  return reads(cut_to_micros(text)) || reads(text) ? std::optional(value.integer) : std::nullopt;
}

TimeTexts EventTimes::survey(const Column& times) const {
  constexpr uint32_t kTimes =
      Traits::date | Traits::local_time | Traits::zoned_time | Traits::number_or_date | Traits::number_or_time;
  TimeTexts texts;
  if (times.kind != Kind::string) return texts;
  for (size_t row = 0; row < times.length && !texts.traits.has_any(Traits::text); ++row) {
    if (!times.is_valid(row) || trim(times.text(row)).empty()) continue;
    const Traits traits = reader_.classify(times.text(row), Origin::field);
    // One with nanoseconds is a time, though only text holds it.
    const bool is_junk = !traits.has_any(kTimes) && !spelled_by(times.text(row));
    is_junk ? void(texts.has_junk = true) : texts.traits.merge(traits);
  }
  return texts;
}

}  // namespace freshet
