#pragma once

#include <string>

#include "engine/connectors/postgres/position.h"

namespace freshet::postgres {

/// A view of the database that has exactly the transactions below one place in the log. It stands on a temporary slot,
/// which the server drops if this process dies.
class Snapshot {
 public:
  /// Waits for the transactions that are open.
  Snapshot(const ConnectorJob& job, std::string publication);

  Lsn lsn() const { return lsn_; }
  /// By the server's clock.
  int64_t time_us() const { return time_us_; }
  const std::string& system_id() const { return system_id_; }

  /// Locks the table against rewrites, and gives it as the snapshot sees it. Nothing if it was altered or truncated
  /// since, which a snapshot does not hide; take another then. `others` is a connection that sees the present.
  std::optional<Source> hold(Connection& others);
  /// Gives the sink all rows of what `hold` gave, as a scan, and ends the view.
  void copy(const Source& source, const Scan& scan, ChangeSink& sink);

  /// Makes a slot that lasts, and that begins here.
  void keep_slot_as(const std::string& name);
  /// For other statements, after `copy`.
  Connection& connection() { return reader_; }

 private:
  std::optional<Source> read(Connection& connection);

  const ConnectorJob& job_;
  std::string publication_;
  std::string slot_;
  Connection owner_;
  Connection reader_;
  std::string system_id_;
  Lsn lsn_ = 0;
  int64_t time_us_ = 0;
};

/// What tells the server's cluster from every other. `replication` is such a connection.
std::string identify_system(Connection& replication);

}  // namespace freshet::postgres
