#pragma once

// The names in `_delta_log`, and the hint that saves listing them.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/delta/actions.h"
#include "engine/io/storage.h"

namespace freshet {

inline constexpr std::string_view kLogFolder = "_delta_log";

/// Where a checkpoint is. Version -1, with no parts, is the empty state before the first commit.
struct Checkpoint {
  int64_t version = -1;
  std::vector<std::string> parts;
  /// 0 if unknown.
  int64_t actions = 0;
  /// Known for our own checkpoints: only `add` and `remove` follow this many rows.
  std::optional<int64_t> leading_rows;
  /// Those rows as lines of a commit, if the hint has them: so that opening the table needs no Parquet reader.
  std::string leading_lines;
};

struct LogListing {
  /// Every file that belongs to a version, oldest first.
  struct Entry {
    int64_t version = 0;
    std::string path;
  };
  std::vector<Entry> entries;
  /// Those that have all their parts, oldest first.
  std::vector<Checkpoint> checkpoints;
  /// Of any commit or checkpoint.
  int64_t newest_version = -1;
  /// The paths of other files.
  std::vector<std::string> others;
};

/// The twenty digits, followed by a dot, that a file's name starts with.
std::optional<int64_t> version_in(std::string_view name);
std::string commit_path(int64_t version);
std::string checkpoint_path(int64_t version);

/// Nothing if the log lacks this version.
std::optional<Actions> read_commit(const Storage& storage, int64_t version, FileActions files);
LogListing list_log(const Storage& storage);

/// The checkpoint that `_last_checkpoint` names, if that can be read and the checkpoint is there.
std::optional<Checkpoint> read_hint(const Storage& storage);
/// Names a checkpoint of one part and `bytes` bytes in `_last_checkpoint`, unless that names a later one.
void write_hint(Storage& storage, const Checkpoint& checkpoint, uint64_t bytes);

}  // namespace freshet
