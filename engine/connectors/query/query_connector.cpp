// Query mode. Each poll reads the rows from a floor up, which position.h keeps low enough for late commits, and gives
// them to the sink as a scan, so that the rows which the table already has change nothing.

#include <algorithm>
#include <utility>

#include "engine/base/retry.h"
#include "engine/base/text.h"
#include "engine/connectors/change_clock.h"
#include "engine/connectors/database.h"
#include "engine/connectors/query/cursor.h"
#include "engine/connectors/query/position.h"
#include "engine/connectors/query/repeat_gate.h"
#include "engine/connectors/sink/sync_schema.h"
#include "engine/schema/type_text.h"

namespace freshet {
namespace {

/// A first read waits for the transactions that are younger than this, or else the next would read all rows again.
constexpr int64_t kPatienceUs = 1'000'000;
/// How long a transaction is taken to last at most, where the server does not tell which are open.
constexpr int64_t kLongestUnseenTransactionUs = 3'600'000'000;
/// The user is told of a transaction that has held the floor for so long.
constexpr int64_t kLongHoldUs = 600'000'000;
/// A commit without changes is worth it if it spares each later run so many rows, or a key scan for so long.
constexpr uint64_t kRowsWorthACommit = 10'000;
constexpr Duration kPauseWorthACommit = std::chrono::minutes(1);
constexpr uint64_t kMostHeldBytes = 64 * kMiB;

class QueryConnector final : public Connector {
 public:
  QueryConnector(const ConnectorJob& job, std::function<std::unique_ptr<Database>()> connect)
      : job_(job), settings_(job.settings), connect_(std::move(connect)) {}

  void check(const Bookmark& bookmark) override {
    position_ = QueryPosition::of(bookmark, job_);
    begin();
    database_->end();
  }

  void catch_up(ChangeSink& sink) override {
    if (!std::exchange(has_polled_, true)) position_ = QueryPosition::of(sink.bookmark(), job_);
    while (!poll(sink)) {
    }
  }

 private:
  /// What one read of rows found.
  struct Reading {
    uint64_t rows = 0;
    bool has_cursor_values = false;
    bool is_whole = false;
  };

  /// Returns false if another must follow at once.
  bool poll(ChangeSink& sink) {
    begin();
    const bool needs_survey = cursor_ && !cursor_->is_time();
    const std::optional<CursorValue> limit = needs_survey ? survey() : std::nullopt;
    if (needs_survey && !begin_again()) return false;
    const int64_t mark_us = view_.time_us;
    if (!await_young_transactions(mark_us)) return false;

    sink.describe(shape_);
    const bool is_first = sink.bookmark().bytes.empty();
    const bool has_new_columns = take_columns();
    const bool scans_keys = is_key_scan_due();
    const std::optional<CursorValue> settled = position_.settled;

    // A new column may have given the old rows a value, and left their cursor as it was.
    const Reading reading = read_rows(sink, has_new_columns ? std::nullopt : floor(), limit, mark_us);
    // The rows that were at the top are gone, so the cursor may have started again from below.
    const bool went_back = !reading.is_whole && !reading.has_cursor_values;
    if (went_back) position_.start_over();

    const bool needs_keys = scans_keys && !is_first && (!reading.is_whole || !is_scanned());
    if (scans_keys && !needs_keys) position_.key_scan_us = view_.time_us;
    const bool keeps_scan_time = scans_keys && *settings_.key_scan >= kPauseWorthACommit;
    commit(sink, is_first || has_new_columns || went_back || (keeps_scan_time && !needs_keys) ||
                     (position_.settled != settled && reading.rows >= kRowsWorthACommit));
    if (sink.needs_whole_scan()) {
      // Until the rows above the floor change, another such read would find the same.
      const std::optional<uint64_t> digest = std::exchange(digest_, std::nullopt);
      read_rows(sink, std::nullopt, limit, mark_us);
      commit(sink, false);
      digest_ = digest;
    }
    if (needs_keys) {
      read_keys(sink);
      commit(sink, keeps_scan_time);
    }
    database_->end();
    return !went_back;
  }

  void begin() {
    if (!database_) database_ = connect_();
    take_view();
    shape_ = database_->describe();
    check_not_dropped(settings_.cursor, "cursor");
    for (const std::string& name : settings_.key) check_not_dropped(name, "key column");
    cursor_.reset();
    if (!settings_.cursor.empty()) {
      cursor_.emplace(shape_.columns, settings_);
      const std::string type = type_text(cursor_->type());
      if (std::exchange(position_.cursor_type, type) != type) position_.start_over();
    } else if (!settings_.lookback.empty()) {
      fail(Exit::usage, "--lookback needs --cursor; without one, each sync reads all rows");
    }
    choose_key_and_sequence();
  }

  void check_not_dropped(std::string_view name, std::string_view role) const {
    const bool was_there = std::ranges::contains(position_.columns, fold_case(name), fold_case);
    if (was_there && shape_.columns.find(name) == nullptr) fail_dropped_column(name, role, job_);
  }

