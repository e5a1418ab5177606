#pragma once

// What a running watch publishes in its flow's folder, for `status`. It is advisory: a damaged one counts as absent.

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "engine/base/units.h"
#include "engine/io/storage.h"
#include "engine/ledger/batch_note.h"

namespace freshet {

/// A watch publishes at least this often.
inline constexpr Duration kHeartbeatInterval = std::chrono::seconds(10);

struct Heartbeat {
  int64_t time_ms = 0;
  uint64_t process = 0;
  std::string root;
  /// Of the flow's first source.
  SourceKind kind = SourceKind::files;
  std::string discovery;
  /// In files. A join's left side has the heartbeat of both.
  uint64_t backlog = 0;
  uint64_t right_backlog = 0;
  int64_t behind_since_ms = 0;
  /// Why its batch is being retried, or why it ended.
  std::string failure;
  /// A watch that was told to stop leaves no heartbeat, so this one has failed.
  bool ended = false;
  std::optional<int64_t> retained_log_bytes;

  /// Whether so many were missed that the watch is stopped, stuck, or cannot write to the table.
  bool is_stale() const;
  bool operator==(const Heartbeat&) const = default;
};

std::optional<Heartbeat> read_heartbeat(const Storage& storage, std::string_view flow_id);
/// Does nothing once the flow's lock file is gone, so that it never brings a deleted table's folder back.
void write_heartbeat(Storage& storage, std::string_view flow_id, const Heartbeat& heartbeat);
void remove_heartbeat(Storage& storage, std::string_view flow_id);

}  // namespace freshet
