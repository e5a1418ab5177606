// The log tells of rows and, before the next of those, of columns. It tells nothing of other statements, so the catalog
// is read before the log, and now and then beside it. Where it shows that rows may have changed unlogged, a new
// snapshot is taken, the log is read up to that, and the table is compared with it.

#include "engine/connectors/postgres/capture.h"

#include <algorithm>

#include "engine/base/background.h"
#include "engine/base/retry.h"
#include "engine/base/text.h"
#include "engine/connectors/change_clock.h"
#include "engine/connectors/postgres/log_reader.h"
#include "engine/connectors/postgres/prerequisites.h"
#include "engine/connectors/postgres/publication.h"
#include "engine/connectors/postgres/slot.h"
#include "engine/connectors/postgres/snapshot.h"
#include "engine/connectors/postgres/teardown.h"

namespace freshet::postgres {
namespace {

using namespace std::chrono_literals;

constexpr int kSnapshotTries = 5;
/// The catalog is read at most this often, and for at most a twentieth of the time.
constexpr Duration kInspectionPause = 1s;
constexpr int kInspectionShare = 20;
constexpr Duration kGaugePatience = 3s;

class TableDropped : public Error {
 public:
  explicit TableDropped(const std::string& message) : Error(Exit::failed, message) {}
};

class Capture final : public Connector {
 public:
  explicit Capture(const ConnectorJob& job) : job_(job) {}

  void check(const Bookmark& bookmark) override {
    if (!load(bookmark)) {
      check_start();
      // Only trying shows whether the server, or a pooler before it, lets such a connection in.
      Connection replication(job_, Connection::Use::replication);
      return void(identify_system(replication));
    }
    const Source source = resume().source;
    if (key_of(source.table, job_).size() < job_.settings.key.size() && job_.settings.keeping != Keeping::append) {
      fail(Exit::schema_changed, "{} lacks a column that --key names; with another key, read it anew by: {}",
           source.table.shown(), job_.refresh_command);
    }
  }

  void catch_up(ChangeSink& sink) override {
    reader_.reset();
    if (!load(sink.bookmark())) return start(sink);
    if (position_.doubt.empty()) position_.doubt = job_.doubt;
    until_dropped(sink, [&] { settle(sink); });
  }

  bool follow(ChangeSink& sink) override {
    until_dropped(sink, [&] {
      while (!job_.progress.stop) {
        if (!reader_) settle(sink);
        if (!reader_) continue;
        reader_->read_for(std::max(kInspectionPause, kInspectionShare * inspection_time_));
        if (marks_of(inspect()) != position_.marks || !position_.doubt.empty()) settle(sink);
      }
    });
    if (reader_) reader_->commit();
    return true;
  }

  std::optional<int64_t> retained_log_bytes(const Bookmark& bookmark) override {
    load(bookmark);
    Connection brief(job_, Connection::Use::queries, kGaugePatience);
    const std::optional<Slot> slot = read_slot(brief, position_.slot);
    return slot ? slot->retained_bytes : std::nullopt;
  }

  void tear_down(const Bookmark& bookmark) override {
    load(Position::is_in(bookmark) ? bookmark : Bookmark());
    postgres::tear_down(connection(), job_, position_);
  }

  void release(const Bookmark& bookmark, const ConnectorJob& successor, bool is_same_place) override {
    postgres::release(job_, bookmark, successor, is_same_place);
  }

 private:
  Connection& connection() { return connection_ ? *connection_ : connection_.emplace(job_); }
  int version() { return connection().session().version; }

  /// Sets the position, and returns false if it has only names yet.
  bool load(const Bookmark& bookmark) {
    position_ = Position::named_by(job_);
    if (bookmark.bytes.empty()) return false;
    const auto& [slot, publication] = std::tie(job_.settings.slot, job_.settings.publication);
    position_ = Position::of(bookmark, job_);
    if ((!slot.empty() && slot != position_.slot) || (!publication.empty() && publication != position_.publication)) {
      fail_needs_refresh(job_,
                         formatted("the table follows the slot {} and the publication {}, and cannot change to others",
                                   position_.slot, printable(position_.publication)));
    }
    return true;
  }

