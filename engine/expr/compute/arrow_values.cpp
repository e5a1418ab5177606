#include "engine/expr/compute/arrow_values.h"

#include <arrow/array/array_base.h>
#include <arrow/array/util.h>
#include <arrow/buffer.h>
#include <arrow/type.h>

#include "engine/parquet/arrow/arrow_columns.h"

namespace freshet::compute {
namespace {

class BorrowedBuffer final : public arrow::Buffer {
 public:
  BorrowedBuffer(const freshet::Buffer& bytes, std::shared_ptr<const void> owner)
      : arrow::Buffer(bytes.view().empty() ? std::string_view("") : bytes.view()), owner_(std::move(owner)) {}

 private:
  std::shared_ptr<const void> owner_;
};

ArrowSource same_source(const Type& type, int child) {
  ArrowSource source{type.kind == Kind::null ? ArrowSource::kAbsent : child, type.scalar(), type.scalar()};
  for (int index = 0; const Field& field : type.fields) source.children.push_back(same_source(field.type, index++));
  return source;
}

}  // namespace

std::shared_ptr<arrow::DataType> arrow_type(const Type& type) {
  arrow::FieldVector fields;
  for (const Field& field : type.fields) fields.push_back(arrow::field("", arrow_type(field.type)));
  switch (type.kind) {
    case Kind::null:
      return arrow::null();
    case Kind::boolean:
      return arrow::boolean();
    case Kind::int8:
      return arrow::int8();
    case Kind::int16:
      return arrow::int16();
    case Kind::int32:
      return arrow::int32();
    case Kind::int64:
      return arrow::int64();
    case Kind::float32:
      return arrow::float32();
    case Kind::float64:
      return arrow::float64();
    case Kind::decimal:
      return arrow::decimal128(type.precision, type.scale);
    case Kind::date:
      return arrow::date32();
    case Kind::timestamp:
    case Kind::timestamp_ntz:
      return arrow::timestamp(arrow::TimeUnit::MICRO);
    case Kind::string:
      return arrow::utf8();
    case Kind::binary:
      return arrow::binary();
    case Kind::structure:
      return arrow::struct_(fields);
    case Kind::array:
      return arrow::list(fields[0]);
    case Kind::map:
      return arrow::map(fields[0]->type(), fields[1]->type());
  }
  std::unreachable();
}

Array as_array(const Column& column, const std::shared_ptr<arrow::DataType>& type,
               const std::shared_ptr<const void>& owner) {
  const auto length = static_cast<int64_t>(column.length);
  if (column.kind == Kind::null) return arrow::ArrayData::Make(type, length, {nullptr}, length);
  arrow::BufferVector buffers{column.null_count > 0 ? std::make_shared<BorrowedBuffer>(column.validity, owner)
                                                    : nullptr};
  if (column.kind != Kind::structure) buffers.push_back(std::make_shared<BorrowedBuffer>(column.values, owner));
  if (is_text(column.kind)) {
    buffers.push_back(std::make_shared<BorrowedBuffer>(column.bytes, owner));
  }
  const Array array = arrow::ArrayData::Make(type, length, std::move(buffers), static_cast<int64_t>(column.null_count));
  Array parent = array;
  if (column.kind == Kind::map) {
    parent = arrow::ArrayData::Make(type->field(0)->type(), column.offset(column.length), {nullptr}, 0);
    array->child_data.push_back(parent);
  }
  for (int index = 0; const Column& child : column.children) {
    parent->child_data.push_back(as_array(child, parent->type->field(index++)->type(), owner));
  }
  return array;
}

Array as_array(const arrow::Datum& values, size_t rows) {
  if (values.is_array()) return values.array();
  return checked(arrow::MakeArrayFromScalar(*values.scalar(), static_cast<int64_t>(rows)))->data();
}

Column as_column(const arrow::ArrayData& array, const Type& type) {
  Column column(type);
  if (type.kind == Kind::boolean && array.offset == 0 && array.GetNullCount() == 0) {
    // Conditions are the commonest results, and `append_arrow` would take them a bit at a time.
    column.values.append({array.buffers[1]->data_as<char>(), static_cast<size_t>(array.length + 7) / 8});
    column.truncate(column.length = array.length);
  } else if (type.kind != Kind::null) {
    append_arrow(same_source(type, 0), array, 0, array.length, column);
  }
  column.pad_to(array.length);
  column.seal();
  return column;
}

Cells cells_of(const arrow::ArrayData& array, const Type& type) {
  const auto buffer = [&](size_t index) {
    return index < array.buffers.size() && array.buffers[index] ? array.buffers[index]->data_as<char>() : nullptr;
  };
  Cells cells{type.kind, array.null_count != 0 ? reinterpret_cast<const uint8_t*>(buffer(0)) : nullptr, buffer(1),
              buffer(2), static_cast<size_t>(array.offset)};
  const arrow::ArrayData& parent = type.kind == Kind::map ? *array.child_data[0] : array;
  for (size_t index = 0; index < type.fields.size(); ++index) {
    cells.children.push_back(cells_of(*parent.child_data[index], type.fields[index].type));
    if (type.kind == Kind::map) cells.children.back().offset += parent.offset;
  }
  return cells;
}

}  // namespace freshet::compute
