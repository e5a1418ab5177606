#include "engine/connectors/mysql/table_map.h"

#include <mysql.h>

#include <algorithm>

#include "engine/connectors/mysql/packed_values.h"

namespace freshet::mysql {
namespace {

bool has_type(const LoggedColumn& column, std::initializer_list<int> types) {
  return std::ranges::contains(types, column.type);
}

void read_string_metadata(LoggedColumn& column, ByteReader& metadata) {
  // The real type, with the length's two highest bits folded in.
  const uint8_t first = metadata.byte();
  column.type = first | 0x30;
  column.size = metadata.byte() | (~first & 0x30) << 4;
  if (column.type == MYSQL_TYPE_STRING) {
    column.length_bytes = column.size < 256 ? 1 : 2;
  } else if (has_type(column, {MYSQL_TYPE_ENUM, MYSQL_TYPE_SET}) && column.size <= 8) {
    column.fixed_bytes = column.size;
  } else {
    fail_malformed();
  }
}

/// Returns false for a type whose values have no known length.
bool read_metadata(LoggedColumn& column, ByteReader& metadata) {
  const auto fixed = [&](size_t bytes) { return column.fixed_bytes = bytes, true; };
  const auto with_fraction = [&](size_t bytes) {
    column.scale = metadata.byte();
    if (column.scale > 6) fail_malformed();
    return fixed(bytes + (column.scale + 1) / 2);
  };
  switch (column.type) {
    case MYSQL_TYPE_TINY:
    case MYSQL_TYPE_YEAR:
      return fixed(1);
    case MYSQL_TYPE_SHORT:
      return fixed(2);
    case MYSQL_TYPE_INT24:
    case MYSQL_TYPE_DATE:
      return fixed(3);
    case MYSQL_TYPE_LONG:
      return fixed(4);
    case MYSQL_TYPE_LONGLONG:
      return fixed(8);
    case MYSQL_TYPE_FLOAT:
    case MYSQL_TYPE_DOUBLE:
      metadata.byte();
      return fixed(column.type == MYSQL_TYPE_FLOAT ? 4 : 8);
    case MYSQL_TYPE_TIME2:
      return with_fraction(3);
    case MYSQL_TYPE_TIMESTAMP2:
      return with_fraction(4);
    case MYSQL_TYPE_DATETIME2:
      return with_fraction(5);
    case MYSQL_TYPE_NEWDECIMAL:
      column.size = metadata.byte();
      column.scale = metadata.byte();
      return fixed(stored_decimal_bytes(column.size, column.scale));
    case MYSQL_TYPE_BIT:
      column.size = metadata.byte();
      column.size += 8 * metadata.byte();
      if (column.size > 64) fail_malformed();
      return fixed((column.size + 7) / 8);
    case MYSQL_TYPE_STRING:
      return read_string_metadata(column, metadata), true;
    case MYSQL_TYPE_VARCHAR:
    case kCompressedVarcharType:
      column.length_bytes = metadata.number(2) < 256 ? 1 : 2;
      return true;
    case MYSQL_TYPE_BLOB:
    case MYSQL_TYPE_GEOMETRY:
    case MYSQL_TYPE_JSON:
    case kCompressedBlobType:
    case kVectorType:
      column.length_bytes = metadata.byte();
      if (column.length_bytes < 1 || column.length_bytes > 4) fail_malformed();
      return true;
    default:
      return false;
  }
}

/// The fields that binlog_row_metadata=FULL adds. Each lists only the columns of some types.
class Details {
 public:
  Details(std::vector<LoggedColumn>& columns, bool is_mariadb) : columns_(columns), is_mariadb_(is_mariadb) {}

