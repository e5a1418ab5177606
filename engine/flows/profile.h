#pragma once

#include <optional>
#include <string>

#include "engine/base/stages.h"
#include "engine/flows/printing.h"

namespace freshet {

/// Profiles all that the calling thread does, or hands to others, between its construction and `finish`.
class Profiler {
 public:
  /// With a `trace_path`, `finish` writes a trace there that Perfetto opens. Throws at once if it could not.
  explicit Profiler(std::string trace_path);

  StageTimes finish();

 private:
  std::string trace_path_;
  Recording recording_;
};

/// Seconds by stage and by wait, the serial share and the bottleneck.
JsonLine profile_json(const StageTimes& times);
/// The same as a table, with what can be done about the bottleneck.
void print_profile(const StageTimes& times, const Printer& printer);

}  // namespace freshet
