// Only runs of valid rows are copied, at every depth. So whatever Arrow keeps under a null is never seen, and Column's
// own way of appending nulls keeps its invariants.

#include "engine/parquet/arrow/arrow_columns.h"

#include <arrow/array/data.h>
#include <arrow/type.h>
#include <arrow/util/bit_run_reader.h>

#include "engine/base/error.h"
#include "engine/columns/bulk.h"
#include "engine/values/decimal.h"

namespace freshet {
namespace {

int64_t to_micros(int64_t count, int64_t micros_each) {
  int64_t micros = 0;
  if (__builtin_mul_overflow(count, micros_each, &micros))
    fail("a date or time is too far off to count in microseconds");
  return micros;
}

template <typename T>
T value_at(const arrow::ArrayData& array, int64_t row) {
  T value;
  std::memcpy(&value, array.buffers[1]->data() + (array.offset + row) * sizeof(T), sizeof value);
  return value;
}

int64_t micros_at(const arrow::ArrayData& array, int64_t row) {
  const auto count = value_at<int64_t>(array, row);
  switch (static_cast<const arrow::TimestampType&>(*array.type).unit()) {
    case arrow::TimeUnit::SECOND:
      return to_micros(count, 1'000'000);
    case arrow::TimeUnit::MILLI:
      return to_micros(count, 1000);
    case arrow::TimeUnit::MICRO:
      return count;
    default:
      return count / 1000 - (count % 1000 < 0 ? 1 : 0);
  }
}

Int128 integer_at(const arrow::ArrayData& array, int64_t row) {
  switch (array.type->id()) {
    case arrow::Type::BOOL:
      return arrow::bit_util::GetBit(array.buffers[1]->data(), static_cast<uint64_t>(array.offset + row)) ? 1 : 0;
    case arrow::Type::INT8:
      return value_at<int8_t>(array, row);
    case arrow::Type::UINT8:
      return value_at<uint8_t>(array, row);
    case arrow::Type::INT16:
      return value_at<int16_t>(array, row);
    case arrow::Type::UINT16:
      return value_at<uint16_t>(array, row);
    case arrow::Type::INT32:
    case arrow::Type::DATE32:
      return value_at<int32_t>(array, row);
    case arrow::Type::UINT32:
      return value_at<uint32_t>(array, row);
    case arrow::Type::INT64:
      return value_at<int64_t>(array, row);
    case arrow::Type::UINT64:
      return value_at<uint64_t>(array, row);
    case arrow::Type::TIMESTAMP:
      return micros_at(array, row);
    default:
      return value_at<Int128>(array, row);
  }
}

Scalar widened_at(const ArrowSource& source, const arrow::ArrayData& array, int64_t row) {
  if (source.from.kind == Kind::float32) return {.real = value_at<float>(array, row)};
  Int128 value = integer_at(array, row);
  if (source.to.kind == Kind::float64) return {.real = static_cast<double>(value)};
  if (source.to.kind == Kind::decimal) {
    for (int scale = source.from.scale; scale < source.to.scale; ++scale) {
      if (__builtin_mul_overflow(value, 10, &value)) fail("a decimal has more digits than its type allows");
    }
    return {.decimal = value};
  }
  const bool is_midnight = source.from.kind == Kind::date && source.to.kind != Kind::date;
  return {.integer = to_micros(static_cast<int64_t>(value), is_midnight ? kMicrosPerDay : 1)};
}

bool has_same_layout(const ArrowSource& source, const arrow::DataType& type) {
  if (type.id() == arrow::Type::TIMESTAMP) {
    return static_cast<const arrow::TimestampType&>(type).unit() == arrow::TimeUnit::MICRO;
  }
  return source.from == source.to && type.bit_width() == static_cast<int>(8 * value_width(source.to.kind));
}

void append_numbers(const ArrowSource& source, const arrow::ArrayData& array, int64_t first, int64_t count,
                    Column& column) {
  if (!has_same_layout(source, *array.type)) {
    for (int64_t row = first; row < first + count; ++row) column.append_scalar(widened_at(source, array, row));
    return;
  }
  const size_t width = value_width(column.kind);
  column.values.append({array.buffers[1]->data_as<char>() + (array.offset + first) * width, count * width});
  column.length += count;
}

/// Ends `count` rows whose offsets in Arrow start at `offsets`.
void append_offsets(const int32_t* offsets, int64_t count, Column& column) {
  const size_t start = column.offset(column.length);
  check_offset_range(start + (offsets[count] - offsets[0]));
  for (int64_t i = 1; i <= count; ++i) column.end_entries(start + (offsets[i] - offsets[0]));
}

void append_arrow_texts(const arrow::ArrayData& array, int64_t first, int64_t count, Column& column) {
  if (array.type->id() == arrow::Type::FIXED_SIZE_BINARY) {
    const auto width = static_cast<size_t>(array.type->byte_width());
    check_offset_range(column.bytes.size() + count * width);
    for (int64_t row = first; row < first + count; ++row) {
      column.append_text({array.buffers[1]->data_as<char>() + (array.offset + row) * width, width});
    }
    return;
  }
  const int32_t* offsets = array.GetValues<int32_t>(1) + first;
  append_offsets(offsets, count, column);
  if (offsets[count] == offsets[0]) return;
  column.bytes.append(
      {array.buffers[2]->data_as<char>() + offsets[0], static_cast<size_t>(offsets[count] - offsets[0])});
}

/// Appends to the children of `column` from those of the Arrow structure `array`, once they hold `held` rows.
void append_fields(const ArrowSource& source, const arrow::ArrayData& array, int64_t first, int64_t count, size_t held,
                   Column& column) {
  for (size_t i = 0; i < source.children.size(); ++i) {
    const ArrowSource& field = source.children[i];
    if (field.child == ArrowSource::kAbsent) continue;
    column.children[i].pad_to(held);
    append_arrow(field, *array.child_data[field.child], array.offset + first, count, column.children[i]);
  }
}

void append_entries(const ArrowSource& source, const arrow::ArrayData& array, int64_t first, int64_t count,
                    Column& column) {
  const int32_t* offsets = array.GetValues<int32_t>(1) + first;
  const int64_t entries = offsets[count] - offsets[0];
  const size_t held = column.offset(column.length);
  append_offsets(offsets, count, column);
  if (column.kind == Kind::map) {
    append_fields(source, *array.child_data[0], offsets[0], entries, held, column);
  } else if (source.children[0].child != ArrowSource::kAbsent) {
    append_arrow(source.children[0], *array.child_data[0], offsets[0], entries, column.children[0]);
  }
}

void append_valid(const ArrowSource& source, const arrow::ArrayData& array, int64_t first, int64_t count,
                  Column& column) {
  switch (column.kind) {
    case Kind::structure:
      append_fields(source, array, first, count, column.length, column);
      column.length += count;
      return;
    case Kind::array:
    case Kind::map:
      return append_entries(source, array, first, count, column);
    case Kind::string:
    case Kind::binary:
      return append_arrow_texts(array, first, count, column);
    default:
      return append_numbers(source, array, first, count, column);
  }
}

}  // namespace

ScalarType scalar_type_of(const arrow::DataType& type) {
  switch (type.id()) {
    case arrow::Type::BOOL:
      return {Kind::boolean};
    case arrow::Type::INT8:
      return {Kind::int8};
    case arrow::Type::UINT8:
    case arrow::Type::INT16:
      return {Kind::int16};
    case arrow::Type::UINT16:
    case arrow::Type::INT32:
      return {Kind::int32};
    case arrow::Type::UINT32:
    case arrow::Type::INT64:
      return {Kind::int64};
    case arrow::Type::UINT64:
      return {Kind::decimal, 20, 0};
    case arrow::Type::FLOAT:
      return {Kind::float32};
    case arrow::Type::DOUBLE:
      return {Kind::float64};
    case arrow::Type::DECIMAL128: {
      const auto& decimal = static_cast<const arrow::DecimalType&>(type);
      if (decimal.precision() > kDecimalDigits) return {};
      return {Kind::decimal, static_cast<uint8_t>(decimal.precision()), static_cast<uint8_t>(decimal.scale())};
    }
    case arrow::Type::DATE32:
      return {Kind::date};
    case arrow::Type::TIMESTAMP:
      return {static_cast<const arrow::TimestampType&>(type).timezone().empty() ? Kind::timestamp_ntz
                                                                                : Kind::timestamp};
    case arrow::Type::STRING:
      return {Kind::string};
    case arrow::Type::BINARY:
    case arrow::Type::FIXED_SIZE_BINARY:
      return {Kind::binary};
    default:
      return {};
  }
}

bool widens(ScalarType from, ScalarType to) {
  if (from == to) return true;
  // Engines disagree on the flag for UTC, and the table's schema has the last word.
  if (is_timestamp(from.kind)) return is_timestamp(to.kind);
  if (from.kind == Kind::date) return to.kind == Kind::timestamp_ntz;
  if (from.kind == Kind::float32) return to.kind == Kind::float64;
  if (from.kind != Kind::decimal && !is_integer(from.kind)) return false;
  if (to.kind == Kind::decimal) return to.scale >= from.scale && whole_digits_of(to) >= whole_digits_of(from);
  if (to.kind == Kind::float64) return from.kind <= Kind::int32;
  return from.kind < to.kind && to.kind <= Kind::int64;
}

void append_arrow(const ArrowSource& source, const arrow::ArrayData& array, int64_t first, int64_t count,
                  Column& column) {
  if (count == 0) return;
  if (!array.MayHaveNulls()) return append_valid(source, array, first, count, column);
  const size_t start = column.length;
  arrow::internal::VisitSetBitRunsVoid(array.buffers[0]->data(), array.offset + first, count,
                                       [&](int64_t at, int64_t run) {
                                         column.pad_to(start + at);
                                         append_valid(source, array, first + at, run, column);
                                       });
  column.pad_to(start + count);
}

}  // namespace freshet
