#include "cli/profile_flags.h"

namespace freshet {

std::vector<Parameter> with_profile_flags(std::vector<Parameter> parameters) {
  parameters.push_back(
      {.name = "--profile", .help = "At the end, show the time by stage, the waits and the bottleneck."});
  parameters.push_back({.name = "--trace", .value = "FILE", .help = "Write each thread's stages, for Perfetto."});
  return parameters;
}

AskedProfile::AskedProfile(const Arguments& arguments, const Front& front)
    : front_(front), printed_(arguments.has("--profile")) {
  if (printed_ || arguments.has("--trace")) profiler_.emplace(arguments.text("--trace"));
}

std::optional<JsonLine> AskedProfile::finish() {
  if (!profiler_) return std::nullopt;
  const StageTimes times = profiler_->finish();
  if (!printed_) return std::nullopt;
  print_profile(times, [this](std::string_view line) { front_.say(line.substr(0, line.size() - 1)); });
  return profile_json(times);
}

}  // namespace freshet
