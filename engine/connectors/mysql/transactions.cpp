#include "engine/connectors/mysql/transactions.h"

#include <mysqld_error.h>

#include <algorithm>

#include "engine/connectors/mysql/byte_reader.h"

namespace freshet::mysql {
namespace {

/// The shares of the connector's memory. A buffer that grows may take twice its size.
constexpr uint64_t kHeldShare = 4;
constexpr uint64_t kPreparedShare = 8;

}  // namespace

Transactions::Transactions(Connection& control, const Watched& watched, LogPosition start)
    : control_(control), job_(control.job()), reader_(watched), position_(std::move(start)) {}

void Transactions::wait_at_end(Duration heartbeat) {
  heartbeat_ = heartbeat;
  stream_.reset();
}

void Transactions::forget_prepared() { prepared_.clear(); }

bool Transactions::read(EventStream& stream, EventGroup& group) {
  return reader_.read(stream, group, [&](const Event& event) { group.hold(event, job_.memory_bytes / kHeldShare); });
}

bool Transactions::step(Committed& to) try {
  if (!stream_) position_ = stream_.emplace(job_, position_, heartbeat_).position();
  if (!read(*stream_, group_)) {
    stream_.reset();
    if (heartbeat_) control_.fail_with(ER_SERVER_SHUTDOWN, "the server stopped sending its log");
    return false;
  }
  give_next(to);
  position_ = stream_->position();
  return true;
} catch (const Malformed& fault) {
  fail_gap(job_, position_, formatted("an event of the binary log {}", fault.cause));
} catch (const ServerError& error) {
  if (error.code() != ER_MASTER_FATAL_ERROR_READING_BINLOG) throw;
  outlast(error, to);
  return true;
}

void Transactions::give_next(Committed& to) {
  if (stream_->position().file_number != position_.file_number) {
    if (stream_->last_ending() == EventStream::Ending::crashed) to.note_crash();
    if (stream_->last_ending() == EventStream::Ending::skipped) to.doubt("a file of the binary log is missing");
  }
  if (!group_.doubt.empty()) to.doubt(group_.doubt);
  if (!group_.undone.empty() || (group_.end == GroupEnd::dropped && group_.events > 0)) to.note_rollback();

  if (group_.end == GroupEnd::committed) give(group_, group_.time_us, to);
  if (group_.end == GroupEnd::prepared) keep_prepared(prepared_, group_);
  if (group_.end == GroupEnd::xa_committed) {
    if (!prepared_.contains(group_.xid)) look_back_for(group_.xid);
    const auto found = prepared_.find(group_.xid);
    if (found == prepared_.end()) return to.doubt("an XA transaction was prepared in a binary log that is purged");
    give(found->second, group_.time_us, to);
  }
  if (group_.end == GroupEnd::xa_committed || group_.end == GroupEnd::xa_rolled_back) prepared_.erase(group_.xid);
}

void Transactions::give(const EventGroup& group, int64_t time_us, Committed& to) {
  if (group.events == 0) return;
  to.begin(time_us);
  const TakeEvent all = [&](const Event& event) { to.take(event); };
  const TakeEvent take = group.undone.empty() ? all : group.without_undone(all);
  if (group.is_held) return group.for_each_held(take);
  // After part of a transaction has been given, no failure may be outlasted.
  try {
    EventStream stream(job_, group.start);
    EventGroup again;
    if (!reader_.read(stream, again, take))
      control_.fail_with(ER_SERVER_SHUTDOWN, "the server stopped sending its log");
    if (again.events != group.events) throw Malformed{"changed between two readings"};
  } catch (const ServerError& error) {
    if (error.code() != ER_MASTER_FATAL_ERROR_READING_BINLOG) throw;
    throw Error(Exit::failed, error.what(), EAGAIN);
  }
}

void Transactions::keep_prepared(std::map<std::string, EventGroup>& prepared, EventGroup& group) {
  size_t bytes = group.held.size();
  for (const auto& [xid, other] : prepared) bytes += other.held.size();
  const bool fits = group.is_held && bytes <= job_.memory_bytes / kPreparedShare;
  prepared[group.xid] = {.start = group.start,
                         .events = group.events,
                         .undone = group.undone,
                         .held = Buffer(fits ? group.held.view() : ""),
                         .is_held = fits};
}

/// Reads files from the newest back. The first also tells of all others that are prepared, so it is read only once.
void Transactions::look_back_for(const std::string& xid) {
  std::vector<LogPosition> files = log_files(control_);
  std::erase_if(files, [&](const LogPosition& file) { return file.file_number > position_.file_number; });
  for (; !files.empty() && !prepared_.contains(xid); files.pop_back()) {
    const bool is_present_file = files.back().file == position_.file;
    const LogPosition& end = is_present_file ? position_ : files.back();
    std::map<std::string, EventGroup> open;
    EventStream stream(job_, LogPosition(end.file, kFirstEventOffset));
    for (EventGroup group; stream.position().is_before(end) && read(stream, group);) {
      if (group.end == GroupEnd::prepared && (is_present_file || group.xid == xid)) keep_prepared(open, group);
      if (group.end == GroupEnd::xa_committed || group.end == GroupEnd::xa_rolled_back) open.erase(group.xid);
    }
    prepared_.merge(open);
  }
}

/// The server could not send the next event. Throws unless a crash tore the end of a file.
void Transactions::outlast(const ServerError& error, Committed& to) {
  const bool has_begun = stream_.has_value();
  stream_.reset();
  const std::vector<LogPosition> files = log_files(control_);
  const auto file = std::ranges::find(files, position_.file, &LogPosition::file);
  if (file == files.end()) fail_gap(job_, position_, "that file of the binary log was purged, or the log was reset");
  if (file->offset < position_.offset) {
    fail_gap(job_, position_, "that file is shorter now: the binary log was reset or lost its end in a crash");
  }
  if (!has_begun || file + 1 == files.end() || !std::string_view(error.what()).contains("truncated in the middle")) {
    fail_gap(job_, position_, formatted("the server cannot send its binary log ({})", error.what()));
  }
  position_ = stream_.emplace(job_, LogPosition(file[1].file, kFirstEventOffset), heartbeat_).position();
  to.doubt("a crash tore the end of a file of the binary log");
}

}  // namespace freshet::mysql
