#include "engine/connectors/mysql/capture.h"

#include <algorithm>
#include <thread>

#include "engine/base/retry.h"
#include "engine/connectors/mysql/select.h"
#include "engine/ingest/execute.h"

namespace freshet::mysql {
namespace {

using namespace std::chrono_literals;

/// A run that brought no change stores its position only past this much log, or in a new file, which may be purged.
constexpr uint64_t kLeastIdleBytes = kMiB;
/// While following, the pause after a scan is this many times its length.
constexpr int kScanPauseFactor = 4;
constexpr Duration kResetCheckInterval = 2s;
/// A transaction may be in the log for a while before the server sends it.
constexpr Duration kLongestWaitForLog = 1min;

CaptureState state_of(const Bookmark& bookmark, const ConnectorJob& job, const ServerFacts& server) {
  if (bookmark.bytes.empty()) return {.server_uuid = server.uuid};
  CaptureState state = CaptureState::read(bookmark, job);
  if (state.server_uuid != server.uuid) fail_gap(job, state.position, "this is another server, with a log of its own");
  if (state.doubt.empty()) {
    const bool lost_cascades = state.logs_cascades && !server.logs_cascades;
    state.doubt = lost_cascades ? "the server no longer logs what foreign keys change" : job.doubt;
  }
  return state;
}

/// Opens the log there, which tests the privilege and the file, and gives the position with its file's beginning.
LogPosition confirmed(Connection& control, const LogPosition& position) try {
  if (!log_bytes_after(control, position)) {
    fail_gap(control.job(), position, "the binary log no longer holds that position: it was purged or reset");
  }
  return EventStream(control.job(), position).position();
} catch (const Malformed& fault) {
  fail_gap(control.job(), position, formatted("the start of that file {}", fault.cause));
}

}  // namespace

Capture::Capture(const ConnectorJob& job, ChangeSink& sink)
    : job_(job),
      sink_(sink),
      control_(job),
      watched_{TableName::of(job)},
      server_(check_server(control_, watched_.ours)),
      state_(state_of(sink.bookmark(), job, server_)),
      feed_(control_, server_, watched_, state_, sink),
      pace_(job.trigger),
      committed_(state_.position) {
  watched_.ignores_case = server_.ignores_case_of_tables;
  watched_.cascades = state_.storing.cascades;
}

void Capture::check(const ConnectorJob& job, const Bookmark& bookmark) {
  const TableName name = TableName::of(job);
  Connection control(job);
  const ServerFacts server = check_server(control, name);
  const CaptureState state = state_of(bookmark, job, server);
  confirmed(control, bookmark.bytes.empty() ? log_end(control) : state.position);
  Snapshot::check(control, name, server);
}

void Capture::catch_up() {
  if (state_.position.file.empty()) return first_scan();
  const LogPosition end = log_end(control_);
  if (!log_) {
    log_.emplace(control_, watched_, confirmed(control_, state_.position));
    feed_.describe(SourceTable(state_.table));
  }
  read_up_to(end);
  while (new_shape_) read_up_to(LogPosition(new_shape_->from));
  if (!state_.doubt.empty()) return scan_again();
  if (pace_.has_changes() || state_.position.offset - committed_.offset >= kLeastIdleBytes) commit();
}

void Capture::follow() try {
  log_->wait_at_end(std::clamp<Duration>(job_.trigger / 4, 20ms, 1s));
  while (true) follow_step();
} catch (const Stopped&) {
  if (!is_midway_ && pace_.has_changes()) commit();
}

void Capture::follow_step() {
  step();
  if (pace_.is_due()) commit();
  const Clock::time_point now = Clock::now();
  if (!state_.doubt.empty() && now >= next_scan_) {
    read_up_to(log_end(control_));
    scan_again();
  }
  // A reader that waits at the end of a file is not told that the file was removed.
  if (now < next_reset_check_) return;
  next_reset_check_ = now + kResetCheckInterval;
  if (log_end(control_).is_before(state_.position)) fail_gap(job_, state_.position, "the binary log was reset");
}

/// Returns false at the log's end.
bool Capture::step() {
  const bool had_doubt = !state_.doubt.empty();
  bool has_more = false;
  try {
    has_more = log_->step(feed_);
  } catch (const Stopped&) {
    is_midway_ = feed_.take_news().has_begun;
    throw;
  }
  if (!has_more) return false;
  if (log_->position().file_number != state_.position.file_number) pace_.changed();
  if (state_.position.is_before(log_->position())) pace_.moved();
  state_.position = log_->position();

  const ChangeFeed::News news = feed_.take_news();
  if (news.has_changed) {
    pace_.changed();
    last_change_ = state_.position;
  }
  if (news.was_reshaped && state_.doubt.empty()) read_new_shape();
  if (!state_.doubt.empty()) new_shape_.reset();
  if (new_shape_ && !state_.position.is_before(new_shape_->from)) {
    feed_.describe(std::exchange(new_shape_, {})->table);
    // The sink must see a column go before another can take its name.
    if (feed_.take_news().has_changed) commit();
  }
  if (!had_doubt && !state_.doubt.empty()) {
    // A table that was dropped gets a moment to come back. What came before is kept, though what follows may not fit.
    next_scan_ = std::max(next_scan_, Clock::now() + job_.trigger);
    commit();
  } else if (news.has_changed && sink_.is_due()) {
    commit();
  }
  return true;
}

/// Row events bring their own columns. This shows a change of columns that no row follows.
void Capture::read_new_shape() try {
  new_shape_.reset();
  SourceTable table = read_table(control_, watched_.ours);
  new_shape_ = {std::move(table), log_end(control_)};
} catch (const ServerError& error) {
  if (!error.is_missing_table()) throw;
}

void Capture::read_up_to(const LogPosition& target) {
  std::optional<Clock::time_point> give_up;
  while (state_.position.is_before(target)) {
    if (step()) continue;
    if (!give_up) give_up = Clock::now() + kLongestWaitForLog;
    if (Clock::now() > give_up) fail_busy("the server does not send its binary log up to {}", printable(target.file));
    if (!sleep_unless_stopped(kStopCheckInterval, job_.progress.stop)) throw Stopped();
  }
}

void Capture::first_scan() {
  Snapshot snapshot(control_, watched_.ours, server_);
  state_.position = confirmed(control_, snapshot.position);
  log_.emplace(control_, watched_, state_.position);
  scan(snapshot);
}

void Capture::scan_again() {
  job_.progress.say(formatted("reading all of {} again, since {}", watched_.ours.shown(), state_.doubt));
  const Clock::time_point start = Clock::now();
  std::optional<Snapshot> snapshot;
  do {
    snapshot.reset();
    if (pace_.has_changes()) commit();
    try {
      snapshot.emplace(control_, watched_.ours, server_);
    } catch (const ServerError& error) {
      if (!error.is_missing_table()) throw;
      fail("{} was dropped or renamed. The table keeps its rows, and the sync goes on once the source is back",
           watched_.ours.shown());
    }
    read_up_to(snapshot->position);
    // The log may have shown a transaction that the view does not have yet.
  } while (snapshot->position.is_before(last_change_));
  if (pace_.has_changes()) commit();
  scan(*snapshot);
  next_scan_ = Clock::now() + kScanPauseFactor * (Clock::now() - start);
}

void Capture::scan(Snapshot& snapshot) {
  is_midway_ = true;
  feed_.describe(snapshot.table);
  feed_.take_news();
  const int64_t time_us = state_.clock.next(snapshot.time_us);
  sink_.begin_scan({.time_us = time_us, .removes_others = true, .new_columns = state_.gained_columns()});
  RowWriter rows(snapshot.table, feed_.charsets());
  stream_rows(snapshot.connection, select_all(rows, watched_.ours), nullptr, rows,
              [&](Changes& changes) { sink_.add(changes); });
  snapshot.connection.ask(snapshot.storing.is_transactional ? "COMMIT" : "UNLOCK TABLES");
  if (snapshot.storing.cascades != watched_.cascades) log_->forget_prepared();
  watched_.cascades = snapshot.storing.cascades;
  state_.storing = snapshot.storing;
  state_.logs_cascades = server_.logs_cascades;
  state_.doubt.clear();
  commit();
  is_midway_ = false;
}

void Capture::commit() {
  Bookmark bookmark = state_.bookmark();
  if (!job_.progress.stop) {
    bookmark.gauges.retained_log_bytes = log_bytes_after(control_, state_.position);
    // A reset within the second in which the file was begun would make another that cannot be told from it.
    if (state_.position.file != committed_.file) {
      const std::chrono::microseconds left = std::chrono::seconds(state_.position.file_begun_s + int64_t{1}) -
                                             std::chrono::microseconds(control_.now_us());
      if (left <= 1s) std::this_thread::sleep_for(left);
    }
  }
  const bool was_midway = std::exchange(is_midway_, true);
  feed_.flush();
  sink_.commit(bookmark);
  is_midway_ = was_midway;
  committed_ = state_.position;
  pace_.committed();
}

}  // namespace freshet::mysql
