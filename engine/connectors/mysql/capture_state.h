#pragma once

#include <string>
#include <vector>

#include "engine/connectors/change_clock.h"
#include "engine/connectors/mysql/catalog.h"
#include "engine/connectors/mysql/log_position.h"

namespace freshet::mysql {

/// What the bookmark holds. All of it is as of `position`.
struct CaptureState {
  /// Throws, saying what to do, if the bytes are another mode's or a newer Freshet's.
  static CaptureState read(const Bookmark& bookmark, const ConnectorJob& job);
  Bookmark bookmark() const;

  /// Sets `table`. While there is a doubt, that comes to name the columns which were gained.
  void take_table(const SourceTable& now);
  /// Those that the doubt names, in which the rows from before it lack their values.
  std::vector<std::string> gained_columns() const;

  std::string server_uuid;
  LogPosition position;
  ChangeClock clock{0};
  /// Why the table must be read again to equal the source, or empty.
  std::string doubt;
  /// Whether `storing` lacks the cascades because the server logged them.
  bool logs_cascades = false;
  Storing storing;
  SourceTable table;
};

}  // namespace freshet::mysql
