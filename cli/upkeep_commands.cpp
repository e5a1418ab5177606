// The commands that keep a table quick and small: optimize and vacuum.

#include "cli/option_flags.h"
#include "cli/parameters.h"
#include "engine/base/parallel.h"
#include "engine/base/text.h"
#include "engine/flows/named_table.h"
#include "engine/flows/printing.h"
#include "engine/flows/upkeep.h"

namespace freshet {
namespace {

Exit status_of(const UpkeepSummary& summary, const Front& front) {
  if (summary.finished) return Exit::done;
  fail("{}; run it again to do the rest", front.progress.stop ? "stopped by a signal" : "gave way to other writers");
}

Exit run_optimize(const Arguments& arguments, Front& front) {
  const LoadSettings settings = settings_of(arguments);
  const Resources& resources = settings.resources;
  CompactionSettings compaction{.everything = true,
                                .threads = resources.threads == 0 ? available_threads() : resources.threads,
                                .memory_bytes = resources.memory_bytes};
  compaction.target_bytes = arguments.number("--target-size", compaction.target_bytes, ValueKind::bytes);
  NamedTable named(settings.table);
  const UpkeepSummary summary =
      keep_up(named.table, {.optimize = compaction, .state = settings.state}, front.progress.stop);

  const CompactionSummary& merged = summary.compaction;
  if (arguments.has("--json")) {
    front.print(JsonLine()
                    .number("files_removed", merged.files_removed)
                    .number("files_added", merged.files_added)
                    .number("bytes_removed", merged.bytes_removed)
                    .number("bytes_added", merged.bytes_added)
                    .number("checkpoints", summary.checkpoints)
                    .number("ledger_snapshots", summary.ledger_snapshots)
                    .line());
  }
  front.say(merged.files_removed == 0
                ? "No data files to merge"
                : formatted("Merged {} ({}) into {} ({})", counted(merged.files_removed, "data file"),
                            format_bytes(merged.bytes_removed), format_count(merged.files_added),
                            format_bytes(merged.bytes_added)));
  return status_of(summary, front);
}

Exit run_vacuum(const Arguments& arguments, Front& front) {
  VacuumSettings vacuum{.file_retention = arguments.duration("--retain"),
                        .log_retention = arguments.duration("--retain-log"),
                        .dry_run = arguments.has("--dry-run")};
  if (vacuum.dry_run && !arguments.has("--json")) {
    vacuum.report = [&](std::string_view path) { front.print(printable(path) + '\n'); };
  }
  NamedTable named(settings_of(arguments).table);
  const UpkeepSummary summary = keep_up(named.table, {.vacuum = vacuum}, front.progress.stop);
  if (arguments.has("--json")) {
    front.print(JsonLine()
                    .number("files_removed", summary.files_removed)
                    .number("bytes_removed", summary.bytes_removed)
                    .line());
  }
  front.say(formatted("{} {} ({})", vacuum.dry_run ? "Would remove" : "Removed", counted(summary.files_removed, "file"),
                      format_bytes(summary.bytes_removed)));
  return status_of(summary, front);
}

}  // namespace

Command optimize_command() {
  return {.name = "optimize",
          .summary = "Merge small data files, write a checkpoint and fold the ledger. No row changes.",
          .examples = {"freshet optimize table/", "freshet optimize table/ --target-size 512MB"},
          .parameters = with_flags(
              {kTableParameter,
               {.name = "--target-size", .value = "SIZE", .help = "The size to merge files up to. Default: 128MiB."},
               kJsonParameter},
              {"state", "threads", "memory"}),
          .run = run_optimize};
}

Command vacuum_command() {
  return {.name = "vacuum",
          .summary = "Remove the data files, log entries and manifests that no retained version needs.",
          .examples = {"freshet vacuum table/ --dry-run", "freshet vacuum table/ --retain '2 days'"},
          .parameters = {kTableParameter,
                         {.name = "--retain",
                          .value = "DURATION",
                          .help = "Keep data files this long after their removal from the table. Readers of older "
                                  "versions will fail. Default: the table's setting, or 7 days."},
                         {.name = "--retain-log",
                          .value = "DURATION",
                          .help = "Keep versions in the log this long. Default: the table's setting, or 30 days."},
                         {.name = "--dry-run", .help = "Name the data and log files that would go; remove nothing."},
                         kJsonParameter},
          .run = run_vacuum};
}

}  // namespace freshet
