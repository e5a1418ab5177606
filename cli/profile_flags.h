#pragma once

#include <optional>
#include <vector>

#include "cli/commands.h"
#include "engine/flows/profile.h"

namespace freshet {

/// Adds --profile and --trace.
std::vector<Parameter> with_profile_flags(std::vector<Parameter> parameters);

/// The profile that those flags ask for, if any.
class AskedProfile {
 public:
  AskedProfile(const Arguments& arguments, const Front& front);

  /// Ends it. With --profile, returns it as JSON and says it as a table.
  std::optional<JsonLine> finish();

 private:
  const Front& front_;
  bool printed_;
  std::optional<Profiler> profiler_;
};

}  // namespace freshet
