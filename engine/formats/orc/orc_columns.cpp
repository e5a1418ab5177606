#include "engine/formats/orc/orc_columns.h"

#include <orc/Type.hh>
#include <orc/Vector.hh>

#include "engine/columns/bulk.h"
#include "engine/formats/typed/batch.h"
#include "engine/formats/typed/foreign_values.h"
#include "engine/formats/typed/library_errors.h"
#include "engine/values/traits.h"

namespace freshet {
namespace {

/// Hive 0.11 wrote decimals with no precision, which the library reads at this scale.
constexpr int kOldHiveScale = 6;
constexpr uint64_t kLongDecimalDigits = 18;

Type nested_type(const orc::Type& type, size_t depth) {
  check_schema_depth(depth);
  std::vector<Field> fields;
  fields.reserve(type.getSubtypeCount());
  for (size_t index = 0; index < type.getSubtypeCount(); ++index) {
    fields.push_back({type.getKind() == orc::STRUCT ? field_name(type.getFieldName(index)) : member_name(index),
                      type_of_orc(*type.getSubtype(index), depth + 1)});
  }
  if (type.getKind() == orc::LIST) return Type::array(std::move(fields.at(0).type));
  if (type.getKind() == orc::MAP) return Type::map(std::move(fields.at(0).type), std::move(fields.at(1).type));
  return Type::structure(std::move(fields));
}

/// Some rows of a batch.
struct OrcRows {
  const orc::ColumnVectorBatch& batch;
  size_t first;
  size_t count;

