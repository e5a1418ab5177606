#include "engine/streaming/definition.h"

#include <algorithm>
#include <array>
#include <ranges>

#include "engine/base/text.h"
#include "engine/ingest/stream_guard.h"
#include "engine/streaming/aggregates.h"

namespace freshet {
namespace {

using namespace std::chrono_literals;

constexpr std::array<std::string_view, 3> kCommands = {"load", "aggregate", "join"};

void require(bool holds, std::string_view complaint) {
  if (!holds) fail(Exit::usage, "{}", complaint);
}

void check_windows(const StreamSettings& stream) {
  const WindowSettings& windows = stream.windows;
  require(windows.length.has_value() != windows.session_gap.has_value(),
          "give either --window, such as --window 5m, or --session with the gap that ends one");
  require(!windows.aggregates.empty(), "say what to compute with --agg, such as --agg 'avg(price) AS avg_price'");
  plan_aggregates(windows);
  if (!windows.slide) return;
  require(windows.length.has_value(), "--slide goes with --window, and not with --session");
  require(*windows.slide <= *windows.length, "--slide is longer than --window, so some rows would be in no window");
  if ((*windows.length - 1ns) / *windows.slide >= kMostWindowsARow) {
    fail(Exit::usage, "each row would be in more than {} windows; give a longer --slide or a shorter --window",
         format_count(kMostWindowsARow));
  }
}

void check_join(const StreamSettings& stream) {
  require(!stream.right.empty(), "a join needs a RIGHT source");
  require(!stream.join.on.empty(), "name the keys with --on, such as --on ad_id or --on 'id = ad_id'");
  require(stream.join.within.has_value(),
          "give the time bound with --within, such as --within 1h or --within 0..1h; without one no row could ever "
          "leave the state. For a table that has no event time, use --lookup");
  require(stream.dedupe.empty(), "a join cannot --dedupe; load each side into a table with --dedupe, and join those");
}

std::string item_text(const SelectItem& item) {
  if (!item.is_star()) {
    const std::string value = spelled(*item.value);
    return value == fold_case(item.name) ? value : value + " AS " + fold_case(item.name);
  }
  const std::string star = item.value ? spelled(*item.value) + ".*" : "*";
  return item.except.empty() ? star : formatted("{} EXCEPT ({})", star, comma_list(item.except, spelled));
}

std::string pair_text(const KeyPair& pair) { return spelled(pair.own) + " = " + spelled(pair.other); }

std::string duration_text(Duration duration) {
  constexpr std::array<std::pair<Duration, std::string_view>, 5> kUnits = {
      {{24h, "d"}, {1h, "h"}, {1min, "m"}, {1s, "s"}, {1ms, "ms"}}};
  for (const auto& [unit, name] : kUnits) {
    if (duration % unit == 0ns) return formatted("{}{}", duration / unit, name);
  }
  return formatted("{}us", micros_of(duration));
}

}  // namespace

void check_stream_settings(const StreamRequest& request) {
  const StreamSettings& stream = request.stream;
  const LoadSettings& settings = request.settings;
  require(stream.lookup.table.empty() == stream.lookup.on.empty(), "--lookup TABLE and --lookup-on KEYS go together");
  require(!stream.dedupes_for_ever || !stream.dedupe.empty(), "--dedupe-forever needs --dedupe KEYS");
  require(!stream.flushes || !request.follows, "--flush ends a stream's windows, so it cannot go with --follow");
  require(!request.has_state() || settings.plan.on_change != OnChange::replace,
          "--on-change replace cannot take a file's rows back out of a stream; give --on-change append or ignore");
  if (request.kind == StreamKind::load) {
    require(stream.time.has_value() == stream.delay.has_value(), "--time and --watermark go together");
    require(!stream.time || (!stream.dedupe.empty() && !stream.dedupes_for_ever),
            "on a load, --time and --watermark only say how long --dedupe keeps a key");
    return;
  }
  require(stream.time.has_value(), "name the rows' event time with --time, such as --time ts");
  require(stream.delay.has_value(), "say how late a row may come with --watermark, such as --watermark 10m");
  for (const LoadSettings* reading : {&settings, stream.join.right_reading.get()}) {
    require(
        reading == nullptr || (!reading->statement.query.reshapes() && reading->statement.query.expectations.empty()),
        "selectList, rowFilter and expectation are for loads; give --where, or load a table first and read that");
  }
  require(request.kind != StreamKind::join || !settings.schema.stop_on_new_columns,
          "a join cannot --stop-on-new-columns; give -o stop-on-new-columns=false, or --evolution failOnNewColumns");
  request.kind == StreamKind::aggregate ? check_windows(stream) : check_join(stream);
}

Definition definition_of(const StreamRequest& request) {
  const StreamSettings& stream = request.stream;
  Definition flags = {{"", std::string(kCommands.at(std::to_underlying(request.kind)))}};
  const auto add = [&](const char* flag, std::string value) {
    if (!value.empty()) flags[flag] = std::move(value);
  };
  const auto add_expression = [&](const char* flag, const std::optional<Expression>& value) {
    if (value) add(flag, spelled(*value));
  };
  const auto add_duration = [&](const char* flag, std::optional<Duration> value) {
    if (value) add(flag, duration_text(*value));
  };
  add_expression("--time", stream.time);
  add_duration("--watermark", stream.delay);
  add(stream.dedupes_for_ever && stream.time ? "--dedupe-forever --dedupe" : "--dedupe",
      comma_list(stream.dedupe, spelled));
  if (request.kind == StreamKind::load) return flags;

  add_expression("--where", stream.where);
  add(stream.lookup.drops_unmatched ? "--lookup-type inner --lookup-on" : "--lookup-on",
      comma_list(stream.lookup.on, pair_text));
  const WindowSettings& windows = stream.windows;
  add_duration("--window", windows.length);
  if (windows.slide != windows.length) add_duration("--slide", windows.slide);
  add_duration("--session", windows.session_gap);
  add("--by", comma_list(windows.by, item_text));
  add("--agg", comma_list(windows.aggregates, item_text));
  if (request.kind == StreamKind::aggregate) return flags;

  const JoinSettings& join = stream.join;
  add("--on", comma_list(join.on, pair_text));
  add("--within", duration_text(join.within->first) + ".." + duration_text(join.within->second));
  add("--type", join.keeps_unmatched ? "left" : "inner");
  add_expression("--right-time", join.right_time ? join.right_time : stream.time);
  add_duration("--right-watermark", join.right_delay.value_or(*stream.delay));
  add("--select", comma_list(join.select, item_text));
  return flags;
}

void check_definition(const Definition& stored, const StreamRequest& request) {
  const Definition given = definition_of(request);
  if (given == stored) return;
  const auto only_in = [](const Definition& one, const Definition& other) {
    std::string text;
    for (const auto& [flag, value] : one) {
      const auto found = other.find(flag);
      if (found != other.end() && found->second == value) continue;
      text += flag.empty() ? " the command " + value : formatted(" {} {}", flag, shell_word(value));
    }
    return text.empty() ? " nothing in its place" : printable(text);
  };
  fail(Exit::usage,
       "the definition has changed, and the stream's state holds only for the old one. {} began with:{}; this run "
       "has:{}. {}",
       printable(request.settings.table), only_in(stored, given), only_in(given, stored),
       way_to_start_again(request.settings.table));
}

std::string spelled(const Expression& expression) {
  using enum Expression::Form;
  const std::vector<Expression>& arguments = expression.arguments;
  std::string text;
  switch (expression.form) {
    case column:
      return path_text({fold_case(expression.text)});
    case field:
      return spelled(arguments.front()) + "." + path_text({fold_case(expression.text)});
    case string:
      append_json_string(text, expression.text);
      return text;
    case number:
      return fold_case(expression.text);
    case cast:
      return formatted("{}({} AS {})", expression.text, spelled(arguments.front()), type_text(expression.type));
    case call:
      break;
  }
  if (arguments.size() == 2 && expression.text.find_first_not_of("+-*/%<=>!|&^~") == std::string::npos) {
    return formatted("({} {} {})", spelled(arguments[0]), expression.text, spelled(arguments[1]));
  }
  return formatted("{}({})", expression.text, comma_list(arguments, spelled));
}

}  // namespace freshet
