#pragma once

#include "engine/ingest/flow.h"

namespace freshet {

/// `list_source` for a flow with a cluster. The driver begins alone, and tasks take what is left of a large source.
/// Their batches are not `complete`, and know of no entry but their files and the flow's --wait-for.
bool list_scattered(const Flow& flow, const ListSettings& settings, const ListVisitor& visitor);

}  // namespace freshet
