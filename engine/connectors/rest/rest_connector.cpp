// Each round reads what was deleted, then the records from the floor up, and commits them; and now and then all keys.
// A read of everything is a scan, which removes the rows that it lacks, so it is committed whole or not at all. Only a
// first read, which has none to remove, and a read of changes can be committed in parts.

#include <algorithm>
#include <set>

#include "engine/base/module.h"
#include "engine/base/retry.h"
#include "engine/base/text.h"
#include "engine/connectors/change_clock.h"
#include "engine/connectors/rest/position.h"
#include "engine/connectors/rest/record_batch.h"
#include "engine/connectors/rest/resource.h"
#include "engine/ledger/wire.h"

namespace freshet::rest {
namespace {

/// A long read is committed after so many records, and then whenever their number has doubled or this time has passed.
constexpr uint64_t kFirstCommitRecords = 5000;
constexpr Duration kCommitInterval = std::chrono::minutes(1);
constexpr size_t kRememberedBadRecords = 1000;

/// Of one read.
struct Counts {
  uint64_t records = 0;
  uint64_t with_key = 0;
  uint64_t with_cursor = 0;
  std::string example;

  void add(const Page& page, const Credentials& credentials) {
    if (records == 0 && !page.records.empty()) example = credentials.quoted(page.records.front().json.json());
    records += page.records.size();
    for (const Record& record : page.records) {
      with_key += record.is_well_formed && record.has_key ? 1 : 0;
      with_cursor += record.cursor ? 1 : 0;
    }
  }
};

class RestConnector final : public Connector {
 public:
  explicit RestConnector(const ConnectorJob& job)
      : job_(job),
        resource_(job),
        description_(resource_.description()),
        is_keyed_(!resource_.key().empty() && job.settings.keeping != Keeping::append) {
    if (job.settings.key_scan && !is_keyed_) {
      fail(Exit::usage, "--key-scan needs a key, and {} is kept without one; name it with --key",
           printable(job.settings.from));
    }
  }

  void check(const Bookmark& bookmark) override {
    Position::of(bookmark, job_);
    resource_.survey();
    resource_.probe();
    Counts counts;
    resource_.read_records({}, {}, {[&](const Page& page, const RecordLayout&) {
                             counts.add(page, resource_.credentials());
                             job_.progress.say(formatted(
                                 "the first page of {} has {}, and {}", printable(job_.settings.from),
                                 counted(counts.records, "record"), page.is_last ? "is the last" : "leads to another"));
                             return false;
                           }});
    check_fields(counts);
  }

  void catch_up(ChangeSink& sink) override {
    if (!std::exchange(has_begun_, true)) position_ = Position::of(sink.bookmark(), job_);
    resource_.survey();
    const bool is_selection_new = std::exchange(position_.selection, resource_.selection()) != resource_.selection();
    if (is_selection_new || !resource_.is_incremental()) position_.floor = position_.high = std::nullopt;
    if (is_selection_new || description_.order != Order::key) position_.pass = {};

    // What an earlier run read may have changed since.
    if (position_.is_unfinished()) read_records(sink, false, true);
    const bool has_key_list = description_.keys && resource_.has_own_key();
    read_records(sink, is_key_scan_due() && !has_key_list, is_selection_new);
    if (is_key_scan_due() && has_key_list && !has_read_all_) read_keys(sink);
  }

  Duration usual_pause() const override { return description_.poll; }

 private:
  /// A wrong path to the next page looks like the end of the list.
  void doubt_only_page(const Page& page) {
    constexpr size_t kLeastPageSize = 10;
    if (page.number > 1 || !page.is_last || page.records.size() < kLeastPageSize) return;
    const Call& list = description_.list;
    if (!list.paging.total.empty()) return;
    const auto size = std::ranges::find(list.query, std::to_string(page.records.size()),
                                        [&](const auto& named) { return named.second.fill(description_.values); });
    if (size == list.query.end()) return;
    say_once("only page",
             formatted("the only page of {} has as many records as `{}` asks for; if there are more, check `paging`",
                       printable(job_.settings.from), printable(size->first)));
  }

  bool is_key_scan_due() const {
    const std::chrono::microseconds since(now_ns() / 1000 - position_.key_scan_us);
    return is_keyed_ && description_.key_scan && (since >= *description_.key_scan || since.count() < 0) &&
           Clock::now() >= next_keys_;
  }

  /// Returns whether the time must be stored.
  bool note_key_scan() {
    position_.key_scan_us = now_ns() / 1000;
    if (description_.keys) next_keys_ = Clock::now() + description_.keys->pause;
    return is_keyed_ && description_.key_scan >= std::chrono::minutes(1);
  }

  /// An answer that is no list of this resource must not pass for an empty one.
  void check_fields(const Counts& counts) const {
    if (counts.records == 0) return;
    const std::string from = printable(job_.settings.from);
    if (counts.with_key == 0 && resource_.key().empty()) {
      fail("no record of {} is a JSON object; check `records`. The first is {}", from, counts.example);
    }
    if (counts.with_key == 0) {
      fail(
          "no record of {} is an object with a value for each field of the key; check --key and `key`, and `lift` if "
          "it is nested. The first is {}",
          from, counts.example);
    }
    if (counts.with_cursor == 0 && !resource_.cursor().empty()) {
      fail("no record of {} has a {} in {}; check --cursor and `cursor`, and `lift` if it is nested. The first is {}",
           from, description_.cursor.is_time() ? "time" : "whole number", printable(resource_.cursor()),
           counts.example);
    }
  }

