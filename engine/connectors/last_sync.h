#pragma once

// A synced table follows one source. A full refresh may hand it to another, and the flow of the first then remains.

#include <optional>

#include "engine/connectors/connector.h"
#include "engine/ledger/batch_note.h"

namespace freshet {

class DeltaTable;

struct LastSync {
  KnownSource source;
  Bookmark bookmark;
};

/// The database or application that committed to the table last, if any has.
std::optional<LastSync> last_sync(const DeltaTable& table);

/// Throws if another has taken the table over from the source `id`, whose changes would be mixed with its rows.
void refuse_superseded(const DeltaTable& table, const std::string& id, const ConnectorJob& job);

}  // namespace freshet
