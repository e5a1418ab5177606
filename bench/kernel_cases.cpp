// Each sample is a process of its own that runs one kernel, so kernels take turns as other systems do, and none
// inherits another's heap.

#include "bench/kernel_cases.h"

#include <unistd.h>

#include <nlohmann/json.hpp>
#include <ranges>

#include "bench/figure_names.h"
#include "bench/workspace.h"
#include "datasets/plain_file.h"
#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/io/paths.h"

namespace freshet {
namespace {

using Json = nlohmann::json;

constexpr double kSecondsEach = 0.1;
/// Google Benchmark adds this to the name of a kernel that is timed by the wall clock.
constexpr std::string_view kRealTime = "/real_time";

std::string kernels_program(const BenchSettings& settings) {
  return formatted("{}/freshet-kernels", parent_of(canonical_path(settings.program)));
}

struct Printed {
  ProcessResult process;
  std::string text;
};

/// Kernels that need files make them below TMPDIR.
Printed run_kernels(const BenchContext& context, std::initializer_list<std::string> flags) {
  const Workspace folder(context.settings.folder);
  const std::string output = folder.path() + "/printed";
  std::vector<std::string> command = {"env", "TMPDIR=" + folder.path(), kernels_program(context.settings)};
  command.insert(command.end(), flags);
  ProcessResult process = run_process(command, context.progress, {.output_file = output});
  if (!process.failure.empty()) return {std::move(process)};
  return {std::move(process), read_plain_file(output)};
}

void take_figures(const Json& run, BenchSample& sample) {
  if (run.value("error_occurred", false)) return sample.faults.push_back(run.at("error_message"));
  const double nanoseconds = run.at("real_time");
  sample.usage.seconds = nanoseconds / 1e9;
  sample.usage.cpu_seconds = run.at("cpu_time").get<double>() / 1e9;
  const bool has_bytes = run.contains("bytes_per_second");
  sample.figures = {{std::string(figure::kKernelTime), nanoseconds, "ns"},
                    {std::string(figure::kKernelRate), run.at(has_bytes ? "bytes_per_second" : "items_per_second"),
                     has_bytes ? "bytes/s" : "items/s"}};
}

BenchSample run_kernel(const BenchContext& context, const std::string& name) {
  const Printed printed =
      run_kernels(context, {formatted("--benchmark_filter=^{}$", name), "--benchmark_format=json",
                            formatted("--benchmark_min_time={:f}s", kSecondsEach * context.settings.scale)});
  if (!printed.process.failure.empty()) return {.faults = {printed.process.failure}};
  BenchSample sample = {printed.process.usage};
  try {
    take_figures(Json::parse(printed.text).at("benchmarks").at(0), sample);
  } catch (const Json::exception&) {
    sample.faults.push_back(formatted("it printed \"{}\", not its report", excerpt(printed.text)));
  }
  return sample;
}

std::string filter_of(const BenchCase& work) { return work.toml.text("filter").value_or("."); }

Contest prepare_kernels(const BenchCase& work, BenchContext& context) {
  const Printed names = run_kernels(context, {"--benchmark_list_tests", "--benchmark_filter=" + filter_of(work)});
  if (!names.process.failure.empty()) fail("{}", names.process.failure);
  Contest contest = {.result = {.has_figures = true}};
  for (const auto line : std::views::split(names.text, '\n')) {
    const std::string name(line.begin(), line.end());
    if (name.empty()) continue;
    const std::string system = name.substr(0, name.find(kRealTime));
    const Role role = contest.entrants.empty()    ? Role::subject
                      : system.ends_with("/bare") ? Role::ceiling
                                                  : Role::variant;
    contest.entrants.push_back({{role, system}, [&context, name](Series&) { return run_kernel(context, name); }});
  }
  if (contest.entrants.empty()) {
    work.toml.refuse("filter", "matches no kernel; `freshet-kernels --benchmark_list_tests` names them");
  }
  return contest;
}

std::string kernel_obstacle(const BenchCase& /*work*/, const BenchSettings& settings) {
  const std::string program = kernels_program(settings);
  if (::access(program.c_str(), X_OK) == 0) return "";
  return formatted("there is no {}; `./dev bench` builds it", printable(program));
}

}  // namespace

Method kernel_method() {
  return {.keys = {"filter"},
          .check = filter_of,
          .obstacle = kernel_obstacle,
          .prepare = prepare_kernels,
          .has_dataset = false,
          .checks_tables = false};
}

}  // namespace freshet
