#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "engine/base/units.h"
#include "engine/discovery/discovery_settings.h"
#include "engine/discovery/selection.h"
#include "engine/formats/csv/csv.h"
#include "engine/formats/json/json.h"
#include "engine/formats/record_settings.h"
#include "engine/formats/text/file_name.h"
#include "engine/ingest/statement_settings.h"
#include "engine/io/source_reader.h"
#include "engine/schema/settings.h"
#include "engine/values/value_reader.h"

namespace freshet {

/// What becomes of a loaded file that was rewritten.
enum class OnChange { hold, append, replace, ignore };

/// What becomes of a malformed record: it is kept as a bad record, only counted, or stops the load.
enum class ParseMode { permissive, drop_malformed, fail_fast };

/// A count, or a share of the batch's records.
struct Limit {
  double amount = 0;
  bool is_share = false;

  bool is_passed(uint64_t count, uint64_t records) const {
    return static_cast<double>(count) > (is_share ? amount * static_cast<double>(records) : amount);
  }
};

/// Which files make a batch.
struct PlanSettings {
  OnChange on_change = OnChange::hold;
  bool immutable = false;
  /// A folder's files wait until it, or a folder above it, has a file of this name.
  std::string wait_for;
  /// False records the files that are there on a source's first run as skipped.
  bool include_existing = true;
  std::optional<int64_t> modified_after_ns;
  std::optional<int64_t> modified_before_ns;
  /// Bounds the memory that a batch's records take, too.
  uint64_t max_files = 250'000;
  /// The same where a cluster reads them.
  uint64_t max_cluster_files = 1'000'000;
  /// Soft: a batch ends with the file that passes it.
  std::optional<uint64_t> max_bytes;
};

/// How files become rows.
struct ReadSettings {
  /// By each file's extension if unknown.
  FormatName format = FormatName::unknown;
  std::string encoding;
  JsonSettings json;
  CsvSettings csv;
  RecordSettings records;
  ValueSettings values;
  ParseMode mode = ParseMode::permissive;
  /// The `key=value` folders that become columns; all of them if unset.
  std::optional<std::vector<std::string>> folder_columns;
  /// The fields of the `_metadata` column; no such column if empty.
  std::vector<std::string> metadata_fields;
  /// Whether `_rescued_data` names the file.
  bool rescued_file_path = true;
  /// How old a file must be when we cannot tell whether it is still being written.
  Duration settle = std::chrono::seconds(2);
  /// How long a file that stays open for writing waits before it gives its finished records.
  Duration open_file_wait = std::chrono::minutes(1);
  uint64_t max_record_bytes = 256 * kMiB;
  /// The piece of a large file that one thread takes at a time.
  uint32_t chunk_bytes = 256 * kKiB;
};

enum class CleanMode { off, move, remove };

/// What becomes of a source file once it is loaded: Auto Loader's `cleanSource`.
struct CleanSettings {
  CleanMode mode = CleanMode::off;
  /// Counted from the file's commit.
  Duration retention = std::chrono::days(30);
  /// For `move`: a folder on the source's filesystem.
  std::string destination;
};

struct Resources {
  /// Every core if 0.
  unsigned threads = 0;
  uint64_t memory_bytes = 512'000'000;
  IoMode io = IoMode::automatic;
};

class Cluster;

/// How a load is shared among machines: see scatter/cluster.h.
struct ScatterSettings {
  /// Null to do it all here. Otherwise it outlives the load.
  Cluster* cluster = nullptr;
  /// The tasks that a batch is cut into; 0 to go by its size and the cluster's.
  unsigned tasks = 0;
  /// How many files the driver, or one task, lists before it hands the rest on.
  uint64_t listing_files = 200'000;
};

/// `automatic` is on for the tables that Freshet made.
enum class UpkeepMode { automatic, on, off };

/// What only `watch` heeds.
struct WatchSettings {
  DiscoverySettings discovery;
  /// The least time between the starts of two rounds that commit.
  Duration trigger{};
  /// No metrics are served if it is empty.
  std::string metrics_address;
};

/// How a table that is given as `catalog.schema.table` is found.
struct CatalogSettings {
  /// Unity Catalog's server; the one that the environment names if empty.
  std::string url;
  std::string token_variable;
  std::string token_file;
  /// Where the table goes if its name is new.
  std::string location;
};

/// Everything that `load` and `watch` can be told.
struct LoadSettings {
  std::string source;
  std::string table;
  std::string source_id;
  /// The index's folder; one under the user's cache folder if empty.
  std::string state;

  Selection selection;
  PlanSettings plan;
  ReadSettings read;
  SchemaSettings schema;
  Resources resources;
  ScatterSettings scatter;
  CleanSettings clean;
  WatchSettings watch;
  StatementSettings statement;
  CatalogSettings catalog;
  UpkeepMode upkeep = UpkeepMode::automatic;
  /// A shell command.
  std::string on_alert;

  std::vector<std::string> partition_by;
  /// Where a copy of each batch's bad records goes, laid out as Auto Loader does.
  std::string bad_records_path;
  std::optional<Limit> max_bad;
  std::optional<Limit> max_rescued;
  uint64_t min_files = 0;

  /// The options that say how this source is selected and read, as the option table spells them. They are stored with
  /// the source, so that `files` and `status` see the files as `load` did.
  std::vector<std::pair<std::string, std::string>> stored_options;
  /// Those of them that say how files become rows. Each file remembers them, for `reload`.
  std::vector<std::pair<std::string, std::string>> reading_options;
};

}  // namespace freshet