  void take_view() {
    view_ = database_->begin();
    position_.date_transactions(view_);
  }

  /// Returns false, and leaves no transaction open, if the columns changed meanwhile.
  bool begin_again() {
    database_->end();
    take_view();
    if (database_->describe().columns == shape_.columns) return true;
    database_->end();
    return false;
  }

  void choose_key_and_sequence() {
    key_.clear();
    for (const std::string& name : settings_.key.empty() ? shape_.key : settings_.key) {
      key_.push_back(find_column(shape_.columns, name, "--key", settings_));
    }
    if (settings_.keeping == Keeping::append) key_.clear();
    if (settings_.key_scan && key_.empty()) {
      fail(Exit::usage, "--key-scan needs a key, and {} is kept without one; name it with --key", settings_.from);
    }
    const auto is_in_key = [&](const std::string& name) {
      return std::ranges::contains(key_, find_column(shape_.columns, name, "--key", settings_));
    };
    // A scan then gives the sink a key's highest row in the read. No higher one is below the floor, so that is the
    // latest even if the table has a higher cursor, as it does after an update that began earlier and committed later.
    shape_.repeats_keys =
        cursor_ && !key_.empty() && (shape_.key.empty() || !std::ranges::all_of(shape_.key, is_in_key));
    if (!cursor_) return;
    // A row that is the only one of its key is the latest, whatever its cursor says. The sink orders strings by their
    // bytes, as the server may not, and booleans would make a poor history.
    const Kind kind = cursor_->type().kind;
    const bool suits = kind != Kind::string && kind != Kind::boolean;
    if (shape_.repeats_keys || key_.empty() || (suits && settings_.keeping == Keeping::history)) {
      shape_.sequence = shape_.columns.fields[cursor_->column()].name;
    }
  }

  /// A scan keeps one row of a key, and a history needs them all.
  bool is_scanned() const { return !shape_.repeats_keys || settings_.keeping != Keeping::history; }

  std::optional<Column> floor() const {
    return cursor_ && position_.settled ? cursor_->floor_below(*position_.settled) : std::nullopt;
  }

  RowRequest request_from(std::optional<Column> floor, std::vector<size_t> columns = {}) const {
    RowRequest request{.columns = std::move(columns)};
    if (floor) request.floor.emplace(cursor_->column(), *std::move(floor));
    return request;
  }

  /// A mark's value must be seen before the open transactions are asked for, so this is the highest that it may have.
  /// A time says when it was seen by itself.
  std::optional<CursorValue> survey() {
    CursorTop top(*cursor_, view_.time_us);
    std::optional<Column> from = floor();
    if (!from && cursor_->has_ranks() && cursor_->type().kind != Kind::boolean) {
      top.add(database_->highest(cursor_->column()));
      if (top.highest()) return top.highest();
    }
    database_->read(request_from(std::move(from), {cursor_->column()}),
                    [&](Changes& changes) { top.add(changes.rows.children[0]); });
    return top.trusted();
  }

  bool await_young_transactions(int64_t mark_us) {
    const auto is_worth_waiting = [&] {
      const int64_t oldest_us = view_.oldest_open_us.value_or(mark_us);
      return cursor_ && !position_.settled && oldest_us < mark_us && view_.time_us - oldest_us < kPatienceUs;
    };
    for (int tries = 20; tries > 0 && is_worth_waiting(); --tries) {
      if (!sleep_unless_stopped(std::chrono::milliseconds(50), job_.progress.stop)) break;
      if (!begin_again()) return false;
    }
    return true;
  }

  /// Returns whether the source has a column that it lacked at the last read.
  bool take_columns() {
    std::vector<std::string> names;
    names.reserve(shape_.columns.fields.size());
    for (const Field& field : shape_.columns.fields) names.push_back(field.name);
    std::ranges::sort(names);
    const bool has_new = !std::ranges::includes(position_.columns, names);
    if (names != position_.columns) digest_.reset();
    position_.columns = std::move(names);
    return has_new;
  }

  bool is_key_scan_due() const {
    const std::chrono::microseconds since(view_.time_us - position_.key_scan_us);
    return settings_.key_scan && (since >= *settings_.key_scan || since.count() < 0);
  }

  int64_t next_time_us() { return position_.time_us = ChangeClock(position_.time_us).next(view_.time_us); }

