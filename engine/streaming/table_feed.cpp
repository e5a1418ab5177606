#include "engine/streaming/table_feed.h"

#include <algorithm>
#include <map>

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/delta/features.h"
#include "engine/delta/log.h"
#include "engine/delta/scan.h"
#include "engine/ledger/batch_note.h"
#include "engine/ledger/wire.h"
#include "engine/streaming/snapshot_order.h"

namespace freshet {
namespace {

constexpr std::string_view kStartAgain = "start the stream again in a new table";
/// How far ahead of a batch the log is read only to count its files.
constexpr int64_t kCommitsCounted = 100;

/// What one commit means for a stream.
struct SourceCommit {
  int64_t version = -1;
  uint64_t checksum = 0;
  std::string operation;
  /// The files with new or changed rows.
  std::vector<DataFile> added;
  /// Whether it does more than add rows.
  bool changes_rows = false;
};

SourceCommit parse_commit(const Storage& storage, int64_t version, std::string_view lines) {
  Actions actions;
  parse_actions(lines, storage, commit_path(version), FileActions::keep, actions);
  SourceCommit commit{.version = version, .checksum = checksum(lines), .operation = actions.info.operation};
  // A RESTORE may repeat old actions as they were, and one that only adds files brings their rows a second time.
  const bool restores = commit.operation == "RESTORE";
  for (FileAction& action : actions.files) {
    if (!action.changes_data && !restores) continue;
    commit.changes_rows = commit.changes_rows || action.removes || restores;
    std::string().swap(action.file.statistics);
    if (!action.removes) commit.added.push_back(std::move(action.file));
  }
  return commit;
}

}  // namespace

class TableFeed::State {
 public:
  State(const std::string& location, SourceChanges on_change)
      : storage(open_storage(location)), table(*storage), changes(on_change) {
    if (!table.exists()) fail("the table {} has no commit yet; run again once it has, or give --follow", name());
  }

  std::string name() const { return printable(storage->location()); }

  /// Null if the log lacks it. A large commit is parsed once for all its batches.
  const SourceCommit* commit_at(int64_t version) {
    const std::optional<std::string> lines = storage->read(commit_path(version));
    if (!lines) return nullptr;
    if (commit.version != version || commit.checksum != checksum(*lines))
      commit = parse_commit(*storage, version, *lines);
    return &commit;
  }

  uint64_t files_wanted(const SourceCommit& next) const {
    return next.changes_rows && changes == SourceChanges::skip ? 0 : next.added.size();
  }

  /// As FeedBatch::files_left, but it may be 0.
  uint64_t count_files_after(const FeedPosition& at) {
    counted.erase(counted.begin(), counted.lower_bound(at.version));
    uint64_t files = 0;
    for (const FileRun& run : at.snapshot) files += run.count;
    for (int64_t version = at.version; version <= table.version(); ++version) {
      if (version - at.version == kCommitsCounted) {
        files += table.version() + 1 - version;
        break;
      }
      if (!counted.contains(version)) {
        counted[version] =
            files_wanted(parse_commit(*storage, version, storage->read(commit_path(version)).value_or("")));
      }
      files += counted[version];
    }
    return files - std::min(files, at.files_taken);
  }

  const std::vector<DataFile>& snapshot_at(int64_t version) {
    if (snapshot_version != version) {
      std::optional<std::vector<DataFile>> files = files_at(*storage, version);
      if (!files) fail_expired(version);
      snapshot = std::move(*files);
      snapshot_version = version;
    }
    return snapshot;
  }

  FeedPosition first_position() {
    const int64_t version = table.version();
    const SourceCommit* last = commit_at(version);
    return {.table_id = table.id(),
            .version = version + 1,
            .snapshot = order_of_rows(*storage, version, snapshot_at(version)),
            .commit_checksum = last != nullptr ? last->checksum : 0};
  }

  void check_continues(const FeedPosition& position) {
    if (!table.exists() || table.id() != position.table_id) {
      fail("the table {} was removed or replaced since the stream last read it; put it back, or {}", name(),
           kStartAgain);
    }
    const int64_t last = position.last_version();
    const SourceCommit* read = position.commit_checksum != 0 ? commit_at(last) : nullptr;
    if (last > table.version() || (read != nullptr && read->checksum != position.commit_checksum)) {
      fail(
          "the table {} no longer has the version {} that the stream has read, as when it is replaced by an older "
          "copy; put it back, or {}",
          name(), last, kStartAgain);
    }
  }

  [[noreturn]] void fail_expired(int64_t version) const {
    fail(
        "the log of {} no longer holds version {}, which the stream has yet to read; put the log back from a backup, "
        "or {}, and keep delta.logRetentionDuration longer than the stream may pause",
        name(), version, kStartAgain);
  }

