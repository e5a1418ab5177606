// The commands that take a source: load, list and adopt, and the reference to their options.

#include <algorithm>
#include <array>

#include "cli/flow_command.h"
#include "cli/option_flags.h"
#include "cli/parameters.h"
#include "cli/profile_flags.h"
#include "cli/progress_bar.h"
#include "engine/flows/list.h"
#include "engine/flows/open_run.h"
#include "engine/flows/summary.h"
#include "engine/ingest/adopt.h"

namespace freshet {
namespace {

constexpr size_t kPreviewRows = 10;

Exit run_load(const Arguments& arguments, Front& front) {
  FlowSettings settings = flow_settings_of(FlowKind::load, arguments);
  if (front.scatter != nullptr) settings.scatter = *front.scatter;
  if (!arguments.has("--dry-run")) return run_flow_command(settings, arguments, front);
  if (front.scatter != nullptr) fail(Exit::usage, "--dry-run is for a load on one machine");
  AskedProfile profile(arguments, front);
  const Preview result = [&] {
    const ProgressBar bar(front);
    return preview_load(settings, {kPreviewRows, front.row_style}, front.progress);
  }();
  JsonLine json = summary_json(result.summary);
  if (const auto stages = profile.finish()) json.json("profile", stages->str());
  print_preview(result, arguments.has("--json") ? &json : nullptr, front.print);
  front.say(summary_line(result.summary, "Would load"));
  return exit_after(result.summary, front);
}

Exit run_list(const Arguments& arguments, Front& front) {
  const ListFormat format{.stat = arguments.has("--stat"),
                          .count = arguments.has("--count"),
                          .terminator = arguments.has("-0") ? '\0' : '\n',
                          .for_terminal = front.prints_to_terminal};
  return list_files(settings_of(arguments), format, front.print, front.progress) > 0 ? Exit::files_held : Exit::done;
}

Exit run_adopt(const Arguments& arguments, Front& front) {
  AdoptSettings which{.list_file = arguments.text("--from-list"), .none = arguments.has("--none")};
  if (arguments.has("--before")) which.before_ns = parse_instant(arguments.text("--before"));
  if (std::ranges::count(std::array{which.before_ns.has_value(), !which.list_file.empty(), which.none}, true) != 1) {
    fail(Exit::usage, "say which files the table holds with one of --before TIME, --from-list FILE and --none");
  }
  const AdoptSummary summary = adopt(settings_of(arguments), which, front.progress);
  if (arguments.has("--json")) {
    front.print(JsonLine()
                    .text("source", summary.source_id)
                    .number("files_adopted", summary.files_adopted)
                    .number("files_left", summary.files_left)
                    .number("files_missing", summary.files_missing)
                    .line());
  }
  front.say(formatted("Adopted {}; the next load will read {}", counted(summary.files_adopted, "file"),
                      counted(summary.files_left, "file")));
  if (summary.files_missing > 0) {
    front.say(formatted("{} of the list named no file of the source; if one is only spelled otherwise, adopt it too",
                        counted(summary.files_missing, "line")));
  }
  return Exit::done;
}

}  // namespace

Command load_command() {
  return {
      .name = "load",
      .summary = "Load the files that are new, then exit.",
      .examples = {"freshet load landing/ table/",
                   "freshet load landing/ table/ --glob '*.csv' --hints 'zip STRING' --dry-run",
                   "freshet load landing/ table/ --format csv -o 'sep=\\t' -o header=false --schema 'id INT, at DATE'"},
      .parameters = with_options(
          with_profile_flags({kSourceParameter,
                              {.name = "TABLE", .help = "The Delta table's folder. The first load makes it."},
                              {.name = "--dry-run",
                               .help = "Show the schema, the first rows and what would be held back; write nothing."},
                              kJsonParameter}),
          {OptionScope::selection, OptionScope::reading, OptionScope::loading, OptionScope::feeding,
           OptionScope::streaming, OptionScope::running}),
      .run = run_load};
}

Command list_command() {
  return {.name = "list",
          .summary = "List the files that a load would consider, by their paths below the source.",
          .examples = {"freshet list landing/ --glob '2024-*/*.json'", "freshet list landing/ --count --stat"},
          .parameters = with_flags(
              with_options({kSourceParameter,
                            {.name = "--stat", .help = "Print bytes, time and path, by tabs."},
                            {.name = "--count", .help = "Print only the count; with --stat, total bytes too."},
                            {.name = "-0", .help = "End each path with a NUL, not a newline."}},
                           {}),
              {"glob", "follow-links", "threads", "io"}),
          .run = run_list,
          .read_only = true};
}

Command adopt_command() {
  return {
      .name = "adopt",
      .summary = "Say which of a source's files another tool has already put in the table.",
      .examples = {"freshet adopt table/ landing/ --before 2024-06-01T00:00:00Z",
                   "freshet adopt table/ landing/ --from-list loaded.txt", "freshet adopt table/ landing/ --none"},
      .parameters = with_flags(
          with_options({kTableParameter,
                        kSourceParameter,
                        {.name = "--before", .value = "TIME", .help = "The files modified before this time."},
                        {.name = "--from-list", .value = "FILE", .help = "The files that this one names, one a line."},
                        {.name = "--none", .help = "None of them."},
                        kJsonParameter},
                       {}),
          {"glob", "follow-links", "source-id", "state", "threads", "io"}),
      .run = run_adopt};
}

Command options_command() {
  return {.name = "options",
          .summary = "Print the reference of all options, in Markdown.",
          .examples = {"freshet options | grep -i header"},
          .run =
              [](const Arguments&, Front& front) {
                front.print(options_page());
                return Exit::done;
              },
          .read_only = true};
}

}  // namespace freshet
