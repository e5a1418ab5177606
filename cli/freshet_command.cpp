#include "cli/catalog_flags.h"
#include "cli/cloud_commands.h"
#include "cli/commands.h"
#include "cli/completion.h"

namespace freshet {

Command freshet_command() {
  Command all{.name = "freshet",
              .summary = "Freshet finds new files and lands them in a Delta Lake table, exactly once.",
              .examples = {"freshet load landing/ table/", "freshet show table/", "freshet load --help"}};
  for (const auto command : {load_command, watch_command, sql_command, sync_command, aggregate_command, join_command,
                             run_command, list_command}) {
    all.subcommands.push_back(with_cloud_flags(command()));
  }
  using enum TableUse;
  for (const auto& [command, use] : {std::pair(&status_command, read),
                                     {show_command, read},
                                     {files_command, read},
                                     {bad_command, read},
                                     {history_command, read},
                                     {reload_command, change},
                                     {adopt_command, make},
                                     {skip_command, change},
                                     {optimize_command, change},
                                     {vacuum_command, change}}) {
    all.subcommands.push_back(with_cloud_flags(with_table_names(command(), use)));
  }
  all.subcommands.push_back(with_cloud_flags(notifications_command()));
  for (const auto command : {options_command, completion_command, gen_command, bench_command, report_command,
                             plan_command, compare_command}) {
    all.subcommands.push_back(command());
  }
  return all;
}

}  // namespace freshet