  const char* present() const { return batch.hasNulls ? batch.notNull.data() + first : nullptr; }
  template <typename Vector>
  const Vector& as() const {
    return static_cast<const Vector&>(batch);
  }
  template <typename T>
  void cast_into(Column& column, const auto& values) const {
    append_fixed<T>(column, count, present(), [from = values.data() + first](size_t row, size_t) { return from[row]; });
  }
  void each_into(Column& column, auto append) const {
    append_each(column, count, present(), [&](size_t row, size_t) { append(first + row); });
  }
};

void append_decimals(const orc::Type& type, const OrcRows& rows, Column& column) {
  if (type.getPrecision() != 0 && type.getPrecision() <= kLongDecimalDigits)
    return rows.cast_into<Int128>(column, rows.as<orc::Decimal64VectorBatch>().values);
  rows.each_into(column, [&](size_t row) {
    const orc::Int128& value = rows.as<orc::Decimal128VectorBatch>().values.data()[row];
    column.append(Int128{value.getHighBits()} << 64 | value.getLowBits());
  });
}

/// Ends the rows of a list or a map, and returns those of its entries.
std::pair<size_t, size_t> append_offsets(const OrcRows& rows, const int64_t* offsets, Column& column) {
  offsets += rows.first;
  for (size_t row = 0; row < rows.count; ++row) {
    if (offsets[row + 1] < offsets[row]) fail_unreadable("ORC", "a list has a negative length");
    const size_t end = column.offset(column.length) + (offsets[row + 1] - offsets[row]);
    check_offset_range(end);
    column.end_entries(end);
  }
  mark_nulls(column, rows.count, rows.present());
  return {offsets[0], offsets[rows.count] - offsets[0]};
}

void append_union(const orc::Type& type, const OrcRows& rows, Column& column) {
  const auto& batch = rows.as<orc::UnionVectorBatch>();
  rows.each_into(column, [&](size_t row) {
    const size_t tag = batch.tags.data()[row];
    column.children.at(tag).pad_to(column.length);
    append_orc(*type.getSubtype(tag), *batch.children[tag], batch.offsets.data()[row], 1, column.children[tag]);
    column.append_structure();
  });
  column.seal();
}

void append_nested(const orc::Type& type, const OrcRows& rows, Column& column) {
  const auto append_child = [&](size_t index, const orc::ColumnVectorBatch& batch, std::pair<size_t, size_t> range) {
    append_orc(*type.getSubtype(index), batch, range.first, range.second, column.children[index]);
  };
  if (type.getKind() == orc::UNION) return append_union(type, rows, column);
  if (type.getKind() == orc::LIST) {
    const auto& list = rows.as<orc::ListVectorBatch>();
    return append_child(0, *list.elements, append_offsets(rows, list.offsets.data(), column));
  }
  if (type.getKind() == orc::MAP) {
    const auto& map = rows.as<orc::MapVectorBatch>();
    const auto entries = append_offsets(rows, map.offsets.data(), column);
    append_child(0, *map.keys, entries);
    return append_child(1, *map.elements, entries);
  }
  for (size_t index = 0; index < column.children.size(); ++index) {
    column.children[index].pad_to(column.length);
    append_child(index, *rows.as<orc::StructVectorBatch>().fields[index], {rows.first, rows.count});
  }
  column.length += rows.count;
  mark_nulls(column, rows.count, rows.present());
}

}  // namespace

Type type_of_orc(const orc::Type& type, size_t depth) {
  // Spark stores its own timestamps with no zone as marked longs.
  constexpr const char* kSparkType = "spark.sql.catalyst.type";
  switch (type.getKind()) {
    case orc::BOOLEAN:
      return Type::of(Kind::boolean);
    case orc::BYTE:
      return Type::of(Kind::int8);
    case orc::SHORT:
      return Type::of(Kind::int16);
    case orc::INT:
      return Type::of(Kind::int32);
    case orc::LONG:
      return Type::of(type.hasAttributeKey(kSparkType) && type.getAttributeValue(kSparkType) == "timestamp_ntz"
                          ? Kind::timestamp_ntz
                          : Kind::int64);
    case orc::FLOAT:
      return Type::of(Kind::float32);
    case orc::DOUBLE:
      return Type::of(Kind::float64);
    case orc::STRING:
    case orc::VARCHAR:
    case orc::CHAR:
      return Type::of(Kind::string);
    case orc::DATE:
      return Type::of(Kind::date);
    case orc::TIMESTAMP:
      return Type::of(Kind::timestamp_ntz);
    case orc::TIMESTAMP_INSTANT:
      return Type::of(Kind::timestamp);
    case orc::DECIMAL:
      if (type.getPrecision() > kDecimalDigits) fail_unreadable("ORC", "a decimal has more than 38 digits");
      return type.getPrecision() == 0 ? decimal_or_text(kDecimalDigits, kOldHiveScale)
                                      : decimal_or_text(type.getPrecision(), type.getScale());
    case orc::LIST:
    case orc::MAP:
    case orc::STRUCT:
    case orc::UNION:
      return nested_type(type, depth);
    default:
      return Type::of(Kind::binary);
  }
}

void append_orc(const orc::Type& type, const orc::ColumnVectorBatch& batch, size_t first, size_t count,
                Column& column) {
  if (count == 0) return;
  if (first + count > batch.numElements) fail_unreadable("ORC", "a column has fewer values than its parent");
  const OrcRows rows{batch, first, count};
  if (is_nested(column.kind)) return append_nested(type, rows, column);
  if (type.getKind() == orc::TIMESTAMP || type.getKind() == orc::TIMESTAMP_INSTANT) {
    const auto& times = rows.as<orc::TimestampVectorBatch>();
    return rows.each_into(
        column, [&](size_t row) { append_instant(column, times.data.data()[row], times.nanoseconds.data()[row]); });
  }
  const auto longs = [&]() -> auto& { return rows.as<orc::LongVectorBatch>().data; };
  switch (column.kind) {
    case Kind::boolean:
      return rows.each_into(column, [&](size_t row) { column.append_boolean(longs().data()[row] != 0); });
    case Kind::int8:
      return rows.cast_into<int8_t>(column, longs());
    case Kind::int16:
      return rows.cast_into<int16_t>(column, longs());
    case Kind::int32:
    case Kind::date:
      return rows.cast_into<int32_t>(column, longs());
    case Kind::int64:
    case Kind::timestamp_ntz:
      return rows.cast_into<int64_t>(column, longs());
    case Kind::float32:
      return rows.cast_into<float>(column, rows.as<orc::DoubleVectorBatch>().data);
    case Kind::float64:
      return rows.cast_into<double>(column, rows.as<orc::DoubleVectorBatch>().data);
    case Kind::decimal:
      return append_decimals(type, rows, column);
    default:
      const auto& texts = rows.as<orc::StringVectorBatch>();
      append_texts(column, count, rows.present(),
                   [starts = texts.data.data() + first, sizes = texts.length.data() + first](size_t row, size_t) {
                     if (sizes[row] < 0) fail_unreadable("ORC", "a string has a negative length");
                     return std::string_view(starts[row], sizes[row]);
                   });
  }
}

}  // namespace freshet
