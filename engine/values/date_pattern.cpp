#include "engine/values/date_pattern.h"

#include <array>
#include <utility>

#include "engine/base/ascii.h"
#include "engine/base/error.h"

namespace freshet {
namespace {

using Step = DatePattern::Step;
using Name = MomentFields::Name;

constexpr char kLiteral = '\'';

/// How often a letter may repeat; 0 for one that we do not read.
size_t longest_run(char letter) {
  if (std::string_view("dHhmsV").contains(letter)) return 2;
  if (std::string_view("yMEz").contains(letter)) return 4;
  if (std::string_view("XxZ").contains(letter)) return 5;
  if (letter == 'S') return 9;
  return letter == 'a' ? 1 : 0;
}

bool is_numeric(const Step& step) {
  return std::string_view("ydHhmsS").contains(step.letter) || (step.letter == 'M' && step.count <= 2);
}

class PatternCompiler {
 public:
  PatternCompiler(std::string_view pattern, std::string_view option)
      : pattern_(pattern), option_(option), cursor_(pattern) {}

  std::vector<Step> compile() {
    constexpr size_t kLongestPattern = 200;
    if (pattern_.size() > kLongestPattern) refuse(formatted("it is longer than {} bytes", kLongestPattern));
    while (!cursor_.done()) add_step();
    while (!open_sections_.empty()) close_section();
    if (uses('h') && !uses('a')) refuse("h counts from 1 to 12, so add a for AM and PM, or write H");
    for (size_t i = steps_.size(); i-- > 1;) {
      if (is_numeric(steps_[i])) steps_[i - 1].reserved_digits = steps_[i].count + steps_[i].reserved_digits;
    }
    return std::move(steps_);
  }

 private:
  [[noreturn]] void refuse(std::string_view cause) const {
    fail(Exit::usage, "cannot use '{}' as {}: {}", excerpt(pattern_), option_, cause);
  }

  bool uses(char letter) const { return std::ranges::contains(steps_, letter, &Step::letter); }

  void add_step() {
    if (is_letter(cursor_.peek())) {
      add_field(cursor_.peek());
    } else if (cursor_.take('[')) {
      open_sections_.push_back(steps_.size());
      steps_.push_back({'['});
    } else if (cursor_.take(']')) {
      close_section();
    } else if (cursor_.take('\'')) {
      steps_.push_back({kLiteral, 0, take_quoted()});
    } else {
      steps_.push_back({kLiteral, 0, std::string(cursor_.take_count(1))});
    }
  }

  void add_field(char letter) {
    const std::string_view run = cursor_.take_while([letter](char c) { return c == letter; });
    if (run.size() > longest_run(letter)) {
      refuse(
          formatted("{} is not supported; use y M d H h m s S a E X x Z z V, and put other letters in 'quotes'", run));
    }
    steps_.push_back({letter, run.size()});
  }

  void close_section() {
    if (open_sections_.empty()) refuse("a ] has no [ before it");
    steps_[open_sections_.back()].section_end = steps_.size();
    open_sections_.pop_back();
    steps_.push_back({']'});
  }

  /// Two quotes in a row stand for one, inside quotes and out.
  std::string take_quoted() {
    std::string text;
    while (true) {
      text += cursor_.take_while([](char c) { return c != '\''; });
      if (!cursor_.take('\'')) refuse("a quote is not closed");
      if (!cursor_.take('\'')) return text.empty() ? "'" : text;
      text += '\'';
    }
  }

  std::string_view pattern_;
  std::string_view option_;
  TextCursor cursor_;
  std::vector<Step> steps_;
  std::vector<size_t> open_sections_;
};

size_t digits_for(const Step& step, TextCursor cursor) {
  const size_t ahead = cursor.take_digits().size();
  return ahead - std::min(ahead, step.reserved_digits);
}

bool take_number(const Step& step, size_t most, TextCursor& cursor, int& out) {
  return cursor.take_number(step.count, std::min(most, digits_for(step, cursor)), out);
}

bool take_year(const Step& step, TextCursor& cursor, int& year) {
  const bool two_digits = step.count == 2;
  if (!take_number(step, two_digits ? 2 : 4, cursor, year)) return false;
  if (two_digits) year += 2000;
  return true;
}

/// Knows the abbreviations that RFC 2822 defines. Others, such as IST, stand for several zones.
std::optional<Zone> take_zone_name(TextCursor& cursor) {
  constexpr std::array<std::pair<std::string_view, int>, 8> kHours = {
      {{"EDT", -4}, {"EST", -5}, {"CDT", -5}, {"CST", -6}, {"MDT", -6}, {"MST", -7}, {"PDT", -7}, {"PST", -8}}};
  for (const auto& [name, hours] : kHours) {
    if (cursor.take(name)) return Zone(hours * 3600);
  }
  return Zone::take_any(cursor);
}

bool take_field(const Step& step, TextCursor& cursor, MomentFields& fields) {
  const Name name = step.count == 4 ? Name::full : Name::abbreviated;
  switch (step.letter) {
    case 'y':
      return take_year(step, cursor, fields.year);
    case 'M':
      return is_numeric(step) ? take_number(step, 2, cursor, fields.month) : fields.take_month_name(cursor, name);
    case 'd':
      return take_number(step, 2, cursor, fields.day);
    case 'E':
      return fields.take_weekday(cursor, name);
    case 'H':
    case 'h':
      return take_number(step, 2, cursor, fields.hour);
    case 'm':
      return take_number(step, 2, cursor, fields.minute);
    case 's':
      return take_number(step, 2, cursor, fields.second);
    case 'S':
      return fields.take_fraction(cursor, std::min(step.count, digits_for(step, cursor)));
    case 'a':
      return fields.take_half(cursor);
    case kLiteral:
      return cursor.take_any_case(step.literal);
    case 'z':
      fields.zone = take_zone_name(cursor);
      return fields.zone.has_value();
    default:
      fields.zone = step.letter == 'V' ? Zone::take_any(cursor) : Zone::take_offset(cursor);
      return fields.zone.has_value();
  }
}

}  // namespace

DatePattern::DatePattern(std::string_view pattern, std::string_view option)
    : steps_(PatternCompiler(pattern, option).compile()) {}

bool DatePattern::take_steps(size_t first, size_t last, TextCursor& cursor, MomentFields& fields) const {
  for (size_t i = first; i < last; ++i) {
    const Step& step = steps_[i];
    if (step.letter == '[') {
      const auto before = std::pair(cursor, fields);
      if (!take_steps(i + 1, step.section_end, cursor, fields)) std::tie(cursor, fields) = before;
      i = step.section_end;
    } else if (!take_field(step, cursor, fields)) {
      return false;
    }
  }
  return true;
}

std::optional<Moment> DatePattern::read(std::string_view text) const {
  TextCursor cursor(text);
  MomentFields fields;
  return !empty() && take_steps(0, steps_.size(), cursor, fields) && cursor.done() ? fields.resolve() : std::nullopt;
}

}  // namespace freshet