  bool refuses(const SourceCommit& next) const {
    return next.changes_rows &&
           (changes == SourceChanges::fail || (changes == SourceChanges::ignore_deletes && !next.added.empty()));
  }

  [[noreturn]] void fail_changed(const SourceCommit& next) const {
    fail(
        "version {} of {}{} changes or removes rows, and a stream reads only new ones; give --on-table-change skip to "
        "pass over such commits, or append to take every row of the files that they add",
        next.version, name(), next.operation.empty() ? "" : formatted(" ({})", excerpt(next.operation, 40)));
  }

  std::unique_ptr<Storage> storage;
  DeltaTable table;
  SourceChanges changes;
  SourceCommit commit;
  int64_t snapshot_version = -1;
  std::vector<DataFile> snapshot;
  /// The files wanted of each commit ahead that has been counted.
  std::map<int64_t, uint64_t> counted;
};

TableFeed::TableFeed(const std::string& location, SourceChanges changes)
    : state_(std::make_unique<State>(location, changes)) {}

TableFeed::~TableFeed() = default;

const DeltaTable& TableFeed::table() const { return state_->table; }

void TableFeed::refresh() { state_->table.refresh(); }

bool TableFeed::has_more(std::string_view position) const {
  if (position.empty()) return true;
  const FeedPosition at = read_position(position);
  return !at.snapshot.empty() || at.table_id != table().id() || at.version != table().version() + 1;
}

FeedBatch TableFeed::plan(std::string_view position, const FeedLimits& limits) {
  State& state = *state_;
  check_readable(table().snapshot(), state.storage->location());
  FeedPosition at = position.empty() ? state.first_position() : read_position(position);
  state.check_continues(at);

  FeedBatch batch;
  uint64_t bytes = 0;
  const auto has_room = [&] {
    return batch.files.empty() || (batch.files.size() < limits.files && bytes < limits.bytes);
  };
  const auto take = [&](const DataFile& file) { bytes += batch.files.emplace_back(file).bytes; };

  for (FileRun& run : at.snapshot) {
    const std::vector<DataFile>& files = state.snapshot_at(at.version - 1);
    if (run.first + run.count > files.size()) state.fail_expired(at.version - 1);
    for (; run.count > 0 && has_room(); --run.count) take(files[run.first++]);
  }
  std::erase_if(at.snapshot, [](const FileRun& run) { return run.count == 0; });

  while (at.snapshot.empty() && at.version <= table().version() && has_room()) {
    const SourceCommit* commit = state.commit_at(at.version);
    if (commit == nullptr || state.refuses(*commit)) {
      // What came before it is taken first.
      if (!batch.files.empty()) break;
      if (commit == nullptr) state.fail_expired(at.version);
      state.fail_changed(*commit);
    }
    if (commit->changes_rows && at.files_taken == 0) ++batch.passed_commits;
    const uint64_t wanted = state.files_wanted(*commit);
    for (; at.files_taken < wanted && has_room(); ++at.files_taken) take(commit->added[at.files_taken]);
    at.commit_checksum = commit->checksum;
    if (at.files_taken < wanted) break;
    at.files_taken = 0;
    ++at.version;
  }

  batch.position = write_position(at);
  if (has_more(batch.position)) batch.files_left = std::max<uint64_t>(state.count_files_after(at), 1);
  const bool is_whole = at.snapshot.empty() && at.files_taken == 0;
  batch.shown = formatted("{}version {}", is_whole ? "" : "part of ", at.last_version());
  return batch;
}

void TableFeed::read(const DataFile& file, const Type& wanted,
                     const std::function<void(Column& chunk, uint64_t first_row)>& take) const {
  // Its partition values would be read as nulls, or its columns as partitions.
  const auto is_partition = [&](const auto& value) {
    return maps_columns(table().snapshot()) ||
           std::ranges::any_of(table().partition_columns(),
                               [&](const std::string& name) { return equals_ignoring_case(name, value.first); });
  };
  if (file.partition.size() != table().partition_columns().size() ||
      !std::ranges::all_of(file.partition, is_partition)) {
    fail("the table {} has other partition columns than when {} was added, which the stream has yet to read; {}",
         state_->name(), printable(file.path), kStartAgain);
  }
  uint64_t rows = 0;
  try {
    scan_file(table(), file, wanted, [&](Column& chunk) {
      take(chunk, std::exchange(rows, rows + chunk.length));
      return true;
    });
  } catch (const Error& error) {
    if (error.system_code() != ENOENT || state_->storage->stat(file.path)) throw;
    fail(
        "the data file {} of {} is gone, as after a vacuum, and the stream has yet to read it; put it back from a "
        "backup, or {}, and keep delta.deletedFileRetentionDuration longer than the stream may pause",
        printable(file.path), state_->name(), kStartAgain);
  }
}

}  // namespace freshet
