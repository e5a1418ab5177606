#include "engine/connectors/mysql/capture_state.h"

#include "engine/base/formatted.h"
#include "engine/base/text.h"
#include "engine/connectors/bookmark_fields.h"

namespace freshet::mysql {
namespace {

constexpr std::string_view kKind = "cdc";
constexpr int kVersion = 1;

std::vector<std::string> read_list(FieldReader& fields) {
  std::vector<std::string> list;
  for (int64_t count = fields.number(); count > 0; --count) list.push_back(fields.text());
  return list;
}

std::string gain_of(const SourceColumn& column) {
  return formatted(", and it gained {}", printable(backquoted(column.name)));
}

class FieldList {
 public:
  FieldList& operator<<(const std::string& text) { return fields.push_back(text), *this; }
  FieldList& operator<<(int64_t number) { return *this << std::to_string(number); }
  FieldList& operator<<(const std::vector<std::string>& list) {
    *this << std::ssize(list);
    fields.append_range(list);
    return *this;
  }

  std::vector<std::string> fields;
};

}  // namespace

CaptureState CaptureState::read(const Bookmark& bookmark, const ConnectorJob& job) {
  FieldReader fields(bookmark.bytes, kKind, kVersion, job);
  const auto small = [&] { return static_cast<uint8_t>(fields.number()); };
  CaptureState state{fields.text(), {fields.text(), static_cast<uint64_t>(fields.number())}};
  state.position.file_begun_s = fields.number();
  state.clock = ChangeClock(fields.number());
  state.doubt = fields.text();
  state.logs_cascades = fields.number() != 0;
  state.storing.is_transactional = fields.number() != 0;
  for (int64_t count = fields.number(); count > 0; --count) {
    state.storing.cascades.push_back({{fields.text(), fields.text()}, fields.number() != 0, read_list(fields)});
  }
  for (int64_t count = fields.number(); count > 0; --count) {
    state.table.columns.push_back({fields.text(), Form{small()}, small(), small(), small() != 0, fields.text()});
  }
  state.table.key = read_list(fields);
  return state;
}

void CaptureState::take_table(const SourceTable& now) {
  for (const SourceColumn& column : now.columns) {
    if (!doubt.empty() && table.find(column.name) == nullptr) doubt += gain_of(column);
  }
  table = now;
}

std::vector<std::string> CaptureState::gained_columns() const {
  std::vector<std::string> names;
  for (const SourceColumn& column : table.columns) {
    if (doubt.contains(gain_of(column))) names.push_back(column.name);
  }
  return names;
}

Bookmark CaptureState::bookmark() const {
  FieldList list;
  list << server_uuid << position.file << static_cast<int64_t>(position.offset) << position.file_begun_s
       << clock.last_us() << doubt << logs_cascades << storing.is_transactional << std::ssize(storing.cascades);
  for (const Cascade& cascade : storing.cascades) {
    list << cascade.parent.schema << cascade.parent.table << cascade.on_delete << cascade.on_update_of;
  }
  list << std::ssize(table.columns);
  for (const SourceColumn& column : table.columns) {
    list << column.name << std::to_underlying(column.form) << column.size << column.scale << column.is_unsigned
         << column.charset;
  }
  list << table.key;
  return {.bytes = join_fields(kKind, kVersion, list.fields),
          .shown = formatted("{}:{}", position.file, position.offset)};
}

}  // namespace freshet::mysql
