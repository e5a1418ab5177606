#include "cli/flow_command.h"
#include "cli/option_flags.h"
#include "cli/parameters.h"
#include "cli/profile_flags.h"

namespace freshet {
namespace {

Exit run_watch(const Arguments& arguments, Front& front) {
  FlowSettings settings = flow_settings_of(FlowKind::load, arguments);
  settings.follows = true;
  return run_flow_command(settings, arguments, front);
}

}  // namespace

Command watch_command() {
  return {.name = "watch",
          .summary = "Keep loading files as they arrive, until SIGINT or SIGTERM.",
          .examples = {"freshet watch landing/ table/", "freshet watch landing/ table/ --trigger 10s --metrics 9464",
                       "freshet watch landing/ table/ --json --on-alert 'logger -t freshet'"},
          .parameters = with_options(
              with_profile_flags({kSourceParameter,
                                  {.name = "TABLE", .help = "The Delta table's folder. The first batch makes it."},
                                  {.name = "--json", .help = "Print one JSON object for each batch."}}),
              scopes_of(FlowKind::load)),
          .run = run_watch};
}

}  // namespace freshet
