#pragma once

// What the commands that run one flow share.

#include "cli/commands.h"
#include "engine/flows/flow_settings.h"
#include "engine/ingest/load.h"

namespace freshet {

inline const Parameter kFollowParameter{.name = "--follow", .help = "Keep going until SIGINT or SIGTERM."};

/// The settings that the options give, with TABLE, --follow, and the positional argument that names the source.
FlowSettings flow_settings_of(FlowKind kind, const Arguments& arguments, std::string_view source = "SOURCE");

/// Runs the flow, with --json, --profile and --trace. Prints its summary or, if it follows, each batch.
Exit run_flow_command(const FlowSettings& settings, const Arguments& arguments, Front& front);

/// The status of a run that ended with this summary. Throws Stopped if it was cut short.
Exit exit_after(const LoadSummary& summary, const Front& front);

}  // namespace freshet
