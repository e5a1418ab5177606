#include "engine/connectors/postgres/copy.h"

#include "engine/base/retry.h"
#include "engine/connectors/postgres/message.h"
#include "engine/connectors/postgres/row_batch.h"

namespace freshet::postgres {
namespace {

constexpr std::string_view kCopySignature("PGCOPY\n\377\r\n\0", 11);

Format format_of(const ValueType& type) { return type.form == Form::other ? Format::text : Format::binary; }

std::string copy_statement(const Table& table, const std::vector<const TableColumn*>& columns,
                           std::string_view clauses) {
  // The server copies a table faster than a query's result.
  bool is_plain = table.kind == 'r' && !table.may_have_children && clauses.empty();
  std::string list;
  for (const TableColumn* column : columns) {
    const bool is_binary = format_of(column->value) == Format::binary;
    is_plain = is_plain && is_binary && column->expression.empty();
    list.append(list.empty() ? "" : ", ").append(is_binary ? column->sql_name : printed(column->sql_name));
  }
  if (is_plain) return formatted("COPY {} ({}) TO STDOUT (FORMAT binary)", table.name, list);
  return formatted("COPY (SELECT {} FROM {} t {}) TO STDOUT (FORMAT binary)", list, table.name, clauses);
}

void skip_header(Message& in) {
  if (in.bytes(kCopySignature.size()) != kCopySignature) fail_malformed();
  in.take<uint32_t>();
  in.bytes(in.take<uint32_t>());
}

}  // namespace

void lock_table(Connection& connection, const Table& table) {
  // The others cannot be locked, and a refreshed materialized view shows its new rows to every snapshot.
  if (table.kind == 'm' || table.kind == 'f') return;
  connection.run(formatted("LOCK TABLE {} IN ACCESS SHARE MODE", table.name), {},
                 formatted("waiting for another session's lock on {}", table.shown()));
}

std::string printed(std::string_view expression) {
  // IS NULL would also be true of a composite value whose fields are.
  return formatted("CASE pg_catalog.num_nulls({0}) WHEN 0 THEN pg_catalog.concat({0}) END", expression);
}

void copy_rows(Connection& connection, const ConnectorJob& job, const Table& table, const std::vector<size_t>& indexes,
               std::string_view clauses, const std::function<void(Changes&)>& take) {
  std::vector<const TableColumn*> columns;
  std::vector<ValueType> types;
  Type shape = Type::structure({});
  for (size_t place = 0; place < (indexes.empty() ? table.columns.size() : indexes.size()); ++place) {
    const TableColumn& column = table.columns.at(indexes.empty() ? place : indexes[place]);
    columns.push_back(&column);
    types.push_back(column.value);
    shape.fields.push_back({column.name, column.value.type()});
  }
  RowBatch batch(std::move(shape), connection.session().text_is_unchecked);

  connection.run(copy_statement(table, columns, clauses));
  // Each message is one row. The first also has the header, and the last only the end mark.
  for (bool has_header = true; connection.is_copying();) {
    if (job.progress.stop.load(std::memory_order_relaxed)) fail_stopped();
    const std::optional<std::string_view> message = connection.receive(kStopCheckInterval);
    if (!message) continue;
    Message in(*message);
    if (std::exchange(has_header, false)) skip_header(in);
    const auto count = in.take<int16_t>();
    if (count == -1) continue;
    const uint32_t row = batch.add_row(message->size());
    for (size_t index = 0; const ValueType& type : types) {
      if (const auto size = in.take<int32_t>(); size >= 0) batch.put(row, index, type, format_of(type), in.bytes(size));
      ++index;
    }
    if (!in.rest().empty()) fail_malformed();
    if (batch.is_full()) batch.flush(take);
  }
  batch.flush(take);
}

}  // namespace freshet::postgres
