#pragma once

// A call from a program, as the command that the command line would run.

#include <string>
#include <vector>

#include "cli/commands.h"

namespace freshet {

/// An option as a caller gives it: a flag without its dashes, with `_` or `-`, or any name that `-o` takes. Several
/// values stand for a repeated flag, or for a list where the option takes one. `storage_options` takes
/// NAME=VALUE for the variables that name credentials.
using Keyword = std::pair<std::string, std::vector<std::string>>;

/// `places` are the positional arguments. The result asks for JSON. Throws a usage error that names the nearest option.
Invocation invocation_of(const Command& command, const std::vector<std::string>& places,
                         const std::vector<Keyword>& keywords);

/// One of the command line's commands, which lasts for ever. Throws a usage error if there is none.
const Command& command_named(std::string_view name);

/// Whether it would change a caller's working folder, or measure the caller's memory and program as Freshet's.
bool needs_own_process(const Invocation& invocation);

/// The program's arguments for the same invocation.
std::vector<std::string> words_of(const Invocation& invocation);

}  // namespace freshet
