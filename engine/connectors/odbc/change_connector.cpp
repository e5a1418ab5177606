// The capture job lags behind the table, so no LSN marks a snapshot's moment. The changes are therefore read from the
// last that was captured before it. Those that provably ended before it are skipped, and the rest are applied again,
// which is harmless to a key's current row. For any other table, a lock makes the proof cover them all.

#include "engine/connectors/odbc/change_connector.h"

#include <algorithm>
#include <utility>

#include "engine/base/retry.h"
#include "engine/base/text.h"
#include "engine/connectors/bookmark_fields.h"
#include "engine/connectors/change_clock.h"
#include "engine/connectors/commit_pace.h"
#include "engine/connectors/odbc/change_writer.h"
#include "engine/connectors/query/cursor.h"

namespace freshet::odbc {
namespace {

constexpr std::string_view kKind = "cdc";
constexpr int kVersion = 1;
/// More than the rounding of a commit's time, which is to a three-hundredth of a second.
constexpr std::chrono::microseconds kTick = std::chrono::milliseconds(10);

/// What the bookmark holds.
struct Position {
  /// The first LSN that is still to be read. 0 before the snapshot.
  Lsn next = 0;
  ChangeClock clock;
  /// The snapshot has the transactions that ended before this, if the server's zone still has this offset.
  int64_t covered_us = 0;
  int64_t zone_offset_us = 0;
  /// Those of the snapshot that have been read ever since.
  std::vector<std::string> columns;

  static Position of(const Bookmark& bookmark, const ConnectorJob& job) {
    if (bookmark.bytes.empty()) return {.clock = ChangeClock()};
    FieldReader fields(bookmark.bytes, kKind, kVersion, job);
    Position position{lsn_of(fields.text()), ChangeClock(fields.number()), fields.number(), fields.number()};
    for (int64_t left = fields.number(); left > 0; --left) position.columns.push_back(fields.text());
    return position;
  }

  Bookmark bookmark() const {
    std::vector<std::string> fields = {lsn_bytes(next), std::to_string(clock.last_us()), std::to_string(covered_us),
                                       std::to_string(zone_offset_us), std::to_string(columns.size())};
    fields.append_range(columns);
    return {.bytes = join_fields(kKind, kVersion, fields), .shown = "LSN " + lsn_text(next - 1)};
  }
};

class ChangeReader {
 public:
  explicit ChangeReader(const ConnectorJob& job) : job_(job), database_(job), tables_(database_) {}

  void check(const Bookmark& bookmark) {
    position_ = Position::of(bookmark, job_);
    const std::vector<CaptureInstance> instances = tables_.instances();
    describe(position_.next == 0 ? instances.back() : instance_at(instances, position_.next));
    checked_end(instances);
    database_.end();
  }

  void catch_up(ChangeSink& sink) {
    const bool is_first = !std::exchange(has_polled_, true);
    if (is_first) position_ = Position::of(sink.bookmark(), job_);
    if (position_.next == 0) take_snapshot(sink);

    const Lsn end = checked_end(tables_.instances());
    database_.end();
    bool has_new_columns = false;
    while (position_.next < end) {
      has_new_columns = read_page(sink, end);
      if (sink.is_due()) commit(sink);
    }
    // The position must keep ahead of the cleanup job, even if only other tables change.
    if (is_first || pace_.has_changes() || pace_.is_due()) commit(sink);
    // Rows that have not changed since may have a value in them.
    if (has_new_columns || !job_.doubt.empty()) take_snapshot(sink);
  }

 private:
  [[noreturn]] void fail_gap(std::string_view cause) const {
    fail("cannot go on with {} after LSN {}: {}. Read it anew with: {}", database_.table().shown(),
         lsn_text(position_.next - 1), cause, job_.refresh_command);
  }

  /// The newest that has all changes from `lsn` on.
  const CaptureInstance& instance_at(const std::vector<CaptureInstance>& instances, Lsn lsn) const {
    const auto found = std::ranges::find_last_if(instances, [=](const CaptureInstance& it) { return it.start <= lsn; });
    if (!found.empty()) return found.front();
    fail_gap(
        formatted("its change table now starts at {}, since the cleanup job removed older changes or capture was "
                  "enabled anew",
                  lsn_text(instances.front().start)));
  }

  Lsn checked_end(const std::vector<CaptureInstance>& instances) {
    const Lsn end = tables_.end();
    if (end < position_.next && instances.back().start < position_.next) {
      fail_gap("the database's log ends before that, so it was restored or is another one");
    }
    return end;
  }

  Captured describe(const CaptureInstance& instance) {
    Captured captured{.table = tables_.describe(instance), .shape = database_.describe()};
    const std::vector<std::string>& in_instance = captured.table.columns;
    for (size_t index = 0; index < database_.columns().size(); ++index) {
      const SourceColumn& column = database_.columns()[index];
      const auto place = std::ranges::find(in_instance, column.facts.name);
      if (place == in_instance.end() || std::ranges::contains(captured.table.unfilled, column.facts.name)) {
        captured.left_out.push_back(column.facts.name);
        continue;
      }
      captured.columns.push_back(column);
      captured.in_source.push_back(index);
      captured.in_mask.push_back(place - in_instance.begin());
    }
    captured.shape.columns = RowDecoder(captured.columns).type();
    for (const std::string& name : job_.settings.key.empty() ? captured.shape.key : job_.settings.key) {
      if (!std::ranges::contains(captured.left_out, fold_case(name), fold_case)) continue;
      fail("{} has no values of the key's column {}; choose another key with --key", captured.table.name.shown(),
           printable(name));
    }
    return captured;
  }

