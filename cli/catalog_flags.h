#pragma once

#include "cli/commands.h"
#include "engine/flows/catalog/lookup.h"

namespace freshet {

/// Lets a command that runs no flow take a name in Unity Catalog for its TABLE, of which it then sees the location.
Command with_table_names(Command command, TableUse use);

}  // namespace freshet
