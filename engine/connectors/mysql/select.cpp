// The library prepares and executes the statement. Its rows are then read from their packets straight into columns.

#include "engine/connectors/mysql/select.h"

#include <mysql.h>

#include <algorithm>
#include <ranges>

#include "engine/base/text.h"
#include "engine/connectors/mysql/byte_reader.h"
#include "engine/values/print.h"

namespace freshet::mysql {
namespace {

/// How a result's column is sent.
struct Wire {
  enum Layout : uint8_t { integer, real, datetime, duration, decimal, bits, bytes };
  Layout layout;
  uint8_t size = 0;
  bool is_unsigned = false;
};

Wire wire_of(const MYSQL_FIELD& field) {
  const bool is_unsigned = (field.flags & UNSIGNED_FLAG) != 0;
  switch (field.type) {
    case MYSQL_TYPE_TINY:
      return {Wire::integer, 1, is_unsigned};
    case MYSQL_TYPE_SHORT:
    case MYSQL_TYPE_YEAR:
      return {Wire::integer, 2, is_unsigned};
    case MYSQL_TYPE_INT24:
    case MYSQL_TYPE_LONG:
      return {Wire::integer, 4, is_unsigned};
    case MYSQL_TYPE_LONGLONG:
      return {Wire::integer, 8, is_unsigned};
    case MYSQL_TYPE_FLOAT:
      return {Wire::real, 4};
    case MYSQL_TYPE_DOUBLE:
      return {Wire::real, 8};
    case MYSQL_TYPE_DATE:
    case MYSQL_TYPE_DATETIME:
    case MYSQL_TYPE_TIMESTAMP:
      return {Wire::datetime};
    case MYSQL_TYPE_TIME:
      return {Wire::duration};
    case MYSQL_TYPE_DECIMAL:
    case MYSQL_TYPE_NEWDECIMAL:
      return {Wire::decimal};
    case MYSQL_TYPE_BIT:
      return {Wire::bits};
    default:
      return {Wire::bytes};
  }
}

Wire::Layout layout_of(Form form) {
  switch (form) {
    case Form::integer:
      return Wire::integer;
    case Form::bits:
      return Wire::bits;
    case Form::real:
      return Wire::real;
    case Form::decimal:
      return Wire::decimal;
    case Form::date:
    case Form::datetime:
    case Form::timestamp:
      return Wire::datetime;
    case Form::time:
      return Wire::duration;
    default:
      return Wire::bytes;
  }
}

/// Parts that are zero are left off the end.
TimeParts read_time(std::string_view sent, Wire::Layout layout) {
  ByteReader reader(sent);
  TimeParts parts;
  if (reader.done()) return parts;
  if (layout == Wire::duration) {
    parts.is_negative = reader.byte() != 0;
    parts.hour = 24 * reader.number(4);
  } else {
    parts.year = reader.number(2);
    parts.month = reader.byte();
    parts.day = reader.byte();
  }
  if (reader.done()) return parts;
  parts.hour += reader.byte();
  parts.minute = reader.byte();
  parts.second = reader.byte();
  if (!reader.done()) parts.micro = reader.number(4);
  return parts;
}

void read_row(std::string_view packet, const std::vector<Wire>& wires, RowWriter& rows) {
  constexpr size_t kSpareBits = 2;
  ByteReader reader(packet);
  reader.byte();
  const std::string_view nulls = reader.bits(wires.size() + kSpareBits);
  for (size_t index = 0; const Wire wire : wires) {
    if (has_bit(nulls, index + kSpareBits)) {
      rows.null(index++);
      continue;
    }
    const std::string_view sent = wire.size != 0 ? reader.take(wire.size) : reader.packed_text();
    switch (wire.layout) {
      case Wire::integer:
        rows.integer(index, wire.is_unsigned ? static_cast<int64_t>(little_endian(sent)) : signed_little_endian(sent));
        break;
      case Wire::real:
        rows.real(index, sent);
        break;
      case Wire::datetime:
      case Wire::duration:
        rows.time(index, read_time(sent, wire.layout));
        break;
      case Wire::decimal:
        rows.decimal(index, sent);
        break;
      case Wire::bits:
        rows.integer(index, static_cast<int64_t>(big_endian(sent)));
        break;
      case Wire::bytes:
        rows.bytes(index, sent);
    }
    ++index;
  }
  rows.end_row(packet.size());
}

/// `bytes` keeps what the result points to.
MYSQL_BIND bind(const BoundValue& bound, std::string& bytes) {
  const ScalarType type = bound.column.type().scalar();
  const Form form = bound.column.form;
  MYSQL_BIND parameter{};
  parameter.buffer_type = form == Form::binary ? MYSQL_TYPE_BLOB : MYSQL_TYPE_STRING;
  if (is_text(type.kind)) {
    bytes = bound.value.text(0);
  } else if (type.kind == Kind::decimal || layout_of(form) == Wire::datetime) {
    append_scalar(bytes, type, bound.value.scalar(0));
    std::ranges::replace(bytes, 'T', ' ');
    std::erase(bytes, 'Z');
  } else {
    const Scalar value = bound.value.scalar(0);
    bytes.assign(reinterpret_cast<const char*>(&value), sizeof(int64_t));
    parameter.buffer_type = form == Form::real ? MYSQL_TYPE_DOUBLE : MYSQL_TYPE_LONGLONG;
  }
  // As a text it would be compared as a double.
  if (type.kind == Kind::decimal || form == Form::decimal) parameter.buffer_type = MYSQL_TYPE_NEWDECIMAL;
  parameter.buffer = bytes.data();
  parameter.buffer_length = bytes.size();
  return parameter;
}

class Statement {
 public:
  explicit Statement(Connection& connection) : connection_(connection), handle_(mysql_stmt_init(connection.handle())) {
    if (handle_ == nullptr) connection.fail_last();
  }
  Statement(const Statement&) = delete;
  ~Statement() {
    if (has_rows_) connection_.abandon();
    connection_.handle()->status = MYSQL_STATUS_READY;
    if (handle_->state > MYSQL_STMT_PREPARED) handle_->state = MYSQL_STMT_FETCH_DONE;
    mysql_stmt_close(handle_);
  }

