#pragma once

#include <optional>
#include <string>

#include "cli/commands.h"

namespace freshet {

/// Finds which of `program`'s commands the user named, and its arguments. Returns nothing once it has printed the help
/// or the version that was asked for. Throws a usage error.
std::optional<Invocation> parse_command_line(const Command& program, const std::string& version, int argc,
                                             const char* const* argv);

}  // namespace freshet
