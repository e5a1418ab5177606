#pragma once

#include <span>

#include "cli/commands.h"
#include "datasets/embedded.h"

namespace freshet {

Command completion_command();

/// The files of cli/completion, each named for its shell.
std::span<const EmbeddedFile> completion_scripts();

}  // namespace freshet
