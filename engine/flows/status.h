#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "engine/base/progress.h"
#include "engine/flows/heartbeat.h"
#include "engine/flows/printing.h"
#include "engine/ingest/holds.h"
#include "engine/ingest/settings.h"
#include "engine/ledger/batch_note.h"
#include "engine/ledger/bookmark.h"

namespace freshet {

/// The sums of a run of batches.
struct BatchTotals {
  uint64_t batches = 0;
  uint64_t rows = 0;
  uint64_t rows_rescued = 0;
  uint64_t bad_records = 0;

  uint64_t records() const { return rows + bad_records; }
};

enum class Activity {
  idle,
  watching,
  /// A load or a repair.
  busy,
};

struct SourceStatus {
  std::string id;
  std::string root;
  SourceKind kind = SourceKind::files;
  Activity activity = Activity::idle;
  /// Of the running watch, or of one that ended without being told to.
  std::optional<Heartbeat> heartbeat;

  /// Files, or a table's commits. From the watch, or else from a look at the source. Unknown for a connector, or if
  /// that look failed, for the reason in `obstacle`.
  std::optional<uint64_t> backlog;
  int64_t lag_ms = 0;
  /// What would stop the next run.
  std::string obstacle;

  std::optional<BatchNote> last_batch;
  /// Of the last commit, but for the retained log, which is the server's word or a running sync's.
  std::string position;
  Gauges gauges;
  /// Why a database that keeps a log has not said how much.
  std::string retained_log_doubt;

  uint64_t files_waiting = 0;
  std::vector<Hold> held;
  uint64_t messages_set_aside = 0;
  /// The last batches that read records, and as many before them.
  BatchTotals recent;
  BatchTotals earlier;
};

inline Duration time_since(int64_t time_ms) {
  return std::chrono::milliseconds(std::max<int64_t>(now_ms() - time_ms, 0));
}

/// What a healthy source stays within.
struct HealthLimits {
  bool needs_watch = false;
  uint64_t max_held = 0;
  std::optional<Duration> max_lag;
  std::optional<Duration> max_idle;
  /// Of the recent batches.
  std::optional<Limit> max_bad;
  std::optional<Limit> max_rescued;
  std::optional<uint64_t> max_retained;
};

struct StatusQuery {
  HealthLimits limits;
  bool as_json = false;
  /// Whether to ask no database. Otherwise a password comes from where these say, or from the usual places.
  bool is_offline = false;
  std::string password_variable;
  std::string password_file;
};

/// Each source of `settings.table`, or only `settings.source_id`. Changes nothing.
std::vector<SourceStatus> find_statuses(const LoadSettings& settings, const StatusQuery& query, Progress& progress);

/// Prints them, and returns why sources are unhealthy, each after its source's id. Throws if there is none.
std::vector<std::string> print_status(const LoadSettings& settings, const StatusQuery& query, const Printer& printer,
                                      Progress& progress);

/// Why the source is unhealthy; nothing if it is not.
std::vector<std::string> problems_of(const SourceStatus& status, const HealthLimits& limits);

JsonLine status_json(const SourceStatus& status, const std::vector<std::string>& problems);
std::string status_text(const SourceStatus& status, const std::vector<std::string>& problems);

/// Adds `healthy` and `problems`.
void add_health(JsonLine& json, const std::vector<std::string>& problems);
/// One line below a heading.
std::string status_line(std::string_view name, std::string_view value);

}  // namespace freshet