  void read(uint8_t field, ByteReader reader) {
    enum Field { signs = 1, usual_charset, charsets, names, sets, enums };
    enum LaterField { key = 8, prefixed_key, usual_label_charset, label_charsets };
    const auto texts = [&] {
      return of({MYSQL_TYPE_STRING, MYSQL_TYPE_VARCHAR, MYSQL_TYPE_BLOB, kCompressedBlobType, kCompressedVarcharType,
                 is_mariadb_ ? int{MYSQL_TYPE_GEOMETRY} : kVectorType});
    };
    switch (field) {
      case signs:
        return read_signs(reader);
      case usual_charset:
      case charsets:
        return read_collations(texts(), reader, field == usual_charset);
      case usual_label_charset:
      case label_charsets:
        return read_collations(of({MYSQL_TYPE_ENUM, MYSQL_TYPE_SET}), reader, field == usual_label_charset);
      case sets:
      case enums:
        for (LoggedColumn* column : of({field == sets ? MYSQL_TYPE_SET : MYSQL_TYPE_ENUM})) {
          for (uint64_t count = reader.packed(); count > 0; --count) column->labels.emplace_back(reader.packed_text());
        }
        return;
      case key:
      case prefixed_key:
        return read_key(reader, field == prefixed_key);
      case names:
        for (LoggedColumn& column : columns_) column.name = reader.packed_text();
        return;
      default:
        return;
    }
  }

 private:
  using Chosen = std::vector<LoggedColumn*>;

  Chosen of(std::initializer_list<int> types) const {
    Chosen chosen;
    for (LoggedColumn& column : columns_) {
      if (has_type(column, types)) chosen.push_back(&column);
    }
    return chosen;
  }

  void read_signs(ByteReader& reader) const {
    const Chosen numbers =
        of({MYSQL_TYPE_TINY, MYSQL_TYPE_SHORT, MYSQL_TYPE_INT24, MYSQL_TYPE_LONG, MYSQL_TYPE_LONGLONG, MYSQL_TYPE_YEAR,
            MYSQL_TYPE_FLOAT, MYSQL_TYPE_DOUBLE, MYSQL_TYPE_NEWDECIMAL});
    const std::string_view bits = reader.bits(numbers.size());
    // These bits start at each byte's highest.
    for (size_t index = 0; index < numbers.size(); ++index) numbers[index]->is_unsigned = has_bit(bits, index ^ 7);
  }

  void read_key(ByteReader& reader, bool has_prefixes) const {
    while (!reader.done()) {
      const uint64_t index = reader.packed();
      if (index >= columns_.size()) fail_malformed();
      columns_[index].is_key = true;
      if (has_prefixes) reader.packed();
    }
  }

  /// One for each; or the usual one, and then the exceptions by their index.
  static void read_collations(const Chosen& chosen, ByteReader& reader, bool has_usual) {
    const uint64_t usual = has_usual ? reader.packed() : 0;
    for (LoggedColumn* column : chosen) column->collation = has_usual ? usual : reader.packed();
    while (!reader.done()) {
      const uint64_t index = reader.packed();
      if (!has_usual || index >= chosen.size()) fail_malformed();
      chosen[index]->collation = reader.packed();
    }
  }

  std::vector<LoggedColumn>& columns_;
  bool is_mariadb_;
};

}  // namespace

MappedTable::MappedTable(std::string_view body) {
  ByteReader reader(body);
  id = reader.number(6);
  reader.take(2);
  schema = reader.packed_text();
  reader.byte();
  table = reader.packed_text();
  reader.byte();
  layout = reader.rest();
}

TableMap::TableMap(std::string_view layout, bool is_mariadb) {
  ByteReader reader(layout);
  const std::string_view types = reader.packed_text();
  ByteReader metadata(reader.packed_text());
  reader.bits(types.size());
  if (types.empty() || types.size() > UINT16_MAX) fail_malformed();
  columns.resize(types.size());
  for (size_t index = 0; index < types.size(); ++index) {
    columns[index].type = types[index];
    if (read_metadata(columns[index], metadata)) continue;
    obstacle = "a column is of a type whose values the log does not describe (ALTER TABLE … FORCE converts old ones)";
    return;
  }
  for (Details details(columns, is_mariadb); !reader.done();) {
    const uint8_t field = reader.byte();
    details.read(field, ByteReader(reader.packed_text()));
  }
  if (columns[0].name.empty()) obstacle = "changes were logged while binlog_row_metadata was not FULL";
}

}  // namespace freshet::mysql
