#include "engine/ledger/restore.h"

#include <algorithm>
#include <cstdio>
#include <map>

#include "engine/base/error.h"
#include "engine/ledger/manifests.h"

namespace freshet {
namespace {

/// The version that each RESTORE went back to, by its own.
using Restores = std::map<int64_t, int64_t>;

/// A noted RESTORE is an empty file, whose name says it all.
std::string notes_folder(std::string_view id) { return flow_folder(id) + "/restores"; }

Restores noted(const Storage& storage, std::string_view id, int64_t after) {
  Restores found;
  for (const StoredFile& file : storage.list(notes_folder(id))) {
    long long version = 0;
    long long restored = 0;
    // NOLINTNEXTLINE(bugprone-unchecked-string-to-number-conversion): the widths rule out overflow.
    if (std::sscanf(file.name.c_str(), "%18lld_to_%18lld", &version, &restored) == 2 && version > after) {
      found[version] = restored;
    }
  }
  return found;
}

Restores logged(const DeltaTable& table, int64_t after) {
  Restores found;
  if (after >= table.version()) return found;
  for (const CommitSummary& commit : table.commits_after(after)) {
    if (commit.operation == "RESTORE") found[commit.version] = commit.restored_version.value_or(-1);
  }
  return found;
}

void note(Storage& storage, std::string_view id, const Restores& restores) {
  for (const auto& [version, restored] : restores) {
    storage.put_if_absent(formatted("{}/{}_to_{}", notes_folder(id), version, restored), {});
  }
}

/// A batch was committed no later than the version that the next one saw. If the table went back only that far, the
/// batch and all before it are safe.
uint64_t first_unsafe_batch(const Manifests& manifests, int64_t head, int64_t restore_version, int64_t restored) {
  uint64_t first = 1;
  int64_t committed_by = restore_version - 1;
  manifests.walk_history(head, [&](const BatchNote& batch) {
    if (committed_by <= restored) first = batch.batch + 1;
    committed_by = batch.seen_version;
    return first == 1;
  });
  return first;
}

}  // namespace

std::optional<Restore> find_restore(const DeltaTable& table, const Ledger& ledger, int64_t after, Access access) {
  if (ledger.batches() == 0) return std::nullopt;
  const std::string& id = ledger.source().id;
  Restores restores = logged(table, after);
  if (access == Access::read_write) note(table.storage(), id, restores);
  restores.merge(noted(table.storage(), id, after));
  // A note past the table's end is from a log that was cut back or begun anew.
  restores.erase(restores.upper_bound(table.version()), restores.end());
  if (restores.empty()) return std::nullopt;

  Restore restore{.version = restores.rbegin()->first, .restored_version = restores.begin()->second};
  for (const auto& [version, restored] : restores) {
    restore.restored_version = std::min(restore.restored_version, restored);
  }
  restore.first_batch = first_unsafe_batch(Manifests(table.storage(), id), head_version(table, id),
                                           restores.begin()->first, restore.restored_version);
  return restore;
}

void note_restores(const DeltaTable& table) {
  for (const Manifest& head : head_manifests(table)) {
    note(table.storage(), head.source.id, logged(table, head.note.seen_version));
  }
}

}  // namespace freshet
