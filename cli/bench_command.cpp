#include "bench/suite.h"
#include "cli/bench_flags.h"
#include "cli/commands.h"
#include "engine/base/formatted.h"
#include "engine/base/text.h"
#include "engine/base/units.h"

namespace freshet {
namespace {

void list_scenarios(const Front& front) {
  for (const EmbeddedFile& file : built_in_scenarios()) {
    const Suite suite = read_suite(file.name);
    front.print(formatted("{}: {}\n", file.name, suite.description));
    for (const Scenario& scenario : suite.scenarios) {
      if (scenario.name != file.name) {
        front.print(formatted("  {} of {}\n", counted(scenario.cases.size(), "case"), scenario.name));
        continue;
      }
      for (const BenchCase& work : scenario.cases) front.print(formatted("  {}\n", work.name));
    }
  }
}

void list_scenarios_as_json(const Front& front) {
  for (const EmbeddedFile& file : built_in_scenarios()) {
    const Suite suite = read_suite(file.name);
    std::vector<std::string> cases;
    for (const Scenario& scenario : suite.scenarios) {
      for (const BenchCase& work : scenario.cases) append_json_string(cases.emplace_back(), work.name);
    }
    front.print(JsonLine().text("name", file.name).text("description", suite.description).array("cases", cases).line());
  }
}

Suite suite_of(const Arguments& arguments) {
  Suite suite = read_suite(arguments.text("SCENARIO"));
  apply_bench_flags(arguments, suite);
  if (arguments.has("--peer") || arguments.has("--no-peers")) keep_peers(suite, arguments.all("--peer"));
  return suite;
}

Exit run_bench(const Arguments& arguments, Front& front) {
  if (arguments.has("--list")) {
    arguments.has("--json") ? list_scenarios_as_json(front) : list_scenarios(front);
    return Exit::done;
  }
  if (!arguments.has("SCENARIO")) fail(Exit::usage, "bench needs a scenario; `freshet bench --list` names them");
  const auto show = [&](const BenchResults& results) {
    front.print(arguments.has("--json") ? results_json(results) : results_text(results));
    front.flush();
  };
  BenchSettings settings = bench_settings(arguments);
  if (arguments.has("--alone")) settings.contenders = {{"freshet", settings.program}};
  if (!run_suite(suite_of(arguments), settings, {arguments.text("-o"), show}, front.progress)) {
    fail("some runs failed or gave the wrong rows, and are marked invalid");
  }
  return Exit::done;
}

}  // namespace

Command bench_command() {
  Command command = {
      .name = "bench",
      .summary = "Time loads, listings and watches beside other programs, and check what each run gave.",
      .examples = {"freshet bench quick -o results.json", "freshet bench load --source landing/",
                   "freshet bench load --case tiny-json --runs 5 --data datasets/", "freshet bench drift --scale 0.1"},
      .parameters =
          {{.name = "SCENARIO", .help = "One that --list names, or a file that ends in .toml.", .optional = true},
           {"--list", "", "Name the built-in scenarios and their cases."},
           {.name = "--peer", .value = "NAME", .help = "Run only this peer. May be repeated.", .repeats = true},
           {"--no-peers", "", "Run only Freshet."},
           {"--alone", "", "Leave out the twins, the variants and the bare system calls too."},
           {"--json", "", "Print the results, with every sample, in place of the tables."},
           {"-o", "FILE", "Write the same JSON, a line a scenario, to a file as each case ends."}},
      .run = run_bench};
  command.parameters.append_range(bench_flags());
  return command;
}

}  // namespace freshet
