// A checkpoint's row, printed as JSON, is a line of a commit, so one parser serves both.
//
// A table that is fed by small commits has far more tombstones than live files. They are never parsed: a new checkpoint
// copies the old one's columns, less the rows that later commits replaced, and adds those commits' actions. The table's
// own actions go first, in a row group to themselves, so that opening the table reads no further.

#include "engine/delta/checkpoint.h"

#include <algorithm>
#include <ranges>
#include <unordered_map>

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/base/units.h"
#include "engine/columns/json_text.h"
#include "engine/parquet/parquet_reader.h"
#include "engine/schema/type_text.h"

namespace freshet {
namespace {

constexpr size_t kCheckpointGroupBytes = 8 * kMiB;
constexpr size_t kChunkRows = 1024;

constexpr std::string_view kTableColumns = R"(
  protocol STRUCT<minReaderVersion: INT, minWriterVersion: INT, readerFeatures: ARRAY<STRING>,
    writerFeatures: ARRAY<STRING>>,
  metaData STRUCT<id: STRING, name: STRING, description: STRING,
    format: STRUCT<provider: STRING, options: MAP<STRING, STRING>>, schemaString: STRING,
    partitionColumns: ARRAY<STRING>, configuration: MAP<STRING, STRING>, createdTime: BIGINT>,
  txn STRUCT<appId: STRING, version: BIGINT, lastUpdated: BIGINT>,
  domainMetadata STRUCT<domain: STRING, configuration: STRING, removed: BOOLEAN>)";

// What `add` and `remove` share. The constants below are positions in it.
constexpr std::string_view kFileFields = R"(
  path: STRING,
  deletionVector: STRUCT<storageType: STRING, pathOrInlineDv: STRING, offset: INT, sizeInBytes: INT, cardinality: BIGINT>,
  partitionValues: MAP<STRING, STRING>, size: BIGINT, dataChange: BOOLEAN, baseRowId: BIGINT,
  defaultRowCommitVersion: BIGINT)";
constexpr size_t kPath = 0;
constexpr size_t kDeletionVector = 1;
constexpr size_t kDeletionTimestamp = 7;

std::string file_columns(Tombstones tombstones) {
  std::string columns = formatted(
      "add STRUCT<{}, modificationTime: BIGINT, stats: STRING, tags: MAP<STRING, STRING>, clusteringProvider: STRING>",
      kFileFields);
  if (tombstones == Tombstones::skip) return columns;
  return formatted("{}, remove STRUCT<{}, deletionTimestamp: BIGINT, extendedFileMetadata: BOOLEAN>", columns,
                   kFileFields);
}
constexpr size_t kAdd = 0;
constexpr size_t kRemove = 1;

/// Gives `take` each chunk of one Parquet file of the log, until it returns false.
void read_chunks(const Storage& storage, const std::string& path, const Type& type,
                 const std::function<bool(const Column&)>& take) {
  try {
    const std::unique_ptr<ParquetReader> reader = open_parquet(storage.open(path));
    if (std::ranges::none_of(type.fields, [&](const Field& field) { return reader->schema().find(field.name); }))
      return;
    reader->select(type);
    Column chunk(type);
    while (reader->next(chunk) && take(chunk)) {
    }
  } catch (const Error& error) {
    throw Error(
        Exit::failed,
        formatted("cannot read the checkpoint {}/{}: {}", printable(storage.location()), printable(path), error.what()),
        error.system_code());
  }
}

void parse_row(const Storage& storage, const std::string& path, const Type& type, const Column& chunk, size_t row,
               Actions& actions) {
  if (std::ranges::none_of(chunk.children, [&](const Column& action) { return action.is_valid(row); })) return;
  std::string line;
  append_json(line, type, chunk, row, JsonStyle::compact);
  parse_actions(line, storage, path, FileActions::keep, actions);
}

void parse_part(const Storage& storage, const std::string& path, const Type& type, std::optional<int64_t> rows,
                Actions& actions) {
  int64_t left = rows.value_or(INT64_MAX);
  read_chunks(storage, path, type, [&](const Column& chunk) {
    for (size_t row = 0; row < chunk.length; ++row) parse_row(storage, path, type, chunk, row, actions);
    return (left -= static_cast<int64_t>(chunk.length)) > 0;
  });
}

void parse_json_part(const Storage& storage, const std::string& path, FileActions files, Actions& actions) {
  const auto lines = storage.read(path);
  if (!lines) fail_system("read", storage.location() + '/' + path, ENOENT);
  parse_actions(*lines, storage, path, files, actions);
}

