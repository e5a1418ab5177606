#include "cli/catalog_flags.h"

#include "cli/option_flags.h"
#include "engine/flows/catalog/kept_table.h"

namespace freshet {

Command with_table_names(Command command, TableUse use) {
  command.parameters =
      with_flags(std::move(command.parameters), {"catalog", "catalog-token-env", "catalog-token-file"});
  if (use == TableUse::make) command.parameters = with_flags(std::move(command.parameters), {"location"});
  command.run = [run = std::move(command.run), use](Arguments arguments, Front& front) {
    KeptTable table(place_of(arguments, "TABLE"), catalog_settings_from(given_options(arguments)), use, front.progress);
    arguments.set("TABLE", {table.location()});
    const Exit status = run(arguments, front);
    table.finish();
    return status;
  };
  return command;
}

}  // namespace freshet
