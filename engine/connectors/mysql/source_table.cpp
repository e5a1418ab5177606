#include "engine/connectors/mysql/source_table.h"

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/connectors/table_name.h"

namespace freshet::mysql {
namespace {

Type integer_type(unsigned signed_bits) {
  if (signed_bits > 64) return Type::of(ScalarType{Kind::decimal, 20, 0});
  if (signed_bits > 32) return Type::of(Kind::int64);
  return Type::of(signed_bits > 16 ? Kind::int32 : signed_bits > 8 ? Kind::int16 : Kind::int8);
}

}  // namespace

Type SourceColumn::type() const {
  switch (form) {
    case Form::integer:
      return integer_type(size * 8 + (is_unsigned ? 1 : 0));
    case Form::bits:
      return size == 1 ? Type::of(Kind::boolean) : integer_type(size < 64 ? 64 : 65);
    case Form::real:
      return Type::of(size == sizeof(float) ? Kind::float32 : Kind::float64);
    case Form::decimal:
      return size > kDecimalDigits ? Type::of(Kind::string) : Type::of(ScalarType{Kind::decimal, size, scale});
    case Form::date:
      return Type::of(Kind::date);
    case Form::datetime:
      return Type::of(Kind::timestamp_ntz);
    case Form::timestamp:
      return Type::of(Kind::timestamp);
    case Form::binary:
      return Type::of(Kind::binary);
    case Form::vector:
      return Type::array(Type::of(Kind::float32));
    default:
      return Type::of(Kind::string);
  }
}

SourceShape SourceTable::shape() const {
  std::vector<Field> fields;
  fields.reserve(columns.size());
  for (const SourceColumn& column : columns) fields.push_back({column.name, column.type()});
  return {Type::structure(std::move(fields)), key};
}

const SourceColumn* SourceTable::find(std::string_view name) const {
  for (const SourceColumn& column : columns) {
    if (column.name == name) return &column;
  }
  const std::string folded = fold_case(name);
  for (const SourceColumn& column : columns) {
    if (fold_case(column.name) == folded) return &column;
  }
  return nullptr;
}

TableName TableName::of(const ConnectorJob& job) {
  const std::vector<NamePart> parts = split_table_name(job.settings.from);
  TableName name{parts.size() > 1 ? parts[0].text : job.address.database, parts.back().text};
  if (name.schema.empty()) fail(Exit::usage, "name the database, at the end of the URL or as --from DATABASE.TABLE");
  return name;
}

std::string TableName::quoted() const { return backquoted(schema) + '.' + backquoted(table); }

std::string TableName::shown() const { return printable(schema + '.' + table); }

std::string backquoted(std::string_view name) { return quoted_name(name, '`'); }

}  // namespace freshet::mysql
