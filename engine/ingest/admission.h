#pragma once

// Which listed files are read, whatever a ledger says of them.

#include <optional>
#include <string_view>

#include "engine/ingest/holds.h"
#include "engine/ingest/settings.h"
#include "engine/ingest/table_source.h"

namespace freshet {

/// Whether the settings or this name say how the file is to be read.
bool has_format(const ReadSettings& settings, std::string_view name);

/// Whether `modifiedAfter` and `modifiedBefore` let a file in.
bool is_in_time(const PlanSettings& plan, const FileVersion& version);

/// Why a file is not to be opened, if so. `has_marker` is whether its folder has what --wait-for asks for.
std::optional<Hold> hold_unopened(const LoadSettings& settings, std::string_view path, bool has_marker,
                                  InnerTables& tables);

}  // namespace freshet
