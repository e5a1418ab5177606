#include "cli/flow_command.h"
#include "cli/option_flags.h"
#include "cli/parameters.h"
#include "cli/profile_flags.h"
#include "engine/connectors/sync.h"
#include "engine/flows/open_run.h"

namespace freshet {
namespace {

Exit run_sync(const Arguments& arguments, Front& front) {
  FlowSettings settings = flow_settings_of(FlowKind::sync, arguments, "URL");
  if (int{settings.follows} + int{arguments.has("--teardown")} + int{arguments.has("--check")} > 1) {
    fail(Exit::usage, "give one of --follow, --check and --teardown");
  }
  if (arguments.has("--check")) {
    check_flow(settings, front.progress);
    front.say("The source and the table are ready");
  } else if (arguments.has("--teardown")) {
    if (!arguments.has("--mode") && !(settings.sync.slot + settings.sync.publication).empty()) {
      settings.sync.mode = SyncMode::cdc;
    }
    tear_down_sync(sync_request(with_locations(settings, front.progress), front.progress));
  } else {
    return run_flow_command(settings, arguments, front);
  }
  return Exit::done;
}

}  // namespace

Command sync_command() {
  return {.name = "sync",
          .summary = "Bring a table up to date with a database's table or an application's records.",
          .examples = {"freshet sync postgresql://app@localhost/shop orders/ --from public.orders --mode cdc --follow",
                       "freshet sync mysql://app@localhost/shop orders/ --from orders --cursor updated_at --scd 2",
                       "freshet sync https://example.com accounts/ --api salesforce --from Account"},
          .parameters = with_options(
              with_profile_flags(
                  {{.name = "URL",
                    .help = "postgresql://USER@HOST/DATABASE, mysql://…, mariadb://…, odbc:ATTRIBUTES, or an "
                            "application's https://HOST."},
                   {.name = "TABLE", .help = "The Delta table's folder. The first sync makes it."},
                   kFollowParameter,
                   {.name = "--check",
                    .help = "Check the connection, the server's settings and the table; change nothing."},
                   {.name = "--teardown", .help = "Drop the replication slot and the publication. The table stays."},
                   kJsonParameter}),
              scopes_of(FlowKind::sync)),
          .run = run_sync};
}

}  // namespace freshet
