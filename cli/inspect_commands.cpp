// The commands that only look at a table: show, files, bad and history.

#include "cli/option_flags.h"
#include "cli/parameters.h"
#include "engine/flows/files.h"
#include "engine/flows/history.h"
#include "engine/flows/show.h"

namespace freshet {
namespace {

constexpr uint64_t kShownRows = 20;

HistoryQuery history_query(const Arguments& arguments) {
  return {.table = arguments.text("TABLE"),
          .source_id = arguments.text("--source-id"),
          .limit = arguments.number("--limit", 0),
          .as_json = arguments.has("--json")};
}

Exit run_show(const Arguments& arguments, Front& front) {
  const uint64_t limit = arguments.number("--limit", kShownRows);
  if (arguments.has("--schema")) {
    show_schema(arguments.text("TABLE"), arguments.has("--json"), front.print);
  } else if (show_rows(arguments.text("TABLE"), limit, arguments.has("--json"), front.row_style, front.print)) {
    front.say(formatted("The first {}; --limit 0 shows all", counted(limit, "row")));
  }
  return Exit::done;
}

Exit run_files(const Arguments& arguments, Front& front) {
  const FilesQuery query{.states = arguments.all("--only"),
                         .globs = arguments.all("--glob"),
                         .why = arguments.text("--why"),
                         .as_json = arguments.has("--json")};
  const std::string totals = print_files(settings_of(arguments, {"glob"}), query, front.print, front.progress);
  if (query.why.empty()) front.say(totals);
  return Exit::done;
}

Exit run_bad(const Arguments& arguments, Front& front) {
  if (print_bad_records(history_query(arguments), arguments.all("--glob"), front.print) == 0)
    front.say("No bad records");
  return Exit::done;
}

Exit run_history(const Arguments& arguments, Front& front) {
  print_history(history_query(arguments), front.print);
  return Exit::done;
}

}  // namespace

Command show_command() {
  return {.name = "show",
          .summary = "Print a table's rows or its schema.",
          .examples = {"freshet show table/", "freshet show table/ --json --limit 0", "freshet show table/ --schema"},
          .parameters = {kTableParameter,
                         {.name = "--limit", .value = "N", .help = "The most rows to print; 0 is all. Default: 20."},
                         {.name = "--schema", .help = "Print the columns and their types instead."},
                         kJsonParameter},
          .run = run_show,
          .read_only = true};
}

Command files_command() {
  return {.name = "files",
          .summary = "Say of each file whether it is loaded, waiting, held back or skipped, and why.",
          .examples = {"freshet files table/ --only held,waiting", "freshet files table/ --why 2024/orders.csv"},
          .parameters = with_flags({kTableParameter,
                                    {.name = "--only",
                                     .value = "STATES",
                                     .help = "Only files in these states: loaded, waiting, held, skipped, freed.",
                                     .repeats = true},
                                    kGlobParameter,
                                    {.name = "--why",
                                     .value = "PATH",
                                     .help = "Only this file or folder: its path below the source, or on disk."},
                                    kSourceIdParameter,
                                    kJsonParameter},
                                   {"state"}),
          .run = run_files,
          .read_only = true};
}

Command bad_command() {
  return {.name = "bad",
          .summary = "List the records that could not become rows, with their file, line and reason.",
          .examples = {"freshet bad table/ --limit 10", "freshet bad table/ --glob 'orders-*.csv' --json"},
          .parameters = {kTableParameter,
                         kGlobParameter,
                         {.name = "--limit", .value = "N", .help = "Only the first N records."},
                         kSourceIdParameter,
                         kJsonParameter},
          .run = run_bad,
          .read_only = true};
}

Command history_command() {
  return {.name = "history",
          .summary = "List the batches, and each schema change with the file that caused it.",
          .examples = {"freshet history table/ --limit 10"},
          .parameters = {kTableParameter,
                         {.name = "--limit", .value = "N", .help = "Only the newest N batches."},
                         kSourceIdParameter,
                         kJsonParameter},
          .run = run_history,
          .read_only = true};
}

}  // namespace freshet
