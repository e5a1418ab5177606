#pragma once

#include "cli/commands.h"
#include "engine/io/cloud/cloud_settings.h"

namespace freshet {

Command notifications_command();

/// An argument that only a library's caller can give, since a command line shows its secrets to every user.
inline constexpr std::string_view kStorageOptions = "storage_options";

/// What the flags of `with_cloud_flags` say.
CloudSettings cloud_settings_of(const Arguments& arguments, const Front& front);

/// The same command, which also takes the flags that say how object stores are reached.
Command with_cloud_flags(Command command);

}  // namespace freshet
