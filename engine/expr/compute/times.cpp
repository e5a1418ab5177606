// Functions of dates and times. The session's zone is UTC.

#include <algorithm>

#include "engine/base/text.h"
#include "engine/expr/compute/calendar.h"
#include "engine/expr/compute/functions.h"
#include "engine/expr/compute/spellings.h"

namespace freshet::compute {
namespace {

using enum Kind;

constexpr const char* kOutOfRange = "a date or time lies outside the years 1 to 9999";
constexpr std::string_view kUsualPattern = "yyyy-MM-dd HH:mm:ss";

/// To a column of dates or timestamps.
void put_time(const Row& row, std::optional<Int128> micros) {
  if (!micros || *micros != static_cast<int64_t>(*micros) || !in_calendar_range(static_cast<int64_t>(*micros)))
    return row.fault(kOutOfRange);
  const auto value = static_cast<int64_t>(*micros);
  row.out.append_scalar({.integer = row.out.kind == date ? floor_divide(value, kMicrosPerDay) : value});
}

/// `function` gets the first argument in microseconds.
Term on_time(Kind result, const Terms& arguments, std::function<void(const Row&, int64_t micros)> function) {
  return by_rows(of(result), arguments, [function = std::move(function)](const Row& row) {
    int64_t micros = 0;
    const bool overflows = __builtin_mul_overflow(row[0].integer(), row[0].kind() == date ? kMicrosPerDay : 1, &micros);
    overflows || !in_calendar_range(micros) ? row.fault(kOutOfRange) : function(row, micros);
  });
}

/// By the first argument's text and the second's pattern, or else by a cast.
Term parsed(C call, Kind kind, std::string_view usual_pattern = {}) {
  if (is_time(call.kind(0)) || (call.size() == 1 && usual_pattern.empty())) {
    return cast(kind == date && is_number(call.kind(0)) ? call.as(0, string) : call[0], kind);
  }
  const std::string written = call.size() > 1 ? call.text(1) : std::string(usual_pattern);
  return by_rows(
      of(kind), {call.as(0, string)}, [pattern = DatePattern(written, "a pattern"), written](const Row& row) {
        if (const auto moment = pattern.read(row[0].text())) return put_time(row, moment->micros);
        row.fault(
            formatted("{} is no date or time of the pattern {}", quoted_value({string}, row[0]), excerpt(written)));
      });
}

Term parsed_or_null(C call) {
  return forgiving(call.arguments, [&](const Terms& values) {
    return parsed({call.name, values, call.written, call.binding}, call.name == "try_to_date" ? date : timestamp);
  });
}

Term spelled_time(const Term& time, std::string_view pattern) {
  return on_time(string, {time}, [compiled = DatePattern(pattern, "a pattern")](const Row& row, int64_t micros) {
    thread_local std::string text;
    text.clear();
    append_formatted(text, compiled, micros);
    row.out.append_text(text);
  });
}

/// Null if there is no such part.
Term time_part(std::string_view name, C call, size_t index) {
  constexpr auto kParts = std::to_array<std::pair<std::string_view, const char*>>({{"year", "year"},
                                                                                   {"quarter", "quarter"},
                                                                                   {"month", "month"},
                                                                                   {"week", "iso_week"},
                                                                                   {"weekofyear", "iso_week"},
                                                                                   {"day", "day"},
                                                                                   {"dayofmonth", "day"},
                                                                                   {"doy", "day_of_year"},
                                                                                   {"dayofyear", "day_of_year"},
                                                                                   {"weekday", "day_of_week"},
                                                                                   {"hour", "hour"},
                                                                                   {"minute", "minute"},
                                                                                   {"second", "second"}});
  if (name == "dayofweek" || name == "dow") {
    return by_rows(of(int32), {time_part("weekday", call, index)},
                   [](const Row& row) { put_integer(row, (row[0].integer() + 1) % 7 + 1); });
  }
  const auto* part = std::ranges::find(kParts, name, [](const auto& known) { return known.first; });
  if (part == kParts.end()) return nullptr;
  const bool is_of_day = name == "hour" || name == "minute" || name == "second";
  return kernel(part->second, of(int32),
                {call.as(index, is_of_day || is_timestamp(call.kind(index)) ? timestamp : date)});
}

Term named_time_part(C call) {
  const std::string name = fold_case(call.text(0));
  if (name == "second") {
    return by_rows(Type::of({decimal, 8, 6}), {call.as(1, timestamp)}, [](const Row& row) {
      row.out.append(Int128{row[0].integer() - truncated(row[0].integer(), {0, 60 * kMicrosPerSecond})});
    });
  }
  if (Term part = time_part(name, call, 1)) return part;
  fail(Exit::usage, "there is no field {}: use YEAR, QUARTER, MONTH, WEEK, DAY, DOW, DOY, HOUR, MINUTE or SECOND",
       excerpt(name));
}

Term start_of_period(C call) {
  const bool is_date = call.name == "trunc";
  const Kind kind = is_date ? date : timestamp;
  const std::optional<Period> period = period_named(call.text(is_date ? 1 : 0));
  if (!period || (is_date && period->months == 0 && period->micros <= kMicrosPerDay)) {
    fail(Exit::usage, "{} takes YEAR, QUARTER, MONTH{}", call.name,
         is_date ? " or WEEK" : ", WEEK, DAY, HOUR, MINUTE, SECOND, MILLISECOND or MICROSECOND");
  }
  return on_time(kind, {call.as(is_date ? 0 : 1, kind)},
                 [period](const Row& row, int64_t micros) { put_time(row, truncated(micros, *period)); });
}

int64_t unit_of(C call) {
  return call.name.ends_with("micros") ? 1 : call.name.ends_with("millis") ? 1000 : kMicrosPerSecond;
}

Term since_epoch(const Term& time, int64_t unit) {
  return by_rows(of(int64), {time}, [unit](const Row& row) { row.out.append(floor_divide(row[0].integer(), unit)); });
}

Term from_epoch(C call) {
  if (unit_of(call) == kMicrosPerSecond && call.name != "from_unixtime") return cast(call.number(0), timestamp);
  return by_rows(of(timestamp), {call.as(0, int64)},
                 [unit = unit_of(call)](const Row& row) { put_time(row, Int128{row[0].integer()} * unit); });
}

Term now(C call) { return constant({timestamp}, {.integer = call.binding.now_us}); }

void make_date(const Row& row) {
  const auto part = [&](size_t index) { return static_cast<int>(row[index].integer()); };
  const auto moment = MomentFields{.year = part(0), .month = part(1), .day = part(2)}.resolve();
  const bool is_near =
      part(0) >= 1 && part(0) <= 9999 && part(1) >= 1 && part(1) <= 12 && part(2) >= 1 && part(2) <= 31;
  moment&& is_near ? put_time(row, moment->micros)
                   : row.fault(formatted("there is no date {}-{}-{}", part(0), part(1), part(2)));
}

Term between_zones(C call) {
  const std::string name = call.text(1);
  TextCursor cursor(name);
  const std::optional<Zone> zone = Zone::take_any(cursor);
  if (!zone || !cursor.done()) fail(Exit::usage, "there is no time zone {}", excerpt(name));
  return on_time(timestamp, {call.as(0, timestamp)},
                 [zone, to_utc = call.name.starts_with("to")](const Row& row, int64_t micros) {
                   put_time(row, to_utc ? zone->to_utc(micros) : zone->to_local(micros));
                 });
}

constexpr Function kTimeFunctions[] = {
    {"current_timestamp,now,getdate", 0, 0, now},
    {"current_date,curdate", 0, 0, [](C call) { return cast(now(call), date); }},
    {"to_date", 1, 2, [](C call) { return parsed(call, date); }},
    {"to_timestamp", 1, 2, [](C call) { return parsed(call, timestamp); }},
    {"try_to_date,try_to_timestamp", 1, 2, parsed_or_null},
    {"date_format", 2, 2, [](C call) { return spelled_time(call.as(0, timestamp), call.text(1)); }},
    {"year,quarter,month,weekofyear,day,dayofmonth,dayofyear,dayofweek,weekday,hour,minute,second", 1, 1,
     [](C call) { return time_part(call.name, call, 0); }},
    {"date_part,datepart", 2, 2, named_time_part},
    {"date_trunc,trunc", 2, 2, start_of_period},
    {"date_add,dateadd,date_sub", 2, 2,
     [](C call) { return moved_by_days(call.as(0, date), call.as(1, int32), call.name == "date_sub"); }},
    {"datediff,date_diff", 2, 2,
     [](C call) { return kernel("days_between", of(int32), {call.as(1, date), call.as(0, date)}); }},
    {"add_months", 2, 2,
     [](C call) {
       return on_time(date, call.as({date, int32}),
                      [](const Row& row, int64_t micros) { put_time(row, plus_months(micros, row[1].integer())); });
     }},
    {"last_day", 1, 1,
     [](C call) {
       return on_time(date, call.as({date}), [](const Row& row, int64_t micros) {
         put_time(row, *plus_months(truncated(micros, {1}), 1) - 1);
       });
     }},
    {"make_date", 3, 3, [](C call) { return by_rows(of(date), call.as({int32}), make_date); }},
    {"unix_timestamp,to_unix_timestamp", 0, 2,
     [](C call) {
       return since_epoch(call.size() == 0 ? now(call) : parsed(call, timestamp, kUsualPattern), kMicrosPerSecond);
     }},
    {"unix_seconds,unix_millis,unix_micros", 1, 1,
     [](C call) { return since_epoch(call.as(0, timestamp), unit_of(call)); }},
    {"timestamp_seconds,timestamp_millis,timestamp_micros", 1, 1, from_epoch},
    {"from_unixtime", 1, 2,
     [](C call) {
       return spelled_time(from_epoch(call), call.size() > 1 ? call.text(1) : std::string(kUsualPattern));
     }},
    {"to_utc_timestamp,from_utc_timestamp", 2, 2, between_zones},
};

}  // namespace

Term moved_by_days(const Term& start, const Term& days, bool goes_back) {
  return on_time(date, {start, days},
                 [step = goes_back ? -kMicrosPerDay : kMicrosPerDay](const Row& row, int64_t micros) {
                   put_time(row, micros + Int128{row[1].integer()} * step);
                 });
}

Term moved_by_interval(const Term& time, const Expression& interval, bool goes_back) {
  int64_t months = 0;
  Int128 micros = 0;
  bool has_time = false;
  for (size_t index = 0; index + 1 < interval.arguments.size(); index += 2) {
    const std::optional<int64_t> amount = read_integer(interval.arguments[index].text);
    const std::optional<Period> unit = period_named(interval.arguments[index + 1].text);
    if (!amount || !unit || *amount != static_cast<int32_t>(*amount)) {
      fail_at(interval.arguments[index].offset,
              "an interval takes whole numbers, each with its unit, as in INTERVAL 1 DAY 2 HOURS");
    }
    months += (goes_back ? -*amount : *amount) * unit->months;
    micros += Int128{goes_back ? -*amount : *amount} * unit->micros;
    has_time |= unit->micros % kMicrosPerDay != 0;
  }
  const Kind given = time->type.kind;
  if (given == null) return time;
  if (!is_time(given) && given != string)
    fail(Exit::usage, "an interval can only be added to a date or time, or taken from one");
  const Kind kind = given == string || (given == date && has_time) ? timestamp : given;
  const Term moved = on_time(kind, {cast(time, kind)}, [=](const Row& row, int64_t start) {
    put_time(row, plus_months(start, months).transform([&](int64_t later) { return later + micros; }));
  });
  return cast(moved, given == string ? string : kind);
}

std::span<const Function> time_functions() { return kTimeFunctions; }

}  // namespace freshet::compute
