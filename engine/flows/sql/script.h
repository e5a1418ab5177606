#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "engine/base/error.h"
#include "engine/base/progress.h"
#include "engine/flows/options.h"
#include "engine/flows/printing.h"
#include "engine/flows/runs.h"

namespace freshet::sql {

/// What the statements of a script share.
struct Session {
  /// From the command line, for every statement that loads.
  GivenOptions options;
  bool as_json = false;
  JsonStyle row_style = JsonStyle::display;
  Printer printer;
  Progress& progress;
  /// Runs each load, so that the front can show its progress meanwhile.
  std::function<void(const std::function<void()>& load)> showing_progress = [](const auto& load) { load(); };
  RunHooks hooks;
};

/// Checks all of a script's statements as far as that needs no table, then runs them in turn. Stops at the first that
/// fails; earlier ones stay. Returns Exit::files_held if any held a file back. Throws a PlacedError for what is wrong
/// with the text, whose message holds no secret.
Exit run_script(std::string_view script, const Session& session);

/// Only the checks that `run_script` starts with.
void check_script(std::string_view script, const Session& session);

}  // namespace freshet::sql