  void tell_of_left_out(const Captured& captured) {
    for (const std::string& name : captured.left_out) {
      if (std::ranges::contains(told_, name)) continue;
      told_.push_back(name);
      job_.progress.say(formatted(
          "the column {} is left out, since {} has no values of it. Unless it is computed, add a second capture "
          "instance with sys.sp_cdc_enable_table, and the sync will move on to that",
          printable(name), captured.table.name.shown()));
    }
  }

  std::vector<std::string> new_columns(const Captured& captured) const {
    std::vector<std::string> names;
    for (const Field& field : captured.shape.columns.fields) {
      if (!std::ranges::contains(position_.columns, field.name)) names.push_back(field.name);
    }
    return names;
  }

  void take_snapshot(ChangeSink& sink) {
    const CaptureInstance instance = tables_.instances().back();
    position_.next = std::max({position_.next, tables_.end(), instance.start});
    position_.zone_offset_us = tables_.zone_offset_us();
    sink.describe(describe(instance).shape);
    database_.end();

    std::optional<OdbcDatabase> holder;
    const Keeping keeping = job_.settings.keeping;
    if (sink.key().empty() || keeping == Keeping::history || keeping == Keeping::append) {
      if (!database_.is_isolated()) {
        job_.progress.say(
            formatted("writers of {} wait until its snapshot is read, so that no change comes twice; with "
                      "ALLOW_SNAPSHOT_ISOLATION they would wait only for a moment",
                      database_.table().shown()));
      }
      holder.emplace(job_).lock_table();
      sleep_unless_stopped(kTick, job_.progress.stop);
    }
    const ReadView view = database_.begin();
    position_.covered_us = holder ? view.time_us : view.oldest_open_us.value_or(0) - kTick.count();
    const Captured captured = describe(instance);
    tell_of_left_out(captured);
    sink.describe(captured.shape);
    if (holder) sleep_unless_stopped(kTick, job_.progress.stop);

    const int64_t time_us = position_.clock.next(view.time_us);
    sink.begin_scan({.time_us = time_us, .removes_others = true, .new_columns = new_columns(captured)});
    database_.read({.columns = captured.in_source}, [&](Changes& changes) {
      if (database_.is_isolated()) holder.reset();
      sink.add(changes);
    });
    holder.reset();
    database_.end();
    position_.columns.clear();
    for (const Field& field : captured.shape.columns.fields) position_.columns.push_back(field.name);
    commit(sink);
  }

  /// Returns whether a keyed table is read with columns that its snapshot lacked.
  bool read_page(ChangeSink& sink, Lsn end) {
    const std::vector<CaptureInstance> instances = tables_.instances();
    const CaptureInstance& instance = instance_at(instances, position_.next);
    const bool is_newest = &instance == &instances.back();
    const Captured captured = describe(instance);
    if (is_newest) tell_of_left_out(captured);
    end = tables_.page_end(captured.table, position_.next, is_newest ? end : std::min(end, instances.back().start));
    const int64_t offset_us = tables_.zone_offset_us();
    if (offset_us != position_.zone_offset_us) position_.covered_us = 0;

    sink.describe(captured.shape);
    std::vector<size_t> key;
    for (const std::string& name : sink.key()) {
      key.push_back(find_column(captured.shape.columns, name, "--key", job_.settings));
    }
    ChangeWriter writer(captured, key, sink);
    Lsn transaction = 0;
    tables_.read(captured.table, position_.next, end, writer.decoder(), [&](const ChangeRow& row) {
      const int64_t end_us = row.local_end_us ? *row.local_end_us - offset_us : 0;
      if (row.local_end_us && end_us < position_.covered_us) return;
      position_.covered_us = 0;
      if (std::exchange(transaction, row.lsn) != row.lsn) position_.clock.next(end_us);
      writer.add(row, position_.clock.last_us());
      pace_.changed();
    });
    writer.flush();
    // The cleanup job raises an instance's start before it deletes rows.
    std::vector<CaptureInstance> after = tables_.instances();
    std::erase_if(after, [&](const CaptureInstance& other) { return other.name != instance.name; });
    if (after.empty()) fail_busy("the capture instance {} was removed while it was read", printable(instance.name));
    instance_at(after, position_.next);
    database_.end();

    position_.next = end;
    pace_.moved();
    std::erase_if(position_.columns, [&](const std::string& name) { return !captured.shape.columns.find(name); });
    return !key.empty() && !new_columns(captured).empty();
  }

  void commit(ChangeSink& sink) {
    sink.commit(position_.bookmark());
    pace_.committed();
  }

  const ConnectorJob& job_;
  OdbcDatabase database_;
  ChangeTables tables_;
  Position position_;
  CommitPace pace_{job_.trigger};
  std::vector<std::string> told_;
  bool has_polled_ = false;
};

/// Connects only when it must read.
class ChangeConnector final : public Connector {
 public:
  explicit ChangeConnector(const ConnectorJob& job) : job_(job) {}

  void check(const Bookmark& bookmark) override { reader().check(bookmark); }
  void catch_up(ChangeSink& sink) override { reader().catch_up(sink); }
  void tear_down(const Bookmark& /*bookmark*/) override {
    job_.progress.say("Freshet made nothing in this database; sys.sp_cdc_disable_table ends the capture");
  }

 private:
  ChangeReader& reader() { return reader_ ? *reader_ : reader_.emplace(job_); }

  const ConnectorJob& job_;
  std::optional<ChangeReader> reader_;
};

}  // namespace

std::unique_ptr<Connector> make_change_connector(const ConnectorJob& job) {
  return std::make_unique<ChangeConnector>(job);
}

}  // namespace freshet::odbc
