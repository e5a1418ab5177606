#pragma once

#include <memory>

#include "engine/ingest/run.h"
#include "engine/streaming/settings.h"

namespace freshet {

/// Whether it is more than a plain load.
bool is_stream(const StreamRequest& request);

/// Opens the flows of an aggregate, a join, or a load that de-duplicates or looks up, to follow its sources if the
/// request says so. Throws if the table holds another stream. `progress` outlives the result.
std::unique_ptr<Run> open_stream(const StreamRequest& request, Progress& progress);

/// Throws what `open_stream` would. Changes nothing.
void check_stream(const StreamRequest& request, Progress& progress);

/// `dry_run`, for a load that is a stream.
Preview preview_stream(const StreamRequest& request, PreviewRows rows, Progress& progress);

}  // namespace freshet