  struct Start {
    SourceShape shape;
    /// The statement that must be run before the first snapshot, if there is one.
    std::string publishing;
  };
  Start check_start() {
    Connection& sql = connection();
    const std::optional<Slot> slot = read_slot(sql, position_.slot);
    Faults faults = server_faults(sql, slot ? 1 : 2);
    if (slot && !slot->suits) {
      faults.push_back(
          formatted("the slot {} is of another database or plugin; name another with --slot", position_.slot));
    }
    sql.begin();
    const Source source = read_source(sql, require_table(sql, job_), position_.publication);
    require_key(source.table, job_);
    faults.append_range(table_faults(source, job_, version()));
    const bool has_key = !key_of(source.table, job_).empty();
    const Faults unsuited = source.publication ? publication_faults(source, position_.publication, has_key) : Faults();
    std::string publishing;
    if (!source.publication || (!unsuited.empty() && position_.publication == own_name(job_))) {
      publishing = publishing_sql(source, position_.publication, has_key, version());
      faults.append_range(publishing_faults(sql, source, has_key, publishing));
    } else if (slot && source.publication->listing == 0 && position_.publication == position_.slot) {
      // Taking it over would cost the table that it serves its unread changes.
      faults.push_back(
          formatted("the slot {} and its publication are for another table, and a slot serves only one; "
                    "name another with --slot, or leave that out",
                    position_.slot));
    } else {
      faults.append_range(unsuited);
    }
    sql.commit();
    refuse(faults, job_);
    tell_of_numerics(source.table, job_);
    return {source.table.shape(), publishing};
  }

  void start(ChangeSink& sink) {
    const auto [shape, publishing] = check_start();
    // What the sink refuses leaves nothing behind on the server.
    sink.describe(shape);
    if (!publishing.empty())
      connection().run(publishing, {}, "the publication waits for another session's lock on the table");
    std::optional<Snapshot> snapshot;
    const Source source = take_snapshot(snapshot, [] {});
    position_.system_id = snapshot->system_id();
    position_.first_lsn = snapshot->lsn();
    scan(*snapshot, source, sink);
    if (sink.key().empty()) {
      job_.progress.say(formatted("{} is kept without a key, so rows are only added: {}", source.table.shown(),
                                  source.publication->has_updates_or_deletes
                                      ? "an update adds one, and a delete removes none"
                                      : "its updates and deletes are not captured"));
    }

    // The slot must last before the commit says that it does. A slot that the user named may have options of its own.
    Connection& sql = snapshot->connection();
    const std::optional<Slot> slot = read_idle_slot(sql, job_, position_.slot);
    const bool is_kept = slot && !slot->is_lost && !job_.settings.slot.empty() && slot->confirmed <= position_.lsn;
    if (slot && !is_kept) drop_slot(sql, position_.slot);
    if (!is_kept) snapshot->keep_slot_as(position_.slot);
    position_.slot_began_there = !is_kept;
    try {
      commit_scan(sql, sink);
    } catch (const Error& error) {
      // No later run is likely to use it, and it would keep the log for good.
      if (!is_kept && !is_passing(error.system_code()) && sink.bookmark().bytes.empty()) drop_slot(sql, position_.slot);
      throw;
    }
    if (is_kept)
      sql.run("SELECT pg_catalog.pg_replication_slot_advance($1, $2)", {position_.slot, lsn_text(position_.lsn)});
  }

  /// Makes `snapshot`, calls `before_locking`, and gives the table as the snapshot sees it.
  Source take_snapshot(std::optional<Snapshot>& snapshot, const auto& before_locking) {
    for (int tries = 0; tries < kSnapshotTries; ++tries) {
      snapshot.emplace(job_, position_.publication);
      before_locking();
      if (std::optional<Source> source = snapshot->hold(connection())) {
        refuse(table_faults(*source, job_, version()), job_);
        refuse(publication_faults(*source, position_.publication, !key_of(source->table, job_).empty()), job_);
        return *std::move(source);
      }
    }
    fail_busy("{} was altered while each of {} snapshots began; try again when that has ended",
              printable(job_.settings.from), kSnapshotTries);
  }

  void scan(Snapshot& snapshot, const Source& source, ChangeSink& sink) {
    // It would be idle for long, and some servers end such sessions.
    connection_.reset();
    position_.lsn = std::max(position_.lsn, snapshot.lsn());
    position_.time_us = ChangeClock(position_.time_us).next(snapshot.time_us());
    const Scan scan{
        .time_us = position_.time_us, .removes_others = true, .new_columns = columns_since(position_.marks, source)};
    position_.marks = marks_of(source);
    position_.doubt.clear();
    snapshot.copy(source, scan, sink);
  }

  void commit_scan(Connection& sql, ChangeSink& sink) {
    Bookmark bookmark = position_.bookmark();
    if (const std::optional<Slot> slot = read_slot(sql, position_.slot))
      bookmark.gauges.retained_log_bytes = slot->retained_bytes;
    sink.commit(bookmark);
  }

  struct Resumed {
    std::unique_ptr<Connection> replication;
    Source source;
  };
  /// Throws unless the log can be read on. The catalog is read while the second connection is made, whose faults come
  /// first.
  Resumed resume() {
    refuse(server_faults(connection(), 0), job_);
    const Background<Source> source([this] {
      check_slot(connection(), job_, position_);
      return inspect();
    });
    return {reach_cluster(), source.get()};
  }

