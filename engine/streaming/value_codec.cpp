#include "engine/streaming/value_codec.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/schema/plan.h"
#include "engine/values/decimal.h"
#include "engine/values/moment.h"
#include "engine/values/print.h"
#include "engine/values/value_reader.h"

namespace freshet {
namespace {

/// These numbers are stored.
enum class Tag : uint8_t { null, boolean, integer, real, decimal, day, time, text, structure, array, map };

void write_tag(WireWriter& out, Tag tag) { out.number(std::to_underlying(tag)); }

void write_whole(WireWriter& out, Tag tag, int64_t value) {
  write_tag(out, tag);
  out.near(0, value);
}

void write_real(WireWriter& out, double value, bool is_key) {
  if (is_key && std::abs(value) < 0x1p63 && value == std::trunc(value)) {
    return write_whole(out, Tag::integer, static_cast<int64_t>(value));
  }
  write_tag(out, Tag::real);
  out.fixed(std::bit_cast<uint64_t>(std::isnan(value) ? std::numeric_limits<double>::quiet_NaN() : value));
}

void write_decimal(WireWriter& out, Int128 unscaled, unsigned scale, bool is_key) {
  for (; is_key && scale > 0 && unscaled % 10 == 0; --scale) unscaled /= 10;
  const auto low = static_cast<int64_t>(unscaled);
  if (scale == 0 && low == unscaled) return write_whole(out, Tag::integer, low);
  write_tag(out, Tag::decimal);
  write_wide(out, unscaled);
  out.number(scale);
}

/// The integer that `text` is the one usual spelling of.
std::optional<int64_t> whole_in(std::string_view text) {
  const size_t first = text.starts_with('-') ? 1 : 0;
  if (text.size() == first || text[first] < '0' || text[first] > '9' || (text[first] == '0' && text.size() > 1))
    return {};
  int64_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  return error == std::errc() && end == text.end() ? std::optional(value) : std::nullopt;
}

void write(WireWriter& out, const Type& type, const Column& column, size_t row, bool is_key) {
  if (column.kind == Kind::null || !column.is_valid(row)) return write_tag(out, Tag::null);
  switch (column.kind) {
    case Kind::string:
      // One batch, or one side of a join, may have as text the identifiers that are numbers in another.
      if (const auto whole = is_key ? whole_in(column.text(row)) : std::nullopt) {
        return write_whole(out, Tag::integer, *whole);
      }
      [[fallthrough]];
    case Kind::binary:
      write_tag(out, Tag::text);
      return out.text(column.text(row));
    case Kind::float32:
    case Kind::float64:
      return write_real(out, column.scalar(row).real, is_key);
    case Kind::decimal:
      return write_decimal(out, column.scalar(row).decimal, type.scale, is_key);
    case Kind::timestamp:
    case Kind::timestamp_ntz: {
      const int64_t micros = column.scalar(row).integer;
      return micros % kMicrosPerDay == 0 ? write_whole(out, Tag::day, micros / kMicrosPerDay)
                                         : write_whole(out, Tag::time, micros);
    }
    case Kind::structure:
      write_tag(out, Tag::structure);
      for (size_t index = 0; index < type.fields.size(); ++index) {
        const Column& child = column.children[index];
        if (child.kind == Kind::null || !child.is_valid(row)) continue;
        out.number(1);
        out.text(type.fields[index].name);
        write(out, type.fields[index].type, child, row, is_key);
      }
      return out.number(0);
    case Kind::array:
    case Kind::map:
      write_tag(out, column.kind == Kind::array ? Tag::array : Tag::map);
      out.number(column.offset(row + 1) - column.offset(row));
      for (size_t entry = column.offset(row); entry < column.offset(row + 1); ++entry) {
        for (size_t part = 0; part < type.fields.size(); ++part) {
          write(out, type.fields[part].type, column.children[part], entry, is_key);
        }
      }
      return;
    default:
      const Tag tag = column.kind == Kind::boolean ? Tag::boolean : column.kind == Kind::date ? Tag::day : Tag::integer;
      return write_whole(out, tag, column.scalar(row).integer);
  }
}

[[noreturn]] void fail_misfit(std::string_view value, const Type& type) {
  fail("the stream's state holds {}, which does not fit its column's new type {}; give the column its old type again",
       excerpt(value), excerpt(type_text(type)));
}

void append_text(std::string_view text, const Type& type, Column& column) {
  if (is_text(type.kind)) return column.append_text(text);
  // A column that had no type yet may have held blanks.
  if (type.kind == Kind::null || trim(text).empty()) return column.append_nulls(1);
  static const ValueReader reader;
  Scalar value{};
  if (is_nested(type.kind) || !reader.convert(text, Origin::field, type.scalar(), {}, value)) fail_misfit(text, type);
  column.append_scalar(value);
}

/// A value of another type than its column's goes by its spelling.
void append_converted(ScalarType own, Scalar value, const Type& type, Column& column) {
  if (own.kind == type.kind && own.scale == type.scale &&
      (own.kind != Kind::decimal || fits_digits(value.decimal, type.precision))) {
    return column.append_scalar(value);
  }
  std::string text;
  append_scalar(text, own, value);
  append_text(text, type, column);
}

void read_integer(int64_t value, const Type& type, Column& column) {
  if (is_real(type.kind)) return column.append_scalar({.real = static_cast<double>(value)});
  if (type.kind == Kind::int32 && value == static_cast<int32_t>(value))
    return column.append(static_cast<int32_t>(value));
  append_converted({Kind::int64}, {.integer = value}, type, column);
}

void read_time(int64_t micros, const Type& type, Column& column) {
  append_converted({type.kind == Kind::timestamp_ntz ? type.kind : Kind::timestamp}, {.integer = micros}, type, column);
}

void skip_value(WireReader& in) {
  const Type nothing;
  Column nowhere(nothing);
  read_value(in, nothing, nowhere);
}

void read_structure(WireReader& in, const Type& type, Column& column) {
  if (type.kind != Kind::structure && type.kind != Kind::null) fail_misfit("a struct", type);
  for (auto next = type.fields.begin(); in.number() != 0;) {
    const std::string_view name = in.text();
    next = std::ranges::find(next, type.fields.end(), name, &Field::name);
    const Field* field = next != type.fields.end() ? &*next : type.find(name);
    if (field == nullptr) {
      skip_value(in);
      continue;
    }
    Column& child = column.children[field - type.fields.data()];
    child.pad_to(column.length);
    read_value(in, field->type, child);
  }
  type.kind == Kind::null ? column.append_nulls(1) : column.append_structure();
}

void read_entries(WireReader& in, Kind kind, const Type& type, Column& column) {
  const uint64_t entries = in.number();
  if (type.kind != kind) {
    if (entries > 0 && type.kind != Kind::null) fail_misfit("an array or a map", type);
    for (uint64_t value = 0; value < entries * (kind == Kind::map ? 2 : 1); ++value) skip_value(in);
    return column.append_nulls(1);
  }
  for (uint64_t entry = 0; entry < entries; ++entry) {
    for (size_t part = 0; part < type.fields.size(); ++part)
      read_value(in, type.fields[part].type, column.children[part]);
  }
  column.end_entries(column.children.front().length);
}

}  // namespace

void write_value(WireWriter& out, const Type& type, const Column& column, size_t row) {
  write(out, type, column, row, false);
}

void write_key(WireWriter& out, const Type& type, const Column& column, size_t row) {
  write(out, type, column, row, true);
}

void read_value(WireReader& in, const Type& type, Column& column) {
  const auto whole = [&] { return static_cast<int64_t>(in.near(0)); };
  switch (static_cast<Tag>(in.number())) {
    case Tag::null:
      return column.append_nulls(1);
    case Tag::boolean:
      return append_converted({Kind::boolean}, {.integer = whole()}, type, column);
    case Tag::integer:
      return read_integer(whole(), type, column);
    case Tag::real:
      return append_converted({is_real(type.kind) ? type.kind : Kind::float64},
                              {.real = std::bit_cast<double>(in.fixed())}, type, column);
    case Tag::decimal: {
      const Int128 unscaled = read_wide(in);
      const auto scale = static_cast<uint8_t>(in.number());
      return append_converted({Kind::decimal, kDecimalDigits, scale}, {.decimal = unscaled}, type, column);
    }
    case Tag::day:
      if (type.kind == Kind::date || !is_time(type.kind))
        return append_converted({Kind::date}, {.integer = whole()}, type, column);
      return read_time(whole() * kMicrosPerDay, type, column);
    case Tag::time:
      return read_time(whole(), type, column);
    case Tag::text:
      return append_text(in.text(), type, column);
    case Tag::structure:
      return read_structure(in, type, column);
    case Tag::array:
      return read_entries(in, Kind::array, type, column);
    case Tag::map:
      return read_entries(in, Kind::map, type, column);
  }
  WireReader::fail_malformed();
}

void write_wide(WireWriter& out, Int128 value) {
  const auto low = static_cast<int64_t>(value);
  out.near(0, low);
  out.near(low >> 63, static_cast<int64_t>(value >> 64));
}

Int128 read_wide(WireReader& in) {
  const auto low = static_cast<int64_t>(in.near(0));
  return Int128{static_cast<int64_t>(in.near(low >> 63))} << 64 | static_cast<uint64_t>(low);
}

bool are_comparable(const Type& left, const Type& right) {
  if (is_stand_in(left) || is_stand_in(right)) return true;
  if (left.kind == right.kind) {
    return std::ranges::all_of(left.fields, [&](const Field& field) {
      const Field* other = right.find(field.name);
      return other == nullptr || are_comparable(field.type, other->type);
    });
  }
  const auto is_whole = [](const Type& type) {
    return is_integer(type.kind) || (type.kind == Kind::decimal && type.scale == 0);
  };
  const auto holds_wholes = [](Kind kind) { return is_number(kind) || kind == Kind::string; };
  return (is_real(left.kind) && is_real(right.kind)) || (is_time(left.kind) && is_time(right.kind)) ||
         (is_whole(left) && holds_wholes(right.kind)) || (is_whole(right) && holds_wholes(left.kind));
}

}  // namespace freshet