  std::span<const MYSQL_FIELD> execute(const std::string& query, const BoundValue* bound) {
    std::string bytes;
    MYSQL_BIND parameter = bound != nullptr ? bind(*bound, bytes) : MYSQL_BIND{};
    if (mysql_stmt_prepare(handle_, query.data(), query.size()) != 0 ||
        (bound != nullptr && mysql_stmt_bind_param(handle_, &parameter) != 0) || mysql_stmt_execute(handle_) != 0) {
      connection_.fail_with(mysql_stmt_errno(handle_), mysql_stmt_error(handle_));
    }
    has_rows_ = true;
    return {mariadb_stmt_fetch_fields(handle_), mysql_stmt_field_count(handle_)};
  }

  std::optional<std::string_view> next_row() {
    const std::optional<std::string_view> packet = connection_.read_packet();
    has_rows_ = packet.has_value();
    return packet;
  }

 private:
  Connection& connection_;
  MYSQL_STMT* handle_;
  bool has_rows_ = false;
};

}  // namespace

std::string select_all(const RowWriter& rows, const TableName& table) {
  const auto name_at = [&](size_t index) { return backquoted(rows.source(index).name); };
  return formatted("SELECT {} FROM {}", comma_list(std::views::iota(size_t{0}, rows.width()), name_at), table.quoted());
}

void stream_rows(Connection& connection, const std::string& query, const BoundValue* bound, RowWriter& rows,
                 const std::function<void(Changes&)>& take) try {
  Statement statement(connection);
  const std::span<const MYSQL_FIELD> fields = statement.execute(query, bound);
  if (fields.size() != rows.width()) fail_malformed();
  std::vector<Wire> wires;
  for (const MYSQL_FIELD& field : fields) {
    const SourceColumn& column = rows.source(wires.size());
    wires.push_back(wire_of(field));
    if (field.type != MYSQL_TYPE_NULL && wires.back().layout != layout_of(column.form)) {
      fail("the server sends {} in another type than it declares; cast the column in a view", printable(column.name));
    }
  }
  while (const std::optional<std::string_view> packet = statement.next_row()) {
    read_row(*packet, wires, rows);
    if (rows.is_full()) rows.flush(take);
  }
  rows.flush(take);
} catch (const Malformed& fault) {
  fail("a row from {} {}", printable(connection.job().address.shown), fault.cause);
}

}  // namespace freshet::mysql
