#pragma once

#include <functional>
#include <memory>
#include <string_view>

#include "engine/base/progress.h"
#include "engine/columns/json_text.h"
#include "engine/flows/printing.h"
#include "engine/io/cloud/cloud_settings.h"

namespace freshet {

class Run;
struct ScatterSettings;

/// Who runs a command: the terminal, or a program that calls Freshet. A command reaches its user through this alone.
struct Front {
  /// With the user's request to stop, and the place for messages.
  Progress progress;
  /// Takes results, from any thread. Throws if they cannot be delivered.
  Printer print;
  /// Delivers what `print` has buffered.
  std::function<void()> flush = [] {};
  /// Whether results are shown on a terminal.
  bool prints_to_terminal = false;
  /// How rows are spelled as JSON.
  JsonStyle row_style = JsonStyle::display;
  /// If set, it shows a line in place of the one before.
  std::function<void(std::string_view)> show_status;
  /// Takes a flow's run once it is open, and null before it is closed.
  std::function<void(const Run*)> opened = [](const Run*) {};
  /// If set, `load` is shared among the machines of this cluster.
  const ScatterSettings* scatter = nullptr;

  void say(std::string_view line) const { progress.say(line); }
};

}  // namespace freshet