/// The file actions of one version: Parquet files, and the actions since, which replace rows of those.
class FileLog {
 public:
  FileLog(const Storage& storage, const TableSnapshot& snapshot) : storage_(storage) {
    const Checkpoint base = find_base(snapshot);
    for (const std::string& path : base.parts) add_part(path);
    for (int64_t version = base.version + 1; version <= snapshot.version; ++version) {
      auto actions = read_commit(storage, version, FileActions::keep);
      if (!actions) {
        fail("{}/{} was removed while the table was being read; try again", printable(storage.location()),
             commit_path(version));
      }
      add_recent(actions->files);
    }
  }

  /// Gives `take` each chunk, whose first columns are the file actions, with the rows of it that still count.
  void read_parts(const Type& type, Tombstones tombstones,
                  const std::function<void(const std::string& path, const Column&, std::vector<uint32_t>&)>& take) {
    std::vector<uint32_t> rows;
    for (const std::string& path : parts_) {
      read_chunks(storage_, path, type, [&](const Column& chunk) {
        rows.clear();
        for (uint32_t row = 0; row < chunk.length; ++row) {
          if (counts(chunk.children[kAdd], row) ||
              (tombstones == Tombstones::keep && counts(chunk.children[kRemove], row))) {
            rows.push_back(row);
          }
        }
        take(path, chunk, rows);
        return true;
      });
    }
  }

  void read_recent(const std::function<void(FileAction&)>& take) {
    for (size_t index = 0; index < recent_.size(); ++index) {
      if (newest_.at(recent_[index].key) == index) take(recent_[index]);
    }
  }

 private:
  /// Opening the table passes over a damaged checkpoint, unless the hint spared it a look.
  bool is_damaged(const Checkpoint& checkpoint) const {
    try {
      if (!checkpoint.leading_lines.empty()) open_parquet(storage_.open(checkpoint.parts.front()));
      return false;
    } catch (const Error&) {
      return true;
    }
  }

  Checkpoint find_base(const TableSnapshot& snapshot) const {
    const Checkpoint& known = snapshot.checkpoint;
    if (snapshot.version < 0) return known;
    const bool exists = storage_.stat(known.version < 0 ? commit_path(0) : known.parts.front()).has_value();
    if (exists && !is_damaged(known)) return known;
    Checkpoint base;
    for (const Checkpoint& listed : list_log(storage_).checkpoints) {
      if (listed.version <= snapshot.version && listed.parts != known.parts) base = listed;
    }
    // With no way round it, reading the damaged one names the cause.
    return exists && !storage_.stat(commit_path(base.version + 1)) ? known : base;
  }

  void add_part(const std::string& path) {
    Actions actions;
    if (path.ends_with(".json")) {
      parse_json_part(storage_, path, FileActions::keep, actions);
    } else {
      parts_.push_back(path);
      parse_part(storage_, path, parse_schema("sidecar STRUCT<path: STRING>"), std::nullopt, actions);
    }
    add_recent(actions.files);
    for (const std::string& sidecar : actions.sidecars) {
      parts_.push_back(formatted("{}/_sidecars/{}", kLogFolder, sidecar.substr(sidecar.rfind('/') + 1)));
    }
  }

  void add_recent(std::vector<FileAction>& actions) {
    // Within a commit the order means nothing, and a file that is both removed and added is live.
    std::ranges::stable_partition(actions, &FileAction::removes);
    for (FileAction& action : actions) {
      newest_[action.key] = recent_.size();
      recent_.push_back(std::move(action));
    }
  }

  bool counts(const Column& action, size_t row) const {
    if (!action.is_valid(row)) return false;
    const auto& vector = action.children[kDeletionVector].children;
    return !newest_.contains(file_key(action.children[kPath].text(row), vector[0].text(row), vector[1].text(row),
                                      vector[2].scalar(row).integer));
  }

  const Storage& storage_;
  std::vector<std::string> parts_;
  std::vector<FileAction> recent_;
  std::unordered_map<std::string, size_t> newest_;
};

/// A checkpoint appears all at once, so it is encoded in memory.
class TextOutput : public Output {
 public:
  explicit TextOutput(std::string& bytes) : bytes_(bytes) {}
  void write(std::string_view bytes) override { bytes_ += bytes; }
  void finish() override {}

 private:
  std::string& bytes_;
};

