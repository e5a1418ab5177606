// The commands that take a pipeline file: run, and status, which takes a table too.

#include <filesystem>
#include <mutex>
#include <ranges>

#include "cli/option_flags.h"
#include "cli/parameters.h"
#include "engine/flows/pipeline/pipeline.h"
#include "engine/flows/pipeline/pipeline_run.h"
#include "engine/flows/pipeline/pipeline_status.h"

namespace freshet {
namespace {

Exit run_run(const Arguments& arguments, Front& front) {
  const bool once = arguments.has("--once");
  const Pipeline pipeline =
      enter_pipeline(place_of(arguments, "FILE"), once ? PipelineUse::run_in_turn : PipelineUse::run);
  std::mutex mutex;
  const PipelineLog log{arguments.has("--json"), [&](std::string_view lines) {
                          const std::scoped_lock lock(mutex);
                          front.print(lines);
                          front.flush();
                        }};
  if (arguments.has("--check")) {
    check_pipeline(pipeline, log, front.progress);
  } else if (once) {
    return run_pipeline_once(pipeline, log, front.progress);
  } else {
    run_pipeline(pipeline, log, front.progress);
  }
  return Exit::done;
}

StatusQuery query_of(const Arguments& arguments, const LoadSettings& settings) {
  HealthLimits limits{.needs_watch = arguments.has("--watching"),
                      .max_held = arguments.number("--max-held", 0),
                      .max_bad = settings.max_bad,
                      .max_rescued = settings.max_rescued};
  limits.max_lag = arguments.duration("--max-lag");
  limits.max_idle = arguments.duration("--max-idle");
  if (arguments.has("--max-retained")) limits.max_retained = arguments.number("--max-retained", 0, ValueKind::bytes);
  const std::string password_file = arguments.text("--password-file");
  return {.limits = limits,
          .as_json = arguments.has("--json"),
          .is_offline = arguments.has("--offline"),
          .password_variable = arguments.text("--password-env"),
          .password_file = password_file.empty() ? "" : std::filesystem::absolute(password_file).string()};
}

Exit run_status(const Arguments& arguments, Front& front) {
  const LoadSettings settings = settings_of(arguments, {"password-env", "password-file"});
  const StatusQuery query = query_of(arguments, settings);
  std::error_code ignored;
  const std::vector<std::string> causes =
      std::filesystem::is_regular_file(settings.table, ignored)
          ? print_pipeline_status(enter_pipeline(settings.table, PipelineUse::inspect), query, front.print,
                                  front.progress)
          : print_status(settings, query, front.print, front.progress);
  if (!arguments.has("--check") || causes.empty()) return Exit::done;
  fail("unhealthy: {}", causes | std::views::join_with(std::string_view("; ")) | std::ranges::to<std::string>());
}

}  // namespace

Command run_command() {
  return {
      .name = "run",
      .summary = "Run a pipeline file's flows in one process, until SIGINT or SIGTERM.",
      .examples = {"freshet run pipeline.toml", "freshet run pipeline.toml --check", "freshet status pipeline.toml"},
      .parameters = {{.name = "FILE", .help = "The pipeline, in TOML. Its relative paths start at its folder."},
                     {.name = "--check", .help = "Check the file and every connection; change nothing."},
                     {.name = "--once", .help = "Let each flow catch up once, in the file's order, then exit."},
                     kJsonParameter},
      .run = run_run};
}

Command status_command() {
  return {.name = "status",
          .summary = "Show each source's or flow's run, backlog, lag, held files and health.",
          .examples = {"freshet status table/", "freshet status table/ --check --watching --max-lag 1m --max-bad 1%",
                       "freshet status pipeline.toml --json"},
          .parameters = with_flags(
              {{.name = "TABLE", .help = "The Delta table's folder, which may be in a bucket; or a pipeline file."},
               {.name = "--check", .help = "Exit 1, and give the causes, if a source is unhealthy."},
               {.name = "--watching", .help = "A source is unhealthy unless it is being followed."},
               {.name = "--max-lag", .value = "DURATION", .help = "The longest that a file may stay in the backlog."},
               {.name = "--max-idle", .value = "DURATION", .help = "The longest time since the last commit."},
               {.name = "--max-held", .value = "N", .help = "The most files held back. Default: 0."},
               {.name = "--max-bad", .value = "N|SHARE", .help = "The most bad records in the last 20 batches."},
               {.name = "--max-rescued", .value = "N|SHARE", .help = "The same for rows with rescued values."},
               {.name = "--max-retained", .value = "SIZE", .help = "The most log that a database may keep for a sync."},
               {.name = "--offline", .help = "Do not connect to databases to ask how much that is."},
               kSourceIdParameter,
               kJsonParameter},
              {"state", "password-env", "password-file"}),
          .run = run_status,
          .read_only = true};
}

}  // namespace freshet
