// The options of streams: event time, de-duplication, windows and joins.

#include <algorithm>
#include <array>
#include <ranges>

#include "engine/base/text.h"
#include "engine/expr/expression_grammar.h"
#include "engine/expr/scanner.h"
#include "engine/flows/topics/topics.h"
#include "engine/streaming/aggregates.h"
#include "engine/streaming/table_feed.h"

namespace freshet::topics {
namespace {

/// Far past any use, and short enough that no sum of times overflows.
constexpr Duration kLongest = std::chrono::years(100);

Duration checked(Duration span) {
  if (span > kLongest) fail("the most is 100 years");
  if (span != std::chrono::floor<std::chrono::microseconds>(span)) fail("it takes whole microseconds");
  return span;
}

Duration span_of(V value) { return checked(Duration(value.number)); }

Duration length_of(V value) {
  if (value.number == 0) fail("it must be longer than 0");
  return span_of(value);
}

/// One that reads no column is the same for all rows, so it would drop all but one, or match each with each.
void check_reads_column(const Expression& key) {
  bool reads_column = false;
  for_each_column(key, [&](const Expression&, const Expression*) { reads_column = true; });
  if (!reads_column) fail("a key must read a column; quotes make text, and a name with spaces goes in `backticks`");
}

std::vector<Expression> parse_expressions(std::string_view list) {
  std::vector<Expression> keys;
  const std::vector<Syntax> parsed = Scanner::parse(list, grammar::select_list);
  for (const auto& [item, syntax] : std::views::zip(select_list_of(parsed.front()), parsed.front().children)) {
    if (item.is_star()) fail("it takes columns and expressions, and no star");
    // `a b` parses as `a AS b`.
    if (syntax.children.size() > 1) {
      fail("did not expect {}, with no comma before it; a name with spaces goes in `backticks`", printable(item.name));
    }

    keys.push_back(*item.value);
  }
  return keys;
}

std::vector<Expression> parse_keys(std::string_view list) {
  std::vector<Expression> keys = parse_expressions(list);
  std::ranges::for_each(keys, check_reads_column);
  return keys;
}

Expression parse_time(std::string_view text) {
  std::vector<Expression> times = parse_expressions(text);
  if (times.size() > 1) fail("it takes one column or expression");
  return std::move(times.front());
}

void add_pairs(const Expression& key, std::vector<KeyPair>& pairs) {
  const bool is_call = key.form == Expression::Form::call;
  if (is_call && key.text == "and") {
    for (const Expression& part : key.arguments) add_pairs(part, pairs);
  } else if (is_call && (key.text == "=" || key.text == "==")) {
    pairs.push_back({key.arguments[0], key.arguments[1]});
  } else if (is_call &&
             (key.text == "or" || key.text == "between" || key.text.find_first_of("<>!") != std::string::npos)) {
    fail("it takes keys that must be equal, as `id` or `id = ad_id`; give other conditions to --within or --where");
  } else {
    pairs.push_back({key, key});
  }
}

void parse_pairs(std::string_view list, std::vector<KeyPair>& pairs) {
  for (const Expression& key : parse_keys(list)) add_pairs(key, pairs);
}

std::pair<Duration, Duration> parse_bounds(std::string_view bounds) {
  const auto signed_span = [](std::string_view one) {
    one = trim(one);
    return one.starts_with('-') ? -checked(parse_duration(one.substr(1))) : checked(parse_duration(one));
  };
  const size_t dots = bounds.find("..");
  const Duration high = signed_span(dots == std::string_view::npos ? bounds : bounds.substr(dots + 2));
  const Duration low = dots == std::string_view::npos ? -high : signed_span(bounds.substr(0, dots));
  if (low > high) fail("its low bound is above its high one, so no rows could match");
  return {low, high};
}

void add_right_option(S s, V v) {
  JoinSettings& join = s.stream.join;
  const Option& option = option_named(join.right_options.emplace_back(split_option(v.text)).first);
  if (scope_of(option) > OptionScope::selection) fail("{} is not about choosing or reading files", option.key());
}

std::vector<Option> event_options() {
  return {
      {.flag = "time",
       .value = "EXPRESSION",
       .help = "A row's event time: a timestamp, a date or text, or an [expression](sql.md) such as "
               "`timestamp_millis(ts)`.",
       .apply = [](S s, V v) { s.stream.time = parse_time(v.text); }},
      {.flag = "watermark",
       .kind = duration,
       .value = "DURATION",
       .help = "How far behind the latest event time a row may be. See [streams.md](streams.md).",
       .apply = [](S s, V v) { s.stream.delay = span_of(v); }},
      {.flag = "max-future",
       .kind = duration,
       .value = "DURATION",
       .otherwise = "1d",
       .help = "A row dated further past the clock is a bad record, and does not move the watermark.",
       .apply = [](S s, V v) { s.stream.max_future = span_of(v); }},
      {.flag = "dedupe",
       .value = "KEYS",
       .help = "Keep only the first row with these values: within `--watermark`, or for ever without one.",
       .apply = [](S s, V v) { s.stream.dedupe = parse_keys(v.text); }},
      {.flag = "dedupe-forever",
       .kind = boolean,
       .help = "Keep the keys of `--dedupe` for ever, though an aggregate has a watermark.",
       .apply = [](S s, V v) { s.stream.dedupes_for_ever = v.on(); }},
      {.flag = "lookup",
       .value = "TABLE",
       .help = "A Delta table with one row a key, whose columns are added to each row.",
       .apply = [](S s, V v) { s.stream.lookup.table = v.text; }},
      {.flag = "lookup-on",
       .value = "KEYS",
       .help = "The lookup's keys, each a column that both have, or `ours = theirs`.",
       .apply = [](S s, V v) { parse_pairs(v.text, s.stream.lookup.on); }},
      {.flag = "lookup-type",
       .kind = choice,
       .value = "left|inner",
       .otherwise = "left",
       .help = "Whether a row whose key the lookup lacks stays, with nulls, or goes.",
       .apply = [](S s, V v) { s.stream.lookup.drops_unmatched = v.on(); }},
  };
}

/// Those that an aggregate and a join share come last.
std::vector<Option> with_operator_options(std::vector<Option> own) {
  own.append_range(std::vector<Option>{
      {.flag = "where",
       .value = "CONDITION",
       .help = "Only rows for which this is true: an aggregate's before they count, and a join's once they are joined.",
       .apply = [](S s, V v) { s.stream.where = parse_expression(v.text); }},
      {.flag = "flush",
       .kind = boolean,
       .help = "At the end, move the watermark on until nothing is open. Rows behind it are late from then on.",
       .apply = [](S s, V v) { s.stream.flushes = v.on(); }},
      {.flag = "on-table-change",
       .kind = choice,
       .value = "fail|ignore-deletes|skip|append",
       .otherwise = "fail",
       .help = "For a source table's commit that changes or removes rows: pass over it if it only removes, pass over "
               "it, or take the rows that it writes.",
       .apply =
           [](S s, V v) {
             using enum SourceChanges;
             s.stream.source_changes = std::array{SourceChanges::fail, ignore_deletes, skip, take_added}.at(v.number);
           }},
  });
  return own;
}

std::vector<Option> window_options() {
  return with_operator_options({
      {.flag = "window",
       .kind = duration,
       .value = "DURATION",
       .help = "The length of a window.",
       .apply = [](S s, V v) { s.stream.windows.length = length_of(v); }},
      {.flag = "slide",
       .kind = duration,
       .value = "DURATION",
       .otherwise = "the window's length",
       .help = "The time between the starts of two windows.",
       .apply = [](S s, V v) { s.stream.windows.slide = length_of(v); }},
      {.flag = "session",
       .kind = duration,
       .value = "GAP",
       .help = "In place of `--window`: a group's window lasts until it has had no row for this long.",
       .apply = [](S s, V v) { s.stream.windows.session_gap = length_of(v); }},
      {.flag = "by",
       .value = "KEYS",
       .repeats = true,
       .help = "The columns or expressions to group by, each with any `AS name`. May be repeated.",
       .apply = [](S s, V v) { s.stream.windows.by.append_range(parse_named_items(v.text)); }},
      {.flag = "agg",
       .value = "AGGREGATES",
       .repeats = true,
       .help =
           "What to compute with count, sum, min, max, avg, first and last, each with any `AS name`. May be repeated.",
       .apply = [](S s, V v) { s.stream.windows.aggregates.append_range(parse_named_items(v.text)); }},
  });
}

std::vector<Option> join_options() {
  return with_operator_options({
      {.flag = "on",
       .value = "KEYS",
       .help = "The keys, each a column that both sides have, or `left's = right's`.",
       .apply = [](S s, V v) { parse_pairs(v.text, s.stream.join.on); }},
      {.flag = "within",
       .value = "DURATION|LOW..HIGH",
       .help = "How far a right row's time may be from a left one's: `1h` either way, or from `0..1h` after it.",
       .apply = [](S s, V v) { s.stream.join.within = parse_bounds(v.text); }},
      {.flag = "type",
       .kind = choice,
       .value = "inner|left",
       .otherwise = "inner",
       .help = "With `left`, a left row that has matched nothing is written with nulls once it no longer can.",
       .apply = [](S s, V v) { s.stream.join.keeps_unmatched = v.on(); }},
      {.flag = "right-time",
       .value = "EXPRESSION",
       .otherwise = "as --time",
       .help = "The right side's event time.",
       .apply = [](S s, V v) { s.stream.join.right_time = parse_time(v.text); }},
      {.flag = "right-watermark",
       .kind = duration,
       .value = "DURATION",
       .otherwise = "as --watermark",
       .help = "How late the right side's rows may be.",
       .apply = [](S s, V v) { s.stream.join.right_delay = span_of(v); }},
      {.flag = "right-option",
       .value = "KEY=VALUE",
       .repeats = true,
       .help =
           "An option for choosing or reading the right side's files, which otherwise has the left's. May be repeated.",
       .apply = add_right_option},
      {.flag = "select",
       .value = "EXPRESSIONS",
       .otherwise = "*",
       .help = "What each joined row becomes, as the list after `SELECT` in [SQL](sql.md).",
       .apply = [](S s, V v) { s.stream.join.select = parse_select_list(v.text); }},
  });
}

}  // namespace

std::vector<Topic> stream_topics() {
  return {{"Event time, duplicates and lookups", OptionScope::streaming, event_options()},
          {"Windows", OptionScope::aggregating, window_options()},
          {"Joins", OptionScope::joining, join_options()}};
}

}  // namespace freshet::topics