  /// A replication connection, to the cluster that the table came from.
  std::unique_ptr<Connection> reach_cluster() const {
    auto replication = std::make_unique<Connection>(job_, Connection::Use::replication);
    if (identify_system(*replication) != position_.system_id) {
      fail_needs_refresh(
          job_, formatted("{} is not the cluster that the table was filled from, as its system identifier shows",
                          printable(job_.address.shown)));
    }
    return replication;
  }

  /// Reads the catalog. Throws unless the log still gives all changes of the same table.
  Source inspect() {
    const Clock::time_point began = Clock::now();
    Connection& sql = connection();
    sql.begin();
    std::optional<Table> table = find_table(sql, job_);
    if (!table || table->oid != position_.marks.table) {
      sql.commit();
      fail_other_table(table.has_value());
    }
    Source source = read_source(sql, *std::move(table), position_.publication);
    sql.commit();
    inspection_time_ = Clock::now() - began;
    check_published(source);
    refuse(table_faults(source, job_, version()), job_);
    return source;
  }

  void check_published(const Source& source) {
    if (!source.publication || source.publication->oid != position_.marks.publication) {
      fail_needs_refresh(job_, formatted("the publication {} was dropped", printable(position_.publication)));
    }
    const Faults faults = publication_faults(source, position_.publication, !key_of(source.table, job_).empty());
    if (!faults.empty())
      fail_needs_refresh(job_, formatted("changes may be missing from the log, since {}", faults[0]));
  }

  [[noreturn]] void fail_other_table(bool name_is_taken) {
    const Result now =
        connection().ask("SELECT oid::regclass FROM pg_class WHERE oid = $1", {std::to_string(position_.marks.table)});
    const std::string fate = now.empty() ? "dropped" : "renamed to " + printable(now[0].view());
    const std::string advice =
        name_is_taken ? "another table has its name; read the source anew"
                      : formatted(
                            "the table keeps its rows. {} end the sync with --teardown, or once there is such a "
                            "table read it anew",
                            now.empty() ? "Either" : "Rename it back to go on, or");
    const std::string message =
        formatted("{} was {}, and {} with: {}", printable(job_.settings.from), fate, advice, job_.refresh_command);
    if (now.empty()) throw TableDropped(message);
    fail("{}", message);
  }

  /// The log is all that is left of a dropped table's last changes, so they are committed before the sync stops.
  void until_dropped(ChangeSink& sink, const auto& work) {
    try {
      work();
    } catch (const TableDropped&) {
      if (!reader_) {
        reader_.emplace(job_, connection(), reach_cluster(), sink, position_,
                        source_of(position_.marks, job_.settings.from));
      }
      reader_->read_to(end_of_log(connection()));
      reader_->commit();
      reader_.reset();
      throw;
    }
  }

  /// Commits all that the source has now, with its present columns.
  void settle(ChangeSink& sink) {
    auto [replication, source] = reader_ ? Resumed{nullptr, inspect()} : resume();
    if (replication) reader_.emplace(job_, connection(), std::move(replication), sink, position_, source);
    for (bool is_settled = false;;) {
      reader_->know(source);
      if (position_.doubt.empty())
        position_.doubt = unlogged_change(position_.marks, source, connection()).value_or("");
      if (!position_.doubt.empty()) return compare(source, sink);
      position_.marks = marks_of(source);
      if (is_settled) break;
      reader_->read_to(end_of_log(connection()));
      // Columns that are the same before and after are neither older nor newer than those of the log.
      Source after = inspect();
      is_settled = marks_of(after).columns == position_.marks.columns;
      source = std::move(after);
    }
    reader_->describe_present();
    reader_->commit();
  }

  void compare(const Source& present, ChangeSink& sink) {
    job_.progress.say(formatted("reading all of {} again: {}", present.table.shown(), position_.doubt));
    refuse(server_faults(connection(), 1), job_);
    std::optional<Snapshot> snapshot;
    const Source source = take_snapshot(snapshot, [&] {
      reader_->read_to(snapshot->lsn());
      reader_->commit();
    });
    if (source.table.oid != position_.marks.table) fail_other_table(true);
    check_published(source);
    reader_.reset();
    scan(*snapshot, source, sink);
    commit_scan(snapshot->connection(), sink);
  }

  const ConnectorJob& job_;
  Position position_;
  Duration inspection_time_{};
  std::optional<Connection> connection_;
  /// Open from when the log is first read until a scan.
  std::optional<LogReader> reader_;
};

}  // namespace

std::unique_ptr<Connector> make_capture(const ConnectorJob& job) { return std::make_unique<Capture>(job); }

}  // namespace freshet::postgres
