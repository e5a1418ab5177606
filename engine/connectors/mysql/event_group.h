#pragma once

// The log is a row of groups: a transaction, a part of an XA transaction, or one statement. Whether a group's rows
// count is known only at its end, so they are held until then.

#include <cstdint>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "engine/connectors/mysql/event_stream.h"
#include "engine/connectors/mysql/watched.h"

namespace freshet::mysql {

using TakeEvent = std::function<void(const Event&)>;

enum class GroupEnd { none, committed, dropped, prepared, xa_committed, xa_rolled_back };

struct EventGroup {
  LogPosition start;
  /// `none` stands for an event outside any group.
  GroupEnd end = GroupEnd::none;
  std::string xid;
  int64_t time_us = 0;
  /// Why the log may lack changes here, or empty.
  std::string_view doubt;

  /// How many of its events concern watched tables. They are numbered from 0.
  uint64_t events = 0;
  /// Ranges of those numbers that were rolled back, in order.
  std::vector<std::pair<uint64_t, uint64_t>> undone;
  /// Those events, unless they took too much memory. Then the group must be read again.
  Buffer held;
  bool is_held = true;

  void hold(const Event& event, size_t most_bytes);
  void for_each_held(const TakeEvent& take) const;
  /// Passes on to `take` only the events that were not undone. It must be given all of them, in order.
  TakeEvent without_undone(const TakeEvent& take) const;
};

class GroupReader {
 public:
  explicit GroupReader(const Watched& watched) : watched_(watched) {}

  /// Reads to the end of the next group, or of the next event outside any. `take` gets the statements, and the table
  /// maps and rows of watched tables. Returns false at the log's end.
  bool read(EventStream& stream, EventGroup& group, const TakeEvent& take);

 private:
  void begin(const Event& event, EventGroup& group);
  /// Returns whether the event is for `take`.
  bool note(const Event& event, EventGroup& group);
  bool note_statement(const Event& event, EventGroup& group);
  void roll_back_to(const std::string& savepoint, EventGroup& group);

  const Watched& watched_;
  bool is_in_group_ = false;
  /// Whether the group goes on after a statement.
  bool is_in_transaction_ = false;
  std::vector<uint64_t> watched_ids_;
  /// Each name's hash, and the number of the event after it.
  std::vector<std::pair<size_t, uint64_t>> savepoints_;
  Buffer inflated_;
};

}  // namespace freshet::mysql
