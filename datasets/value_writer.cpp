#include "datasets/value_writer.h"

#include <algorithm>
#include <bit>

#include "datasets/value_text.h"

namespace freshet {
namespace {

constexpr int64_t kFirstDay = 19'723;  // 2024-01-01
/// Timestamps advance with the rows, but come a little out of order, as events do.
constexpr uint64_t kMicrosecondsPerRow = 250'000;
constexpr uint64_t kLatenessMicroseconds = 5'000'000;
constexpr uint64_t kRowsInCentury = 36'500 * kMicrosecondsInDay / kMicrosecondsPerRow;
constexpr int kWordSkew = 3;
constexpr std::string_view kNotAnInteger = "pending";

}  // namespace

std::optional<uint64_t> ValueWriter::put_scalar(const PlannedColumn& planned) {
  const ColumnSpec& column = *planned.spec;
  switch (column.kind) {
    case ColumnKind::id:
      put(false, put_integer, column.min + row_);
      return column.min + row_;
    case ColumnKind::integer:
      return put_whole_number(planned);
    case ColumnKind::number:
      return put_number(column);
    case ColumnKind::real:
      return put_double(column);
    case ColumnKind::boolean:
      return put_boolean();
    case ColumnKind::timestamp:
      return put_time(planned);
    case ColumnKind::date:
      return put_day(kFirstDay + draw(column));
    case ColumnKind::uuid:
      return put(plan_.is_json, put_uuid, values_);
    case ColumnKind::code:
      return put_code(column);
    case ColumnKind::choice:
      return put_choice(planned.choices[values_.below(planned.choices.size(), column.skew)]);
    case ColumnKind::text:
      return put_text(draw(column), planned.hard_words);
    case ColumnKind::structure:
    case ColumnKind::array:
      break;
  }
  std::unreachable();
}

template <typename Put, typename... Args>
size_t ValueWriter::put(bool quoted, Put put_text_at, Args&&... args) {
  quote_if(quoted);
  char* const start = out_.extend(kMaxValueText);
  const size_t length = put_text_at(start, std::forward<Args>(args)...) - start;
  out_.resize(out_.size() - kMaxValueText + length);
  quote_if(quoted);
  return length;
}

void ValueWriter::quote_if(bool quoted) {
  if (quoted) out_.push('"');
}

void ValueWriter::open_quote(size_t start) {
  out_.push('"');
  std::rotate(out_.data() + start, out_.data() + out_.size() - 1, out_.data() + out_.size());
}

std::optional<uint64_t> ValueWriter::put_whole_number(const PlannedColumn& planned) {
  const int64_t value = draw(*planned.spec);
  const bool misfit = dirt_.hits(planned.misfits);
  if (!misfit && row_ < planned.first_text_row) {
    const size_t length = put(false, put_integer, value);
    return planned.spec->turns_text ? length : static_cast<uint64_t>(value);
  }
  quote_if(plan_.is_json);
  out_.append(kNotAnInteger);
  quote_if(plan_.is_json);
  return misfit ? std::nullopt : std::optional(kNotAnInteger.size());
}

uint64_t ValueWriter::put_number(const ColumnSpec& column) {
  const int64_t unit = unit_of_scale(column.scale);
  const int64_t scaled = values_.between(column.min * unit, column.max * unit, column.skew);
  put(false, put_fixed, scaled, column.scale);
  return scaled;
}

uint64_t ValueWriter::put_double(const ColumnSpec& column) {
  // Drawn as an integer with more bits than a double has, since compilers may fuse a product and a sum of doubles.
  constexpr int kDrawnBits = 61;
  const uint64_t largest = std::max(std::abs(column.min), std::abs(column.max));
  const int64_t unit = int64_t{1} << (kDrawnBits - std::bit_width(largest));
  const int64_t scaled = values_.between(column.min * unit, column.max * unit, column.skew);
  const auto exponent = static_cast<int>(values_.between(column.min_exponent, column.max_exponent));
  const double value = times_power_of_ten(static_cast<double>(scaled) / static_cast<double>(unit), exponent);
  put(false, put_real, value);
  return std::bit_cast<uint64_t>(value);
}

uint64_t ValueWriter::put_boolean() {
  const uint64_t value = values_.below(2);
  out_.append(value == 1 ? "true" : "false");
  return value;
}

uint64_t ValueWriter::put_time(const PlannedColumn& planned) {
  const int scale = planned.spec->scale;
  const uint64_t passed =
      planned.spec->max > 0 ? row_ * planned.step_ns / 1000 : row_ % kRowsInCentury * kMicrosecondsPerRow;
  int64_t time = kFirstDay * kMicrosecondsInDay + passed + values_.below(kLatenessMicroseconds);
  time -= time % unit_of_scale(6 - scale);
  put(plan_.is_json, put_timestamp, time, scale);
  return time;
}

uint64_t ValueWriter::put_day(int64_t day) {
  put(plan_.is_json, put_date, day);
  return day;
}

uint64_t ValueWriter::put_code(const ColumnSpec& column) {
  quote_if(plan_.is_json);
  out_.append(column.prefix);
  const size_t digits = put(false, put_integer, draw(column));
  quote_if(plan_.is_json);
  return column.prefix.size() + digits;
}

uint64_t ValueWriter::put_choice(const Word& word) {
  quote_if(word.needs_quotes);
  out_.append(word.spelled);
  quote_if(word.needs_quotes);
  return word.bytes;
}

uint64_t ValueWriter::put_text(int64_t words, Odds hard) {
  const size_t start = out_.size();
  uint64_t bytes = words - 1;
  bool quoted = false;
  quote_if(plan_.is_json);
  for (int64_t index = 0; index < words; ++index) {
    const Word& word = values_.hits(hard) ? plan_.hard_words[values_.below(plan_.hard_words.size())]
                                          : plan_.words[values_.below(plan_.words.size(), kWordSkew)];
    if (index > 0) out_.push(' ');
    out_.append(word.spelled);
    bytes += word.bytes;
    quoted |= word.needs_quotes;
  }
  if (quoted && !plan_.is_json) open_quote(start);
  quote_if(quoted);
  return bytes;
}

}  // namespace freshet
