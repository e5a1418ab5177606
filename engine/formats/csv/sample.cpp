#include "engine/formats/csv/sample.h"

#include <algorithm>
#include <string>
#include <utility>

#include "engine/base/ascii.h"
#include "engine/base/text.h"

namespace freshet::csv {
namespace {

constexpr size_t kSampleRecords = 1024;
constexpr size_t kRowsJudged = 48;

bool is_number(Look look) { return look == Look::year || look == Look::integer || look == Look::fraction; }
bool is_typed(Look look) { return is_number(look) || look == Look::date; }

/// Removes the digits that `text` starts with, and returns how many there were.
size_t take_digits(std::string_view& text) {
  const auto digits = static_cast<size_t>(std::ranges::find_if_not(text, is_digit) - text.begin());
  text.remove_prefix(digits);
  return digits;
}

bool take_any(std::string_view& text, std::string_view characters) {
  if (text.empty() || !characters.contains(text.front())) return false;
  text.remove_prefix(1);
  return true;
}

/// Three numbers joined by the same mark, and perhaps a time.
bool looks_like_date(std::string_view text) {
  if (take_digits(text) == 0) return false;
  const std::string_view mark = text.substr(0, 1);
  if (!take_any(text, "-/.:") || take_digits(text) == 0 || !take_any(text, mark) || take_digits(text) == 0)
    return false;
  return text.empty() || (take_any(text, " T.") && text.find_first_not_of("0123456789:.+- ZAPMUTC") == text.npos);
}

Look number_look(std::string_view text) {
  const bool year = text.size() == 4 && text >= "1700" && text <= "2200";
  take_any(text, "+-");
  size_t digits = take_digits(text);
  if (text.empty() && digits > 0) return year ? Look::year : Look::integer;
  while (take_any(text, ".,")) {
    const size_t more = take_digits(text);
    const bool groups = text.starts_with('.') || text.starts_with(',');
    if (more == 0 || (groups && more != 3)) return Look::text;
    digits += more;
  }
  if (take_any(text, "eE")) {
    take_any(text, "+-");
    if (take_digits(text) == 0) return Look::text;
  }
  return text.empty() && digits > 0 ? Look::fraction : Look::text;
}

}  // namespace

Look look_of(std::string_view text) {
  text = trim(text);
  if (text.empty()) return Look::empty;
  return looks_like_date(text) ? Look::date : number_look(text);
}

Sample::Sample(Scanner& scanner, const Syntax& syntax, Prefix prefix, size_t max_fields) : scanner_(scanner) {
  scanner.scan(syntax, prefix.text, {kSampleRecords, prefix.text.size(), max_fields});
  lines_.reserve(scanner.records().size());
  bool gap = false;
  for (const Record& record : scanner.records()) {
    if (record.form == Form::comment) continue;
    // The quote may well close past the prefix, so what follows it says nothing.
    if (record.form == Form::unclosed && !prefix.whole && !lines_.empty()) break;
    if (syntax.is_vacant(scanner.text_of(record))) {
      gap = true;
      continue;
    }
    Line& line = lines_.emplace_back(record, 0, 0, std::exchange(gap, false));
    for (size_t position = 0; position < record.fields; ++position) {
      if (trim(scanner.cells()[record.first + position].text).empty()) continue;
      ++line.values;
      line.reach = position + 1;
    }
  }
}

Cell Sample::cell(size_t line, size_t position) const {
  return position < width(line) ? scanner_.cells()[lines_[line].record.first + position] : Cell{};
}

size_t Sample::faults() const {
  return std::ranges::count_if(lines_, [](const Line& line) { return line.record.form != Form::sound; });
}

size_t Sample::changes_of_width() const {
  size_t changes = 0;
  for (size_t line = 1; line < size(); ++line) changes += width(line) != width(line - 1);
  return changes;
}

std::span<const Sample::Line> Sample::rows(size_t header) const {
  return std::span(lines_).subspan(header + 1, std::min(kRowsJudged, size() - header - 1));
}

bool Sample::matches(size_t header, const Line& row) const {
  return row.record.fields >= lines_[header].reach && row.reach <= width(header);
}

size_t Sample::matching_rows(size_t header) const {
  return std::ranges::count_if(rows(header), [&](const Line& row) { return matches(header, row); });
}

int Sample::typed_tenths(size_t header) const {
  size_t typed = 0, all = 0;
  for (size_t line = header + 1; line <= header + rows(header).size(); ++line) {
    for (size_t position = 0; position < width(line); ++position) {
      const std::string_view value = cell(line, position).text;
      all += value.size();
      if (is_typed(look_of(value))) typed += value.size();
    }
  }
  return all == 0 ? 0 : static_cast<int>((typed * 10 + all - 1) / all);
}

Look Sample::column_look(size_t header, size_t position) const {
  size_t values = 0, numbers = 0, years = 0, dates = 0;
  for (size_t line = header + 1; line <= header + rows(header).size(); ++line) {
    const Look look = look_of(cell(line, position).text);
    values += look != Look::empty;
    numbers += is_number(look);
    years += look == Look::year;
    dates += look == Look::date;
  }
  const auto nearly_all = [&](size_t some) { return some * 4 >= values * 3; };
  if (values == 0) return Look::empty;
  if (nearly_all(years)) return Look::year;
  if (nearly_all(numbers)) return Look::fraction;
  return nearly_all(dates) ? Look::date : Look::text;
}

bool Sample::names_typed_column(size_t header) const {
  for (size_t position = 0; position < width(header); ++position) {
    if (look_of(cell(header, position).text) == Look::text && is_typed(column_look(header, position))) return true;
  }
  return false;
}

/// Whether the line's integers run 0, 1, 2 … or 1, 2, 3 …, as programs name columns.
bool Sample::counts_up(size_t line) const {
  size_t seen = 0;
  uint64_t next = 0;
  for (size_t position = 0; position < width(line); ++position) {
    const std::string_view text = trim(cell(line, position).text);
    if (look_of(text) != Look::integer) continue;
    if (seen++ == 0 && text == "1") next = 1;
    if (text != std::to_string(next++)) return false;
  }
  return seen > 1 || (next == 1 && !has_text(line));
}

bool Sample::holds_data(size_t header) const {
  const bool ordinals = counts_up(header);
  const bool alone = rows(header).empty() && !has_text(header);
  for (size_t position = 0; position < width(header); ++position) {
    const Look look = look_of(cell(header, position).text);
    if (!is_typed(look) || (look == Look::integer && ordinals)) continue;
    if (alone && look != Look::year) return true;
    const Look below = column_look(header, position);
    if (look == Look::year || look == Look::date ? below == look : is_number(below)) return true;
  }
  return false;
}

bool Sample::has_text(size_t line) const {
  for (size_t position = 0; position < width(line); ++position) {
    if (look_of(cell(line, position).text) == Look::text) return true;
  }
  return false;
}

bool Sample::is_spaced(size_t line) const {
  bool spaced = false;
  for (size_t position = 1; position < width(line); ++position) {
    const Cell field = cell(line, position);
    if (field.quoted || field.text.empty()) continue;
    if (!field.text.starts_with(' ')) return false;
    spaced = true;
  }
  return spaced;
}

}  // namespace freshet::csv
