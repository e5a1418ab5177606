#pragma once

// From a flow's settings to the part of the engine that runs it.

#include <memory>

#include "engine/ingest/run.h"

namespace freshet {

struct FlowSettings;
struct SyncRequest;

/// The settings with a location for each table that the flow reads, and with this one for its own.
FlowSettings with_locations(FlowSettings settings, std::string table, Progress& progress);
/// The same for a flow that will commit nothing.
FlowSettings with_locations(const FlowSettings& settings, Progress& progress);

/// These take settings with locations. The arguments outlive the result.
std::unique_ptr<Run> open_run(const FlowSettings& settings, Progress& progress);
SyncRequest sync_request(const FlowSettings& settings, Progress& progress);
/// That of the first source.
SourceKind source_kind(const FlowSettings& settings);

/// What a load would do.
Preview preview_load(const FlowSettings& given, PreviewRows rows, Progress& progress);

/// The source as the user named it, without secrets.
std::string shown_source(const FlowSettings& settings);

/// The folders and tables that a flow which is no sync reads.
std::vector<std::string> places_read(const FlowSettings& settings);
/// Whether one of them is a load's source, which is never a name in the catalog.
bool is_files_source(const FlowSettings& settings, const std::string& place);

/// Throws a usage error for options that are missing or do not go together. Reaches nothing.
void check_settings(const FlowSettings& settings);
/// Reaches the flow's source and its table, and throws what would stop a run. Changes nothing.
void check_flow(const FlowSettings& given, Progress& progress);

}  // namespace freshet
