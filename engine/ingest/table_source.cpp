#include "engine/ingest/table_source.h"

#include <algorithm>

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/delta/log.h"
#include "engine/io/paths.h"
#include "engine/ledger/batch_note.h"

namespace freshet {
namespace {

/// A source may be a single file, or in a bucket that lets us see only some of it.
bool location_has(const std::string& location, bool (*test)(const Storage&)) {
  try {
    return test(*open_storage(location));
  } catch (const Error& error) {
    if (error.system_code() == ENOTDIR || error.system_code() == EACCES) return false;
    throw;
  }
}

bool is_data_file(std::string_view path) { return path.ends_with(".parquet"); }

std::string_view above_partitions(std::string_view folder) {
  while (name_part(folder).contains('=')) folder = parent_of(folder);
  return folder;
}

/// One request, for the many folders that are none.
bool has_log(const std::string& location) {
  return location_has(location, [](const Storage& storage) { return !storage.list(kLogFolder).empty(); });
}

}  // namespace

bool is_delta_table(const std::string& location) {
  return location_has(location, [](const Storage& storage) {
    return storage.stat(commit_path(0)) || read_hint(storage) || list_log(storage).newest_version >= 0;
  });
}

bool is_begun_table(const std::string& location) {
  return location_has(location, [](const Storage& storage) { return !storage.list(kLedgerFolder).empty(); });
}

void fail_source_is_table(std::string_view table) {
  fail(Exit::usage,
       "{} is a Delta table, whose files also hold rows that it has removed or moved, and a load reads files; "
       "`freshet aggregate` and `freshet join` read a table",
       printable(table));
}

void check_source_is_no_table(const std::string& root, const Work& work) {
  if (std::ranges::none_of(work.files, is_data_file, &WorkFile::path)) return;
  const std::string table(above_partitions(root));
  if (has_log(root) || is_begun_table(root)) fail_source_is_table(root);
  if (table != root && has_log(table)) fail_source_is_table(table);
}

std::optional<std::string> InnerTables::table_of(std::string_view path) {
  if (!is_data_file(path)) return std::nullopt;
  const std::string_view folder = above_partitions(parent_of(path));
  if (folder.empty()) return std::nullopt;
  auto known = is_table_.find(folder);
  if (known == is_table_.end()) known = is_table_.emplace(folder, has_log(join_path(root_, folder))).first;
  return known->second ? std::optional(known->first) : std::nullopt;
}

}  // namespace freshet
