#include "engine/connectors/mysql/event_group.h"

#include <algorithm>

#include "engine/connectors/mysql/row_event.h"
#include "engine/connectors/mysql/statement.h"
#include "engine/connectors/mysql/tokens.h"

namespace freshet::mysql {
namespace {

/// Those that only describe, or serve a statement that follows.
constexpr uint8_t kHarmlessTypes[] = {5, 9, 11, 13, 14, 17, 27, 28, 29, 35, 36, 37, 41, 160, 161, 163, 164};

void undo_from(uint64_t first, EventGroup& group) {
  while (!group.undone.empty() && group.undone.back().first >= first) group.undone.pop_back();
  if (first < group.events) group.undone.emplace_back(first, group.events);
}

/// As XA COMMIT spells it in the log, less its quotes.
std::string read_xid(ByteReader& reader) {
  const int64_t format = signed_little_endian(reader.take(4));
  const uint64_t global_bytes = reader.number(4);
  const uint64_t branch_bytes = reader.number(4);
  std::string xid;
  append_hex(xid += 'x', reader.take(global_bytes));
  append_hex(xid += ",x", reader.take(branch_bytes));
  return xid + ',' + std::to_string(format);
}

size_t savepoint_hash(const std::string& name) { return TextHash()(fold_case(name)); }

}  // namespace

void EventGroup::hold(const Event& event, size_t most_bytes) {
  is_held &= held.size() + event.body.size() <= most_bytes;
  if (!is_held) return held.clear();
  held.push(event.type);
  held.push(event.flags);
  held.push(static_cast<uint32_t>(event.body.size()));
  held.append(event.body);
}

void EventGroup::for_each_held(const TakeEvent& take) const {
  for (ByteReader reader(held.view()); !reader.done();) {
    Event event{static_cast<EventType>(reader.byte())};
    event.flags = reader.number(2);
    event.body = reader.take(reader.number(4));
    take(event);
  }
}

TakeEvent EventGroup::without_undone(const TakeEvent& take) const {
  return [this, &take, number = uint64_t{0}, range = undone.begin()](const Event& event) mutable {
    while (range != undone.end() && range->second <= number) ++range;
    if (range == undone.end() || number < range->first) take(event);
    ++number;
  };
}

bool GroupReader::read(EventStream& stream, EventGroup& group, const TakeEvent& take) {
  group.start = stream.position();
  group.end = GroupEnd::none;
  group.doubt = {};
  group.events = 0;
  group.undone.clear();
  group.held.clear();
  group.is_held = true;
  is_in_group_ = is_in_transaction_ = false;
  do {
    const Event* event = stream.next();
    if (event == nullptr) return false;
    if (note(*event, group)) {
      ++group.events;
      take(*event);
    }
    if (group.end != GroupEnd::none && group.time_us == 0) group.time_us = event->time_s * int64_t{1'000'000};
  } while (is_in_group_ && group.end == GroupEnd::none);
  return true;
}

void GroupReader::begin(const Event& event, EventGroup& group) {
  if (is_in_group_) {
    undo_from(0, group);
    group.doubt = "a transaction in the binary log has no end";
  }
  is_in_group_ = true;
  is_in_transaction_ = false;
  watched_ids_.clear();
  savepoints_.clear();
  group.time_us = 0;
  ByteReader reader(event.body);
  if (event.type == EventType::mariadb_gtid) {
    reader.take(12);
    is_in_transaction_ = (reader.byte() & 1) == 0;
  } else if (constexpr size_t kTimeOffset = 42;
             event.type != EventType::tagged_gtid && event.body.size() > kTimeOffset) {
    reader.take(kTimeOffset);
    group.time_us = static_cast<int64_t>(reader.number(7) & ~(uint64_t{1} << 55));
  }
}

bool GroupReader::note(const Event& event, EventGroup& group) {
  if (event.has_rows()) {
    if (!is_in_transaction_) throw Malformed{"has rows outside a transaction"};
    return std::ranges::contains(watched_ids_, RowEvent::table_id(event));
  }
  switch (event.type) {
    case EventType::gtid:
    case EventType::anonymous_gtid:
    case EventType::tagged_gtid:
    case EventType::mariadb_gtid:
      begin(event, group);
      return false;
    case EventType::table_map: {
      const MappedTable table(event.body);
      std::erase(watched_ids_, table.id);
      if (!watched_.has(table.schema, table.table)) return false;
      watched_ids_.push_back(table.id);
      return true;
    }
    case EventType::query:
    case EventType::compressed_query:
    case EventType::load_query:
      return note_statement(event, group);
    case EventType::commit:
      group.end = GroupEnd::committed;
      return false;
    case EventType::xa_prepare: {
      ByteReader reader(event.body);
      group.end = reader.byte() != 0 ? GroupEnd::committed : GroupEnd::prepared;
      group.xid = read_xid(reader);
      return false;
    }
    case EventType::format:
      // A crash cut the last file short, and recovery rolled the rest back.
      if (is_in_group_) group.end = GroupEnd::dropped;
      return false;
    case EventType::incident:
      group.doubt = "the server says that its binary log lacks some changes";
      if (!is_in_transaction_) group.end = GroupEnd::dropped;
      return false;
    default:
      if ((event.flags & Event::kIgnorable) != 0) return false;
      if (std::ranges::contains(kHarmlessTypes, std::to_underlying(event.type))) return false;
      throw Malformed{"is of a type that Freshet does not know"};
  }
}

bool GroupReader::note_statement(const Event& event, EventGroup& group) {
  const LoggedStatement statement(event, inflated_);
  if (statement.text == "BEGIN") {
    is_in_group_ = is_in_transaction_ = true;
    return false;
  }
  Tokens tokens(statement.text, statement.sql_mode);
  if (tokens.accept("COMMIT")) {
    group.end = GroupEnd::committed;
  } else if (tokens.accept("SAVEPOINT")) {
    savepoints_.emplace_back(savepoint_hash(tokens.take()), group.events);
  } else if (tokens.accept("ROLLBACK")) {
    tokens.accept("TO") ? roll_back_to(tokens.take(), group) : void(group.end = GroupEnd::dropped);
  } else if (tokens.accept("XA")) {
    if (tokens.is("START")) is_in_group_ = is_in_transaction_ = true;
    if (!tokens.is_any({"COMMIT", "ROLLBACK"})) return false;
    group.end = tokens.accept("COMMIT") ? GroupEnd::xa_committed : (tokens.take(), GroupEnd::xa_rolled_back);
    for (group.xid.clear(); !tokens.done() && !tokens.is("ONE");) group.xid += fold_case(tokens.take());
    if (tokens.is("ONE")) group.end = GroupEnd::committed;
  } else {
    // MySQL's CREATE TABLE … SELECT may open its transaction itself.
    is_in_transaction_ |= is_in_group_ && tokens.is("CREATE") && statement.text.ends_with(" START TRANSACTION");
    if (!is_in_transaction_) group.end = GroupEnd::committed;
    return true;
  }
  return false;
}

void GroupReader::roll_back_to(const std::string& savepoint, EventGroup& group) {
  const size_t hash = savepoint_hash(savepoint);
  while (!savepoints_.empty() && savepoints_.back().first != hash) savepoints_.pop_back();
  undo_from(savepoints_.empty() ? 0 : savepoints_.back().second, group);
  if (savepoints_.empty() && group.events > 0)
    group.doubt = "a transaction went back to a savepoint that is not logged";
}

}  // namespace freshet::mysql
