#include "engine/connectors/postgres/log_reader.h"

#include <thread>

#include "engine/base/retry.h"
#include "engine/connectors/change_clock.h"
#include "engine/connectors/postgres/failure.h"
#include "engine/connectors/postgres/slot.h"

namespace freshet::postgres {
namespace {

using namespace std::chrono_literals;

/// Less log than this is a server's own housekeeping.
constexpr Lsn kIdleBytes = 32 * kKiB;
/// The server sends nothing of a transaction until it has decoded all of it, which for so much log takes a while.
constexpr Lsn kBusyBytes = 4 * kMiB;
/// Once others have written a segment of the log, it is released after this pause and not after CommitPace's.
constexpr Lsn kSegmentBytes = 16 * kMiB;
constexpr Duration kSegmentPause = 10s;
constexpr Duration kPartingPatience = 2s;

}  // namespace

LogReader::LogReader(const ConnectorJob& job, Connection& connection, std::unique_ptr<Connection> replication,
                     ChangeSink& sink, Position& position, const Source& source)
    : job_(job),
      connection_(connection),
      sink_(sink),
      position_(position),
      transaction_{
          .time_us = [this] { return time_us(); },
          // If the table cannot follow, it still gets all that came before.
          .before_new_shape = [this] { is_between_transactions() && pace_.has_changes() ? commit() : void(); }},
      decoder_(job, connection, sink, position, transaction_),
      stored_(Position::of(sink.bookmark(), job)),
      pace_(job.trigger) {
  decoder_.know(source);
  is_binary_ = decoder_.reads_binary();
  read_idle_slot(connection, job, position.slot);
  open(std::move(replication), std::max(check_slot(connection, job, position).confirmed, position.first_lsn));
  awaits_last_commit_ = position.last.lsn >= reached_;
  reach(reached_);
}

LogReader::~LogReader() {
  if (std::uncaught_exceptions() > 0 || !stream_) return;
  const Clock::time_point limit = Clock::now() + kPartingPatience;
  const auto await = [&](const auto& is_done) {
    for (Backoff backoff(1ms, 100ms); Clock::now() < limit; std::this_thread::sleep_for(backoff.next())) {
      if (const std::optional<Slot> slot = read_slot(connection_, position_.slot); !slot || is_done(*slot)) return;
    }
  };
  try {
    await([&](const Slot& slot) { return slot.confirmed >= confirmed_; });
    stream_.reset();
    await([](const Slot& slot) { return slot.reader == 0; });
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the next run confirms it.
  }
}

void LogReader::open(std::unique_ptr<Connection> replication, Lsn start) {
  stream_.emplace(job_, std::move(replication), position_, start, is_binary_);
  // Now that the slot is held, nothing else can move it.
  confirmed_ = check_slot(connection_, job_, stored_).confirmed;
  reached_ = std::max(start, confirmed_);
}

void LogReader::know(const Source& source) { decoder_.know(source); }

void LogReader::read_to(Lsn target) {
  if (target > reached_ + kBusyBytes) sink_.expect_changes();
  while (reached_ < std::max(target, position_.lsn)) {
    if (!step()) stream_->ask_progress();
    if (is_between_transactions() && pace_.has_changes() && sink_.is_due()) commit();
  }
}

void LogReader::read_for(Duration period) {
  const Clock::time_point limit = Clock::now() + period;
  do {
    step();
    if (is_between_transactions() && is_due()) commit();
  } while (!is_between_transactions() || Clock::now() < limit);
}

bool LogReader::is_due() const {
  if (pace_.is_due()) return true;
  if (pace_.has_changes()) return sink_.is_due();
  return position_.lsn - stored_.lsn >= kSegmentBytes &&
         Clock::now() - committed_at_ >= std::max(kSegmentPause, job_.trigger);
}

bool LogReader::step() {
  if (job_.progress.stop.load(std::memory_order_relaxed)) {
    if (is_between_transactions()) commit();
    fail_stopped();
  }
  LogStream::Event event;
  try {
    event = stream_->next(kStopCheckInterval);
  } catch (const ServerError& error) {
    if (is_passing(error.system_code())) throw;
    fail_needs_refresh(job_, formatted("cannot read the log after {}: {}", lsn_text(position_.lsn), error.what()));
  }
  if (!event.message.empty()) return take(event.message), true;
  if (event.progress != 0 && !open_) reach(event.progress);
  return event.progress != 0;
}

void LogReader::take(std::string_view message) {
  Message in(message);
  switch (const char tag = in.take<char>()) {
    case 'B':
      return begin(in);
    case 'C':
      return end(in);
    case 'R':
      return decoder_.relate(in);
    case 'I':
    case 'U':
    case 'D':
    case 'T':
      return change(tag, in);
    case 'Y':  // A type's name, which the catalog tells better.
    case 'O':  // Where a replicated transaction came from.
      return;
    default:
      fail_malformed();
  }
}

void LogReader::begin(Message& in) {
  open_ = {.lsn = in.take<Lsn>(), .server_time_us = in.take<int64_t>()};
  transaction_.id = in.take<uint32_t>();
  sent_ = 0;
  if (open_->lsn < position_.lsn && open_->lsn >= position_.last.lsn) {
    if (*open_ != position_.last) fail_diverged();
    awaits_last_commit_ = false;
  }
  reach(open_->lsn);
}

void LogReader::change(char tag, Message& in) {
  if (!open_) fail_malformed();
  if (open_->lsn < position_.lsn || sent_++ < decoded_) return;
  if (decoder_.change(tag, in, is_binary_)) return void(++decoded_);
  // A column has come whose binary format is not known. The transaction is sent again, and its start skipped.
  stream_.reset();
  is_binary_ = false;
  read_idle_slot(connection_, job_, position_.slot);
  open(std::make_unique<Connection>(job_, Connection::Use::replication), position_.lsn);
}

void LogReader::end(Message& in) {
  if (!open_) fail_malformed();
  in.bytes(9);  // Flags, and the place that the transaction began with.
  if (open_->lsn >= position_.lsn) position_.last = *open_;
  open_.reset();
  time_us_.reset();
  decoded_ = 0;
  decoder_.end_transaction();
  reach(in.take<Lsn>());
}

void LogReader::reach(Lsn lsn) {
  reached_ = std::max(reached_, lsn);
  if (reached_ < position_.lsn) return;
  if (awaits_last_commit_) fail_diverged();
  position_.lsn = reached_;
  if (position_.lsn - stored_.lsn >= kIdleBytes) pace_.moved();
  if (confirmed_ < stored_.lsn) stream_->confirm(confirmed_ = stored_.lsn);
}

int64_t LogReader::time_us() {
  if (!time_us_) {
    time_us_ = position_.time_us = ChangeClock(position_.time_us).next(open_->server_time_us + kEpochUs);
    pace_.changed();
  }
  return *time_us_;
}

void LogReader::commit() {
  decoder_.flush();
  Bookmark bookmark = position_.bookmark();
  if (const std::optional<Slot> slot = job_.progress.stop ? std::nullopt : read_slot(connection_, position_.slot)) {
    bookmark.gauges.retained_log_bytes = slot->retained_bytes;
  }
  const bool is_worth_it = pace_.has_changes() || position_.lsn - stored_.lsn >= kIdleBytes ||
                           position_.marks != stored_.marks || position_.doubt != stored_.doubt;
  is_worth_it ? sink_.commit(bookmark) : sink_.commit_changes(bookmark);
  pace_.committed();
  committed_at_ = Clock::now();
  if (sink_.bookmark().bytes != bookmark.bytes) return;
  stored_ = position_;
  reach(reached_);
}

void LogReader::fail_diverged() const {
  fail_needs_refresh(
      job_, formatted("the server's log up to {} is not the one that the table was filled from, as after a restore",
                      lsn_text(position_.lsn)));
}

}  // namespace freshet::postgres
