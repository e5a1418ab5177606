#include "cli/bench_flags.h"
#include "cli/commands.h"
#include "datasets/plain_file.h"
#include "perf/sides.h"
#include "reports/result_files.h"

namespace freshet {
namespace {

constexpr uint64_t kDefaultReruns = 3;

std::vector<Parameter> flags_for_programs() {
  std::vector<Parameter> flags = {
      {"--scenario", "NAME", "One that `freshet bench --list` names, or a .toml file. Default: regression."},
      {"--reruns", "N", "How often a case that looks worse or noisy is run again, at most. Default: 3."}};
  flags.append_range(bench_flags());
  for (Parameter& flag : flags) flag.topic = "With two programs";
  return flags;
}

Comparison comparison_of(const Arguments& arguments, Front& front) {
  const std::string base = arguments.text("BASE");
  const std::string candidate = arguments.text("CANDIDATE");
  refuse_overwriting({base, candidate}, arguments.text("-o"));
  Metrics metrics = kDefaultMetrics;
  for (const std::string& text : arguments.all("--threshold")) set_threshold(metrics, text);
  if (!are_programs(base, candidate)) {
    for (const Parameter& flag : flags_for_programs()) {
      if (arguments.has(flag.name)) fail(Exit::usage, "{} is for two programs, and these are no programs", flag.name);
    }
    return compare_files(base, candidate, metrics, arguments.has("--allow-mismatch"));
  }
  Suite suite = {.scenarios = {read_scenario(arguments.text("--scenario", "regression"))}};
  apply_bench_flags(arguments, suite);
  return compare_programs(base, candidate, suite.scenarios.front(), bench_settings(arguments), metrics,
                          arguments.number("--reruns", kDefaultReruns), front.progress);
}

Exit run_compare(const Arguments& arguments, Front& front) {
  const Comparison comparison = comparison_of(arguments, front);
  front.print(arguments.has("--json") ? comparison_json(comparison) : comparison_markdown(comparison));
  front.flush();
  if (arguments.has("-o")) write_plain_file(arguments.text("-o"), comparison_markdown(comparison));
  if (comparison.verdict() == Verdict::failed) fail("{}", comparison.failure());
  return comparison.exit();
}

}  // namespace

Command compare_command() {
  Command command = {
      .name = "compare",
      .summary = "Judge a build against another, or two results. Exit 5 on a regression, 6 if too noisy to say.",
      .examples = {"freshet compare old/freshet new/freshet -o comment.md",
                   "freshet compare old/freshet new/freshet --scenario load --case tiny-json --runs 10",
                   "freshet compare before.json after.json --threshold 10% --threshold memory=25%"},
      .parameters = {{"BASE", "", "A build of Freshet, or a file that `freshet bench -o` wrote, or a folder of those."},
                     {"CANDIDATE", "", "Another of the same kind."},
                     {.name = "--threshold",
                      .value = "[METRIC=]PERCENT",
                      .help = "The least change that matters, of time (5%), p99, memory, requests, size or rate.",
                      .repeats = true},
                     {"--allow-mismatch", "", "Compare results of different machines or datasets, with a warning."},
                     {"--json", "", "Print one JSON object in place of Markdown."},
                     {"-o", "FILE", "Write the Markdown to a file too."}},
      .run = run_compare};
  command.parameters.append_range(flags_for_programs());
  return command;
}

}  // namespace freshet
