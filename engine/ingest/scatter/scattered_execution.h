#pragma once

#include "engine/ingest/flow.h"
#include "engine/ingest/table_destination.h"

namespace freshet {

/// `execute` on the flow's cluster, with the same result.
Execution execute_scattered(const Flow& flow, const Job& job, TableDestination& destination);

}  // namespace freshet
