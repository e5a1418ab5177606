#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "engine/base/progress.h"
#include "engine/connectors/address.h"
#include "engine/connectors/changes.h"
#include "engine/connectors/settings.h"

namespace freshet {

/// All that a connector is told. It outlives the connector.
struct ConnectorJob {
  Address address;
  SyncSettings settings;
  /// The same for each run of one source into one table's place, and for no other: a hash to name things by.
  uint64_t flow_hash = 0;
  /// For the connector's own buffers.
  uint64_t memory_bytes = 0;
  /// The least time between the commits of a sync that follows.
  Duration trigger{};
  /// Takes a secret that the connector has learnt of, such as a token, which is then struck from every message.
  std::function<void(std::string_view)> conceal;
  /// "freshet sync … --full-refresh", for messages.
  std::string refresh_command;
  /// If set, why a connector that follows a log must end its `catch_up` with a scan, as a clause for the user. Until
  /// then the sink throws no SharedKey, and takes the later row.
  std::string doubt;
  /// Once `stop` is set, a connector commits whole transactions or nothing, and returns soon.
  Progress& progress;
};

/// One source of changes. A failure that may pass, such as a lost connection, is an Error whose system code
/// `is_passing`. After any throw the connector and its sink are destroyed, and a retry makes new ones.
class Connector {
 public:
  virtual ~Connector() = default;

  /// Connects, changes nothing, and throws if a sync could not work, naming what is missing.
  virtual void check(const Bookmark& bookmark) = 0;
  /// Gives the sink, and commits, all that the source had when this began.
  virtual void catch_up(ChangeSink& sink) = 0;
  /// Goes on until Progress::stop. Returns false at once if the source cannot tell of changes, so that it is polled.
  virtual bool follow(ChangeSink& /*sink*/) { return false; }
  virtual Duration usual_pause() const { return std::chrono::seconds(10); }

  /// Gauges::retained_log_bytes, as of now.
  virtual std::optional<int64_t> retained_log_bytes(const Bookmark& /*bookmark*/) { return std::nullopt; }
  /// Removes what Freshet made in the source for this flow, and says so. `bookmark` may be empty.
  virtual void tear_down(const Bookmark& /*bookmark*/) {}

  /// Frees what the source keeps for this flow, or says how to, once the full refresh of `successor` has taken the
  /// table over. The job has the successor's address, which `is_same_place` if it leads to this flow's database.
  virtual void release(const Bookmark& /*bookmark*/, const ConnectorJob& /*successor*/, bool /*is_same_place*/) {}
};

/// The entry `freshet_connector` of each system's module. The caller owns the result.
using ConnectorEntry = Connector*(const ConnectorJob& job);

}  // namespace freshet
