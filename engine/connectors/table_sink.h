#pragma once

#include <functional>
#include <memory>

#include "engine/connectors/connector.h"
#include "engine/ingest/bookmark_flow.h"
#include "engine/ingest/run_observer.h"

namespace freshet {

/// The sink that commits to the flow's table, and tells `committed` of each commit. The arguments outlive it. Throws,
/// saying what to do, if the table holds rows that this source did not bring, or was restored, unless the job is a full
/// refresh. Without `committed` it is a trial, which throws what a commit would and stores nothing.
std::unique_ptr<ChangeSink> open_table_sink(BookmarkFlow& flow, const LoadSettings& settings, const ConnectorJob& job,
                                            std::function<void(const BatchReport&)> committed);

}  // namespace freshet
