#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/connectors/connector.h"
#include "engine/ledger/batch_note.h"

namespace freshet {

/// In a table that is only appended to, what a change from a log was.
inline constexpr std::string_view kChangeColumn = "__CHANGE";
inline constexpr std::string_view kDeleteMark = "delete";
inline constexpr std::string_view kTruncateMark = "truncate";

/// A table's columns, and the part that each plays in a sync. Numbers are indexes into the fields of `type`.
struct SyncSchema {
  /// That of a table as it is stored, in which no column has a part yet.
  static SyncSchema of(Type stored);

  Type type = Type::structure({});
  /// For each field, a number that stays with it whatever its name and place become. Those below `stored_columns` are
  /// the indexes in the stored table.
  std::vector<uint32_t> ids;
  size_t stored_columns = 0;

  /// Never `automatic`, once there is a shape.
  Keeping keeping = Keeping::automatic;
  /// Where each of the shape's columns goes, and its type under the table's names.
  std::vector<size_t> places;
  std::vector<Type> source_types;
  /// The key under the source's names, and whether two rows with one key are taken to be the same row.
  std::vector<std::string> source_key;
  bool is_key_unique = false;

  std::vector<size_t> key;
  /// The source's own, where `key` is not unique.
  std::vector<size_t> primary_key;
  /// As in SourceShape.
  bool repeats_keys = false;
  /// Whether rows that are marked as deleted may share a key with the live one, and only their values tell them apart.
  bool needs_old_rows = false;
  std::optional<size_t> sequence;
  std::vector<size_t> partition;
  /// The columns that the source fills, with the rescue column; those that it has dropped; and those of `active` whose
  /// changes start a version.
  std::vector<size_t> active;
  std::vector<size_t> inactive;
  std::vector<size_t> tracked;
  std::optional<size_t> rescued;
  /// Those of `active` in which the table's rows may lack values that the source has.
  std::vector<size_t> gained;
  /// For Keeping::history.
  size_t start = 0;
  size_t end = 0;
  size_t current = 0;
  /// For Keeping::append, from the first change that is no insert on.
  struct Marks {
    size_t change;
    size_t time;
  };
  std::optional<Marks> marks;

  Kind kind_of(size_t column) const { return type.fields[column].type.kind; }
  const std::string& name_of(size_t column) const { return type.fields[column].name; }
  bool is_stored(size_t column) const { return ids[column] < stored_columns; }
  /// The table properties that say how its rows are kept.
  std::map<std::string, std::string> properties() const;
};

/// What a schema depends on beside the source's shape.
struct SchemaTerms {
  const ConnectorJob& job;
  /// The table's properties; none in a full refresh.
  std::map<std::string, std::string> properties;
  /// In a full refresh, the old schema, whose comments and NOT NULLs are kept.
  Type replaced = Type::structure({});
  std::vector<std::string> partition_columns;
  bool adds_rescue_column = true;
  bool adds_marks = false;
  /// As in Scan.
  std::vector<std::string> new_columns;
};

/// `before` with what it takes to hold rows of `shape`. Throws a usage error for a name in the settings that is no
/// column, and exit status 3 if the table cannot follow.
SyncSchema evolved(const SyncSchema& before, const SourceShape& shape, const SchemaTerms& terms);

/// Throws exit status 3 for a column that the table has, and that the source has dropped although the sync needs it.
[[noreturn]] void fail_dropped_column(std::string_view name, std::string_view role, const ConnectorJob& job);

/// How the source's columns in `after` differ from the stored table's.
std::vector<SchemaChange> changes_from(const Type& stored, const SyncSchema& after);

/// ChangeSink::known_columns, of a table with this schema and these properties.
Type source_columns(const Type& stored, const std::map<std::string, std::string>& properties);

}  // namespace freshet