  Reading read_rows(ChangeSink& sink, std::optional<Column> from, const std::optional<CursorValue>& limit,
                    int64_t mark_us) {
    Reading reading{.is_whole = !from};
    const bool finds_deletes = !key_.empty() && (!cursor_ || is_key_scan_due());
    Scan scan{.time_us = next_time_us(),
              .removes_others = reading.is_whole && (finds_deletes || sink.bookmark().bytes.empty())};
    if (from && !shape_.sequence.empty()) scan.from = floor();
    if (cursor_ && scan.removes_others) digest_.reset();

    RepeatGate gate(
        shape_.columns, digest_, std::min(job_.memory_bytes / 4, kMostHeldBytes),
        [&] { is_scanned() ? sink.begin_scan(scan) : void(); },
        [&](Changes& changes) {
          changes.time_us = {scan.time_us};
          sink.add(changes);
        });
    std::optional<CursorTop> top;
    // A future time that has since become UTC's past may still be ahead of the wall clock that fills the column.
    if (cursor_ && cursor_->has_ranks()) top.emplace(*cursor_, mark_us, position_.had_future);
    database_->read(request_from(std::move(from)), [&](Changes& changes) {
      reading.rows += changes.rows.length;
      if (cursor_) {
        const Column& values = changes.rows.children[cursor_->column()];
        reading.has_cursor_values = reading.has_cursor_values || values.null_count < values.length;
        if (top) top->add(values);
      }
      gate.add(changes);
    });
    digest_ = gate.finish();
    if (!cursor_) return reading;

    std::optional<CursorValue> value = limit;
    if (top) {
      position_.had_future = position_.had_future || top->saw_future();
      value = cursor_->is_time() ? top->trusted() : Cursor::lower(top->trusted(), limit);
    }
    raise_floor(mark_us, std::move(value));
    return reading;
  }

  void raise_floor(int64_t mark_us, std::optional<CursorValue> value) {
    position_.saw_transactions = position_.saw_transactions || view_.oldest_open_us;
    const bool is_unseen = !view_.oldest_open_us && !relies_on_lookback();
    // A first floor waits only if it must, since each sync reads all rows until there is one.
    if (value && is_unseen && cursor_->is_time() && !position_.settled && position_.marks.empty()) {
      position_.settled = cursor_->earlier(*value, kLongestUnseenTransactionUs);
    }
    const bool allows_lag = position_.settled && !cursor_->is_time() && settings_.lookback.empty();
    if (value) position_.add_mark({mark_us, *std::move(value)});
    const int64_t oldest_us =
        view_.oldest_open_us.value_or(view_.time_us - (is_unseen ? kLongestUnseenTransactionUs : 0));
    position_.settle(std::min(oldest_us, view_.time_us - (allows_lag ? kApplicationLagUs : 0)));
    tell_of_held_floor();
  }

  /// Where open transactions are sometimes seen, the user may not have meant it to cover them.
  bool relies_on_lookback() const { return cursor_->has_own_lookback() && !position_.saw_transactions; }

  void tell_of_held_floor() {
    if (position_.marks.empty()) return;
    const std::chrono::microseconds held(view_.time_us - position_.marks.front().time_us);
    if (view_.oldest_open_us && held.count() > kLongHoldUs) {
      say_once(
          formatted("a transaction has been open for over {}; until it ends, each sync of {} reads again the rows "
                    "that changed since it began",
                    format_duration(held), settings_.from));
    } else if (!position_.saw_transactions && !cursor_->has_own_lookback() && !cursor_->is_time()) {
      say_once(
          formatted("the server does not show this user its open transactions, so each sync of {} reads again the "
                    "rows that were first read in the last hour; grant the right to see them, or set --lookback",
                    settings_.from));
    }
  }

  void say_once(std::string_view line) {
    if (!std::exchange(has_said_, true)) job_.progress.say(line);
  }

  void read_keys(ChangeSink& sink) {
    const int64_t time_us = next_time_us();
    sink.begin_scan({.time_us = time_us, .keys_only = true, .removes_others = true});
    database_->read({.columns = key_}, [&](Changes& changes) {
      changes.time_us = {time_us};
      sink.add(changes);
    });
    position_.key_scan_us = view_.time_us;
    digest_.reset();
  }

  /// The position goes on in memory even if it is not stored. An older one only makes a later run read more.
  void commit(ChangeSink& sink, bool even_unchanged) {
    Bookmark bookmark{.bytes = position_.bytes(), .shown = "all rows"};
    if (cursor_ && position_.settled) {
      bookmark.shown = formatted("{} >= {}", printable(settings_.cursor), cursor_->shown(*position_.settled));
    }
    even_unchanged ? sink.commit(bookmark) : sink.commit_changes(bookmark);
  }

  const ConnectorJob& job_;
  const SyncSettings& settings_;
  std::function<std::unique_ptr<Database>()> connect_;
  std::unique_ptr<Database> database_;
  QueryPosition position_;
  /// RepeatGate's, of the last read.
  std::optional<uint64_t> digest_;
  bool has_polled_ = false;
  bool has_said_ = false;

  // Of the transaction in hand.
  ReadView view_;
  SourceShape shape_;
  std::optional<Cursor> cursor_;
  std::vector<size_t> key_;
};

}  // namespace

std::unique_ptr<Connector> make_query_connector(const ConnectorJob& job,
                                                std::function<std::unique_ptr<Database>()> connect) {
  return std::make_unique<QueryConnector>(job, std::move(connect));
}

}  // namespace freshet