  void start_batch(const ChangeSink& sink) {
    batch_.emplace(RecordBatch::Columns{sink.known_columns(), resource_.hints(),
                                        is_keyed_ ? resource_.key() : std::vector<std::string>(), resource_.cursor()},
                   most_held_bytes(job_));
  }

  void gather(const Page& page, const RecordLayout& layout, bool is_scan) {
    if (Reply& reply = *page.replies.front(); is_scan && page.number == 1 && reply.status >= 400) {
      fail("the first page of {} is status {}, which would remove every row; check the URL and --from",
           reply.url.shown(), reply.status);
    }
    batch_->begin_page(formatted("{}, page {}", page.replies.front()->url.shown(), page.number));
    for (const Record& record : page.records) {
      const bool removes = record.is_deleted && is_keyed_;
      if (!(removes && is_scan)) batch_->add(layout, record, removes);
    }
    batch_->end_page();
  }

  /// They come before the records, so that a key which is in both lists stays.
  void gather_deleted() {
    if (!description_.deleted || !is_keyed_ || !resource_.has_own_key() || Clock::now() < next_deleted_) return;
    if (!position_.floor && description_.deleted->call.mentions("since")) return;
    Counts counts;
    resource_.read_deleted(position_.floor, {[&](const Page& page, const RecordLayout& layout) {
                             counts.add(page, resource_.credentials());
                             gather(page, layout, false);
                             return true;
                           }});
    if (counts.records > 0 && counts.with_key == 0) {
      fail("no deleted record of {} has the `key` of `deleted`. The first is {}", printable(job_.settings.from),
           counts.example);
    }
    next_deleted_ = Clock::now() + description_.deleted->call.pause;
  }

  void read_records(ChangeSink& sink, bool wants_all, bool must_commit) {
    const bool is_first = sink.bookmark().bytes.empty();
    const bool takes_changes = resource_.is_incremental() && is_keyed_;
    has_read_all_ = wants_all || (!position_.floor && !position_.is_unfinished());
    const bool replaces = has_read_all_ && !(takes_changes && is_first && !job_.settings.full_refresh);
    if (has_read_all_ && note_key_scan() && wants_all) must_commit = true;

    // It starts before the deletes are read, which the floor must not pass either.
    Reading reading(description_, position_);
    start_batch(sink);
    if (!replaces) gather_deleted();
    Counts counts;
    uint64_t committed = 0;
    Clock::time_point due = Clock::now() + kCommitInterval;
    const auto commit_part = [&] {
      if (replaces || !takes_changes || !reading.can_pause() || counts.records == committed || !batch_->shape()) return;
      reading.pause(position_);
      commit(sink, nullptr, false);
      start_batch(sink);
      committed = counts.records;
      due = Clock::now() + kCommitInterval;
    };
    const auto take = [&](const Page& page, const RecordLayout& layout) {
      if (page.rival && is_keyed_) {
        fail(
            "two records of {} have the same key, so one would be lost; name fields that tell them apart with --key. "
            "One is {}",
            printable(job_.settings.from), resource_.credentials().quoted(page.rival.json()));
      }
      counts.add(page, resource_.credentials());
      if (has_read_all_) doubt_only_page(page);
      reading.add(page);
      gather(page, layout, replaces);
      if (!page.is_last && (counts.records >= std::max(2 * committed, kFirstCommitRecords) || Clock::now() >= due))
        commit_part();
      return true;
    };
    resource_.read_records(has_read_all_ ? std::nullopt : position_.floor, position_.pass.after, {take, commit_part});
    resource_.probe();
    if (has_read_all_) check_fields(counts);

    must_commit = must_commit || Position::of(sink.bookmark(), job_).is_unfinished();
    if (resource_.is_incremental()) {
      must_commit = reading.finish(position_) || must_commit;
      if (has_read_all_ && counts.with_cursor < counts.with_key) {
        say_once("null cursor",
                 formatted("there is no {} in {}, whose changes only a full refresh is sure to bring",
                           printable(resource_.cursor()), counted(counts.with_key - counts.with_cursor, "record")));
      }
    }
    if (is_first && resource_.key().empty() && job_.settings.keeping == Keeping::automatic) {
      say_once("no key",
               formatted("{} has no key, so a record that changes is added again and none is removed; --key names one",
                         printable(job_.settings.from)));
    }
    Scan scan{.from = replaces || is_keyed_ ? std::nullopt : batch_->lowest_cursor(),
              .removes_others = replaces && (is_first || is_keyed_)};
    commit(sink, replaces || !is_keyed_ ? &scan : nullptr, must_commit);
  }

