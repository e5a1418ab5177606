#include "engine/connectors/last_sync.h"

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/ledger/manifests.h"

namespace freshet {

std::optional<LastSync> last_sync(const DeltaTable& table) {
  std::optional<Manifest> last;
  for (Manifest& head : head_manifests(table)) {
    if (head.source.kind != SourceKind::connector) continue;
    if (!last || head.note.seen_version > last->note.seen_version) last = std::move(head);
  }
  return last ? std::optional(LastSync{last->source, last->bookmark}) : std::nullopt;
}

void refuse_superseded(const DeltaTable& table, const std::string& id, const ConnectorJob& job) {
  if (!table.exists() || table.app_versions().size() < 2) return;
  const std::optional<LastSync> last = last_sync(table);
  if (!last || last->source.id == id) return;
  fail(
      "{} has been filled anew from {} since this source's last commit. Name a new table, or replace those rows with: "
      "{}",
      printable(table.storage().location()), printable(last->source.root), job.refresh_command);
}

}  // namespace freshet
