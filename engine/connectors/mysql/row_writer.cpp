#include "engine/connectors/mysql/row_writer.h"

#include <algorithm>
#include <chrono>

#include "engine/base/text.h"
#include "engine/columns/bulk.h"
#include "engine/connectors/mysql/byte_reader.h"

namespace freshet::mysql {

RowWriter::RowWriter(const SourceTable& table, Charsets& charsets)
    : columns_(table.columns), changes_(table.shape().columns) {
  for (const SourceColumn& column : columns_) {
    charsets_.push_back(column.form == Form::text ? &charsets.named(column.charset) : nullptr);
  }
}

void RowWriter::rare_integer(size_t index, int64_t value) {
  Column& to = column(index);
  if (to.kind == Kind::decimal) return to.append(Int128{static_cast<uint64_t>(value)});
  if (to.kind == Kind::boolean) return to.append_boolean(value != 0);
  if (to.kind == Kind::int16 && value == static_cast<int16_t>(value)) return to.append(static_cast<int16_t>(value));
  if (to.kind == Kind::int8 && value == static_cast<int8_t>(value)) return to.append(static_cast<int8_t>(value));
  // A view's values may be past its declared type.
  rescue(index, std::to_string(value));
}

void RowWriter::real(size_t index, std::string_view stored) {
  const uint64_t bits = little_endian(stored);
  const double value =
      stored.size() == sizeof(float) ? std::bit_cast<float>(static_cast<uint32_t>(bits)) : std::bit_cast<double>(bits);
  Column& to = column(index);
  to.kind == Kind::float32 ? to.append(static_cast<float>(value)) : to.append(value);
}

void RowWriter::decimal(size_t index, std::string_view digits) {
  const bool is_negative = digits.starts_with('-');
  std::string_view rest = digits.substr(is_negative ? 1 : 0);
  while (rest.size() > 1 && rest[0] == '0' && rest[1] != '.') rest.remove_prefix(1);  // ZEROFILL
  if (column(index).kind == Kind::string) return column(index).append_text(is_negative ? digits : rest);

  const SourceColumn& declared = columns_[index];
  if (rest.starts_with('0')) rest.remove_prefix(1);
  const size_t whole = std::min(rest.find('.'), rest.size());
  size_t scale = rest.size() - std::min(whole + 1, rest.size());
  if (scale > declared.scale || whole + declared.scale > declared.size) return rescue(index, escape_bytes(digits));
  Int128 value = 0;
  for (size_t at = 0; at < rest.size(); ++at) {
    if (at == whole) continue;
    if (rest[at] < '0' || rest[at] > '9') fail_malformed();
    value = value * 10 + (rest[at] - '0');
  }
  for (; scale < declared.scale; ++scale) value *= 10;
  column(index).append(is_negative ? -value : value);
}

void RowWriter::time(size_t index, const TimeParts& parts) {
  namespace chrono = std::chrono;
  const SourceColumn& declared = columns_[index];
  text_.clear();
  if (declared.form == Form::time) {
    append_clock(text_, parts, declared.scale);
    return column(index).append_text(text_);
  }
  const chrono::year_month_day date{chrono::year(static_cast<int>(parts.year)), chrono::month(parts.month),
                                    chrono::day(parts.day)};
  if (parts.year < 1 || parts.year > 9999 || !date.ok()) [[unlikely]] {
    append_date(text_, parts);
    if (declared.form != Form::date) append_clock(text_ += ' ', parts, declared.scale);
    return rescue(index, text_);
  }
  const int64_t days = chrono::sys_days(date).time_since_epoch().count();
  if (declared.form == Form::date) return column(index).append(static_cast<int32_t>(days));
  column(index).append((((days * 24 + parts.hour) * 60 + parts.minute) * 60 + parts.second) * 1'000'000 + parts.micro);
}

void RowWriter::bytes(size_t index, std::string_view stored) {
  Column& to = column(index);
  if (to.kind == Kind::array) [[unlikely]] {
    Column& floats = to.children[0];
    if (stored.size() % sizeof(float) != 0) fail_malformed();
    floats.values.append(stored);
    floats.length += stored.size() / sizeof(float);
    return to.end_entries(floats.length);
  }
  const std::optional<std::string_view> text = charsets_[index] != nullptr ? charsets_[index]->decode(stored) : stored;
  if (!text) return rescue(index, escape_bytes(stored));
  if (text->size() > kBatchBytes) check_offset_range(to.bytes.size() + text->size());
  to.append_text(*text);
}

void RowWriter::rescue(size_t index, std::string_view text) {
  null(index);
  changes_.rescue_text(changes_.rows.length, columns_[index].name, text);
}

void RowWriter::end_row(size_t bytes) {
  changes_.rows.append_structure();
  bytes_ += bytes + 4 * width();
}

void RowWriter::flush(const std::function<void(Changes&)>& take) {
  changes_.hand_to(take);
  bytes_ = 0;
}

}  // namespace freshet::mysql
