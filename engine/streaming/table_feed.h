#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "engine/delta/delta_table.h"

namespace freshet {

/// What to do with a commit of the source that changes or removes rows.
enum class SourceChanges {
  fail,
  /// Pass over commits that only remove files; fail at the others. Spark's ignoreDeletes.
  ignore_deletes,
  /// Pass over all such commits, with any rows that they add. Spark's skipChangeCommits.
  skip,
  /// Take the files that they add, so rewritten rows come again. Spark's ignoreChanges.
  take_added,
};

/// A batch ends with the file that reaches either.
struct FeedLimits {
  uint64_t files = std::numeric_limits<uint64_t>::max();
  uint64_t bytes = std::numeric_limits<uint64_t>::max();
};

struct FeedBatch {
  /// In the order of their rows, without statistics.
  std::vector<DataFile> files;
  /// The position after them, for the bookmark. It may have moved though there are no files.
  std::string position;
  /// The same for the user: "version 12".
  std::string shown;
  /// The files after them. It is at least 1 if a limit, or a commit that the next `plan` will refuse, ended the batch
  /// before the table's end. A commit that lies too far ahead to have been counted yet stands for one file.
  uint64_t files_left = 0;
  /// Commits that changed or removed rows, and were let pass.
  uint64_t passed_commits = 0;
};

/// A Delta table as a stream's source: first its rows at the version that was the newest, then those of each commit.
/// A position is opaque, and empty at the start. One thread uses it at a time, but for `read`.
class TableFeed {
 public:
  /// Throws if `location` holds no table.
  TableFeed(const std::string& location, SourceChanges changes);
  ~TableFeed();

  /// As of the last `refresh`. Its schema is the one to read with: older files have nulls in newer columns.
  const DeltaTable& table() const;
  /// Catches up with the table's writers. Costs a `stat` or two if there is nothing new.
  void refresh();
  /// Whether the table, as of the last `refresh`, goes on past `position`. Reads nothing.
  bool has_more(std::string_view position) const;
  /// The next files after `position`, up to the version of the last `refresh`. Throws, naming the version, at a commit
  /// that changes rows, and if the log has expired or the table was replaced.
  FeedBatch plan(std::string_view position, const FeedLimits& limits);

  /// Gives `take` a planned file's rows in order, as sealed chunks of type `wanted`, which is some or all of the
  /// table's columns, each with the number in the file, from 0, of its first row. Any number of threads may read at
  /// once.
  void read(const DataFile& file, const Type& wanted,
            const std::function<void(Column& chunk, uint64_t first_row)>& take) const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace freshet
