// The commands that change a table without loading anything new.

#include "cli/option_flags.h"
#include "cli/parameters.h"
#include "cli/progress_bar.h"
#include "engine/flows/reload_table.h"
#include "engine/flows/summary.h"
#include "engine/ingest/skip.h"

namespace freshet {
namespace {

Exit run_reload(const Arguments& arguments, Front& front) {
  const LoadSummary summary = [&] {
    const ProgressBar bar(front);
    return reload_table({.table = arguments.text("TABLE"),
                         .options = given_options(arguments, {"glob"}),
                         .globs = arguments.all("--glob"),
                         .dropped = arguments.all("--drop")},
                        front.progress);
  }();
  if (arguments.has("--json")) front.print(summary_json(summary).line());
  front.say(summary_line(summary, "Reloaded"));
  if (front.progress.stop) fail("stopped by a signal; run it again to reload the rest");
  return summary.files_held > 0 ? Exit::files_held : Exit::done;
}

Exit run_skip(const Arguments& arguments, Front& front) {
  const SkipSummary summary = skip(settings_of(arguments, {"glob"}), arguments.all("--glob"), front.progress);
  if (arguments.has("--json")) {
    front.print(JsonLine()
                    .number("files_skipped", summary.files_skipped)
                    .number("restores_accepted", summary.restores_accepted)
                    .line());
  }
  front.say(formatted("Skipped {}{}", counted(summary.files_skipped, "held file"),
                      summary.restores_accepted > 0 ? ", and accepted what a RESTORE took away" : ""));
  return Exit::done;
}

}  // namespace

Command reload_command() {
  return {.name = "reload",
          .summary = "Read loaded files again and replace their rows; retype or drop columns.",
          .examples = {"freshet reload table/ --glob 'orders-*.csv' -o dateFormat=dd/MM/yyyy",
                       "freshet reload table/ --hints 'price DOUBLE'", "freshet reload table/ --drop junk"},
          .parameters = with_flags(with_options({kTableParameter,
                                                 kGlobParameter,
                                                 {.name = "--hints",
                                                  .value = "HINTS",
                                                  .help = "New types for columns, as 'price DOUBLE, user.born DATE'."},
                                                 {.name = "--drop",
                                                  .value = "COLUMNS",
                                                  .help = "Columns to drop. Their values are rescued.",
                                                  .repeats = true},
                                                 kSourceIdParameter,
                                                 kJsonParameter},
                                                {OptionScope::reading, OptionScope::running}),
                                   {"settle", "max-bad", "max-rescued"}),
          .run = run_reload};
}

Command skip_command() {
  return {.name = "skip",
          .summary = "Dismiss files that are held back. Without --glob, also accept what a RESTORE took away.",
          .examples = {"freshet skip table/ --glob broken.json.gz", "freshet skip table/"},
          .parameters = with_flags({kTableParameter, kGlobParameter, kSourceIdParameter, kJsonParameter}, {"state"}),
          .run = run_skip};
}

}  // namespace freshet