  void read_keys(ChangeSink& sink) {
    start_batch(sink);
    const std::optional<SourceShape> shape = batch_->shape();
    if (!shape || sink.bookmark().bytes.empty()) return;
    RecordBatch::Columns columns{.known = Type::structure({}), .key = shape->key, .grows = false};
    for (const std::string& name : shape->key)
      columns.known.fields.push_back(*std::ranges::find(shape->columns.fields, name, &Field::name));
    batch_.emplace(std::move(columns), most_held_bytes(job_));

    const bool must_commit = note_key_scan();
    resource_.read_keys({[&](const Page& page, const RecordLayout& layout) {
      const auto keyless = std::ranges::find(page.records, false, &Record::has_key);
      if (keyless != page.records.end()) {
        fail("{} lists a record without its key, so it cannot tell which were deleted: {}",
             page.replies.front()->url.shown(), resource_.credentials().quoted(keyless->json.json()));
      }
      gather(page, layout, true);
      return true;
    }});
    resource_.probe();
    sink.describe(*shape);
    sink.begin_scan({.time_us = next_time_us(), .keys_only = true, .removes_others = true});
    // A key that fits no column is in no row.
    batch_->drain({[&](Changes& changes) { add(sink, changes); }, [](auto...) {}});
    store(sink, must_commit);
  }

  int64_t next_time_us() { return position_.time_us = ChangeClock(position_.time_us).next(now_ns() / 1000); }

  void add(ChangeSink& sink, Changes& changes) const {
    changes.time_us = {position_.time_us};
    sink.add(changes);
  }

  void commit(ChangeSink& sink, Scan* scan, bool must_commit) {
    const std::optional<SourceShape> shape = batch_->shape();
    if (!shape) {
      const std::string cause =
          formatted("{} has no records, so its columns are not known", printable(job_.settings.from));
      if (job_.settings.full_refresh)
        fail("{}. The table was left as it is; `types` in the description declares them", cause);
      position_ = {};
      return say_once("no columns", cause + " and no table is made yet");
    }
    sink.describe(*shape);
    next_time_us();
    if (scan != nullptr) {
      scan->time_us = position_.time_us;
      sink.begin_scan(*scan);
    }
    const Tally tally =
        batch_->drain({[&](Changes& changes) { add(sink, changes); },
                       [&](auto place, auto record, auto reason) { reject(sink, place, record, reason); }});
    store(sink, must_commit || sink.bookmark().bytes.empty());
    for (const auto& [path, misfits] : tally.misfits) {
      say_once(path_text(path),
               formatted("{} such as {} did not fit {} {}, and went to {}. To keep such values, declare a type in the "
                         "description's `types` and run: {}",
                         counted(misfits.count, "value"), resource_.credentials().quoted(misfits.example),
                         printable(path_text(path)), type_text(Type::of(misfits.column_type)), kRescuedColumn,
                         job_.refresh_command));
    }
  }

  void reject(ChangeSink& sink, std::string_view place, std::string_view record, std::string_view reason) {
    const auto hash = static_cast<int64_t>(checksum(record));
    if (std::ranges::contains(position_.rejected, hash)) return;
    if (newly_rejected_.size() < kRememberedBadRecords) newly_rejected_.push_back(hash);
    const Credentials& credentials = resource_.credentials();
    sink.reject(credentials.struck(place), credentials.struck(record), credentials.struck(reason));
  }

  /// The position goes on in memory even if it is not stored. An older one only makes a later run read more.
  void store(ChangeSink& sink, bool even_unchanged) {
    std::vector<int64_t>& rejected = position_.rejected;
    even_unchanged = even_unchanged || !newly_rejected_.empty();
    rejected.insert_range(rejected.begin(), std::exchange(newly_rejected_, {}));
    rejected.resize(std::min(rejected.size(), kRememberedBadRecords));

    Bookmark bookmark{.bytes = position_.bytes(), .shown = "all records"};
    if (position_.floor) {
      const Value floor =
          spelled(description_.cursor.is_time() ? CursorRules() : description_.cursor, *position_.floor);
      bookmark.shown = formatted("{} >= {}", printable(resource_.cursor()), floor.items.front().text);
    }
    if (position_.is_unfinished())
      bookmark.shown += formatted(", read up to the key {}", excerpt(position_.pass.after.items.front().text));
    even_unchanged ? sink.commit(bookmark) : sink.commit_changes(bookmark);
    batch_.reset();
  }

  void say_once(std::string topic, std::string_view line) {
    if (said_.insert(std::move(topic)).second) job_.progress.say(line);
  }

  const ConnectorJob& job_;
  Resource resource_;
  const Description& description_;
  bool is_keyed_;

  Position position_;
  bool has_begun_ = false;
  /// Whether the last read was of all records.
  bool has_read_all_ = false;
  Clock::time_point next_deleted_;
  Clock::time_point next_keys_;
  std::optional<RecordBatch> batch_;
  std::vector<int64_t> newly_rejected_;
  std::set<std::string> said_;
};

}  // namespace
}  // namespace freshet::rest

FRESHET_ENTRY freshet::Connector* freshet_connector(const freshet::ConnectorJob& job) {
  return new freshet::rest::RestConnector(job);
}
