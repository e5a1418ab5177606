#include "cli/cloud_commands.h"
#include "cli/commands.h"
#include "cli/completion.h"

namespace freshet {

Command freshet_command() {
  Command all{.name = "freshet",
              .summary = "Freshet finds new files and lands them in a Delta Lake table, exactly once.",
              .examples = {"freshet load landing/ table/", "freshet show table/", "freshet load --help"}};
  for (const auto command :
       {load_command, watch_command, sql_command, sync_command, aggregate_command, join_command, run_command,
        list_command, status_command, show_command, files_command, bad_command, history_command, reload_command,
        adopt_command, skip_command, optimize_command, vacuum_command, notifications_command}) {
    all.subcommands.push_back(with_cloud_flags(command()));
  }
  for (const auto command : {options_command, completion_command, gen_command, bench_command, report_command,
                             plan_command, compare_command}) {
    all.subcommands.push_back(command());
  }
  return all;
}

}  // namespace freshet
