#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cli/front.h"
#include "engine/base/error.h"
#include "engine/flows/option_value.h"

namespace freshet {

/// A flag, or a positional argument.
struct Parameter {
  /// "--glob" or "-o" for a flag; "SOURCE" for a positional argument.
  std::string name;
  /// What help calls a flag's value. Empty for a flag that takes none.
  std::string value;
  std::string help;
  /// Whether a positional argument may be left out, or a flag's value, which must then follow an `=`.
  bool optional = false;
  bool repeats = false;
  /// The heading that help lists it under.
  std::string topic;
};

/// What the user gave, by Parameter::name. A flag given without a value has the value "true".
class Arguments {
 public:
  void set(const std::string& name, std::vector<std::string> values) { values_[name] = std::move(values); }

  bool has(std::string_view name) const { return values_.contains(name); }
  std::vector<std::string> all(std::string_view name) const;
  std::string text(std::string_view name, std::string_view otherwise = {}) const;
  /// A count, or bytes or the place of a choice as `kind` says. Throws a usage error that names the flag.
  uint64_t number(std::string_view name, uint64_t otherwise, ValueKind kind = ValueKind::count,
                  std::string_view choices = {}) const;
  /// Unset if the flag was not given.
  std::optional<Duration> duration(std::string_view name) const;

 private:
  std::map<std::string, std::vector<std::string>, std::less<>> values_;
};

/// A command, described without CLI11, which is slow to compile and stays in command_line.cpp.
struct Command {
  std::string name;
  std::string summary;
  /// Whole command lines, shown at the end of its help.
  std::vector<std::string> examples;
  std::vector<Parameter> parameters;
  /// An Error that escapes becomes a message and the exit status, or the caller's exception.
  std::function<Exit(const Arguments& arguments, Front& front)> run;
  /// In place of `run`: the user must name one of these.
  std::vector<Command> subcommands;
  /// Whether it changes nothing, so that a signal may simply end it.
  bool read_only = false;
};

struct Invocation {
  const Command* command = nullptr;
  Arguments arguments;
};

/// An error whose message is followed by lines that show its place.
struct ShownError : Error {
  ShownError(const Error& error, std::vector<std::string> place) : Error(error), lines(std::move(place)) {}

  std::vector<std::string> lines;
};

/// Any exception as the user is to see it.
ShownError shown_error(const std::exception& cause);

/// The root, whose subcommands are all that follow.
Command freshet_command();

Command load_command();
Command watch_command();
Command sql_command();
Command sync_command();
Command aggregate_command();
Command join_command();
Command run_command();
Command status_command();
Command list_command();
Command show_command();
Command files_command();
Command bad_command();
Command history_command();
Command adopt_command();
Command skip_command();
Command reload_command();
Command optimize_command();
Command vacuum_command();
Command options_command();
Command gen_command();
Command bench_command();
Command report_command();
Command plan_command();
Command compare_command();

}  // namespace freshet