std::vector<std::string> table_lines(const TableSnapshot& snapshot) {
  std::vector<std::string> lines = {protocol_line(snapshot.protocol), metadata_line(snapshot.metadata)};
  for (const auto& [app_id, transaction] : snapshot.transactions)
    lines.push_back(transaction_line(app_id, transaction));
  for (const auto& [domain, configuration] : snapshot.domains) lines.push_back(domain_line(domain, configuration));
  return lines;
}

}  // namespace

Actions read_table_actions(const Storage& storage, const Checkpoint& checkpoint) {
  Actions actions;
  if (!checkpoint.leading_lines.empty()) {
    parse_actions(checkpoint.leading_lines, storage, checkpoint.parts.front(), FileActions::skip, actions);
    return actions;
  }
  for (const std::string& path : checkpoint.parts) {
    if (path.ends_with(".json")) {
      parse_json_part(storage, path, FileActions::skip, actions);
    } else {
      parse_part(storage, path, parse_schema(kTableColumns), checkpoint.leading_rows, actions);
    }
  }
  return actions;
}

void replay_files(const Storage& storage, const TableSnapshot& snapshot, Tombstones tombstones,
                  const std::function<void(FileAction&)>& take) {
  const Type type = parse_schema(file_columns(tombstones));
  FileLog log(storage, snapshot);
  log.read_parts(type, tombstones, [&](const std::string& path, const Column& chunk, std::vector<uint32_t>& rows) {
    Actions actions;
    for (const uint32_t row : rows) parse_row(storage, path, type, chunk, row, actions);
    for (FileAction& action : actions.files) take(action);
  });
  log.read_recent([&](FileAction& action) {
    if (!action.removes || tombstones == Tombstones::keep) take(action);
  });
}

void check_checkpoint(const Storage& storage, const Checkpoint& checkpoint) {
  if (!read_table_actions(storage, {.version = checkpoint.version, .parts = checkpoint.parts}).metadata) {
    fail("{}/{} holds no metadata; remove this checkpoint", printable(storage.location()), checkpoint.parts.front());
  }
  FileLog(storage, {.version = checkpoint.version, .checkpoint = checkpoint})
      .read_parts(parse_schema(file_columns(Tombstones::keep)), Tombstones::keep, [](auto&&...) {});
}

Checkpoint write_checkpoint(Storage& storage, const TableSnapshot& snapshot) {
  const Type type = parse_schema(formatted("{}, {}", file_columns(Tombstones::keep), kTableColumns));
  const int64_t expired_ms = now_ms() - snapshot.file_retention_ms();
  std::string bytes;
  ParquetWriter writer(std::make_unique<TextOutput>(bytes), type);
  Column rows(type);
  const auto flush = [&] {
    rows.seal();
    if (rows.length > 0) writer.append(rows);
    rows.truncate(0);
    if (writer.buffered_bytes() >= kCheckpointGroupBytes) writer.end_row_group();
  };

  std::string leading_lines;
  for (const std::string& line : table_lines(snapshot)) {
    append_json_row(line, type, rows);
    leading_lines += line;
  }
  const auto leading_rows = static_cast<int64_t>(rows.length);
  flush();
  writer.end_row_group();

  FileLog log(storage, snapshot);
  log.read_parts(type, Tombstones::keep, [&](const std::string&, const Column& chunk, std::vector<uint32_t>& kept) {
    const Column& removal = chunk.children[kRemove];
    std::erase_if(kept, [&](uint32_t row) {
      return removal.is_valid(row) && removal.children[kDeletionTimestamp].scalar(row).integer < expired_ms;
    });
    rows.append_rows(chunk, kept);
    flush();
  });
  log.read_recent([&](const FileAction& action) {
    if (!action.removes || action.removed_ms >= expired_ms) append_json_row(action.json, type, rows);
    if (rows.length >= kChunkRows) flush();
  });
  flush();

  const auto actions = static_cast<int64_t>(writer.close().rows);
  Checkpoint checkpoint{snapshot.version, {checkpoint_path(snapshot.version)}, actions};
  if (storage.put_if_absent(checkpoint.parts.front(), bytes)) {
    checkpoint.leading_rows = leading_rows;
    checkpoint.leading_lines = std::move(leading_lines);
  }
  const auto stored = storage.stat(checkpoint.parts.front());
  write_hint(storage, checkpoint, stored ? stored->size : bytes.size());
  return checkpoint;
}

}  // namespace freshet
