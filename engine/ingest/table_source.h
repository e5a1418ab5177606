#pragma once

// A Delta table's Parquet files also hold rows that it has removed or moved, so they must not load as plain files.

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "engine/ingest/work.h"

namespace freshet {

bool is_delta_table(const std::string& location);
/// Whether Freshet has begun to write a table there, though it may have made no commit yet.
bool is_begun_table(const std::string& location);

/// Throws the usage error of a load whose source is this table.
[[noreturn]] void fail_source_is_table(std::string_view table);
/// Throws if the batch has Parquet files, and its source is a table or one of a table's partitions.
void check_source_is_no_table(const std::string& root, const Work& work);

/// Finds the tables that lie below a source. For one thread.
class InnerTables {
 public:
  explicit InnerTables(std::string root) : root_(std::move(root)) {}

  /// The folder, below the source, of the table that this file belongs to. Looks once at each folder that has Parquet
  /// files and is no partition.
  std::optional<std::string> table_of(std::string_view path);

 private:
  std::string root_;
  std::map<std::string, bool, std::less<>> is_table_;
};

}  // namespace freshet
