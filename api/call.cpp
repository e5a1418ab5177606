#include "api/call.h"

#include <algorithm>
#include <filesystem>
#include <ranges>

#include "cli/cloud_commands.h"
#include "engine/base/text.h"
#include "engine/flows/option_table.h"

namespace freshet {
namespace {

bool is_positional(const Parameter& parameter) { return !parameter.name.starts_with('-'); }

const Parameter* parameter_named(const Command& command, std::string_view name) {
  const auto found = std::ranges::find(command.parameters, name, &Parameter::name);
  return found == command.parameters.end() ? nullptr : &*found;
}

bool takes_options(const Command& command) {
  const Parameter* parameter = parameter_named(command, "-o");
  return parameter != nullptr && parameter->repeats;
}

/// Where `-o` names a file, it is `output`.
std::string flag_for(const Command& command, std::string keyword) {
  if (keyword == "output" && !takes_options(command)) return "-o";
  std::ranges::replace(keyword, '_', '-');
  return "--" + keyword;
}

const Option* option_of_any_flow(std::string_view name) {
  for (const FlowKind kind : {FlowKind::load, FlowKind::sync, FlowKind::aggregate, FlowKind::join}) {
    if (const Option* option = find_option(name, kind)) return option;
  }
  return nullptr;
}

[[noreturn]] void refuse_keyword(const Command& command, std::string_view keyword) {
  std::vector<std::string> names;
  for (const Parameter& parameter : command.parameters) {
    if (!parameter.name.starts_with("--")) continue;
    std::ranges::replace(names.emplace_back(parameter.name.substr(2)), '-', '_');
  }
  for (const Topic& topic : takes_options(command) ? option_topics() : std::span<const Topic>()) {
    for (const Option& option : topic.options) {
      for (const std::string_view name : option.names) {
        names.emplace_back(name);
        if (name.starts_with("cloudFiles.")) names.emplace_back(name.substr(name.find('.') + 1));
      }
    }
  }
  const auto nearest = nearest_name(keyword, {names.begin(), names.end()});
  fail(Exit::usage, "{} has no option '{}'{}", command.name, excerpt(keyword),
       nearest ? formatted(": did you mean {}?", *nearest) : "");
}

void add_values(Arguments& arguments, const std::string& name, const std::vector<std::string>& values) {
  std::vector<std::string> all = arguments.all(name);
  all.append_range(values);
  arguments.set(name, std::move(all));
}

bool is_switched_on(const Keyword& keyword) {
  try {
    return parse_value(ValueKind::boolean, keyword.second.back()).on();
  } catch (const Error& error) {
    fail(Exit::usage, "{}: {}", keyword.first, error.what());
  }
}

void add_keyword(const Command& command, const Keyword& keyword, Arguments& arguments) {
  auto [name, values] = keyword;
  if (name == kStorageOptions && parameter_named(command, "--endpoint") != nullptr) {
    return add_values(arguments, name, values);
  }
  if (name.ends_with('_')) name.pop_back();  // So that Python can say `from`.
  const std::string flag = flag_for(command, name);
  const Parameter* parameter = parameter_named(command, flag);
  const Option* option = option_of_any_flow(name);
  if (parameter == nullptr && (option == nullptr || !takes_options(command))) refuse_keyword(command, name);
  if (values.empty()) return;

  // The option table judges its own flags, which help lists under a topic. Each of them may be repeated.
  const bool is_tabled = option != nullptr && (parameter == nullptr || !parameter->topic.empty());
  if (!(is_tabled ? option->repeats : parameter->repeats)) {
    values = {values | std::views::join_with(',') | std::ranges::to<std::string>()};
  }
  if (parameter != nullptr && !parameter->value.empty()) return add_values(arguments, flag, values);
  if (is_tabled && takes_options(command)) {
    for (const std::string& value : values) add_values(arguments, "-o", {formatted("{}={}", name, value)});
  } else if (is_switched_on(keyword)) {
    arguments.set(flag, {"true"});
  }
}

void refuse_nul(const std::vector<std::string>& texts) {
  const auto has_nul = [](const std::string& text) { return text.contains('\0'); };
  if (std::ranges::any_of(texts, has_nul)) fail(Exit::usage, "an argument has a NUL in it; in an option write \\0");
}

}  // namespace

Invocation invocation_of(const Command& command, const std::vector<std::string>& places,
                         const std::vector<Keyword>& keywords) {
  Invocation invocation{&command};
  refuse_nul(places);
  auto place = places.begin();
  for (const Parameter& parameter : command.parameters | std::views::filter(is_positional)) {
    if (place == places.end() && !parameter.optional) fail(Exit::usage, "{} needs {}", command.name, parameter.name);
    if (place == places.end()) break;
    const auto end = parameter.repeats ? places.end() : place + 1;
    invocation.arguments.set(parameter.name, {std::exchange(place, end), end});
  }
  if (place != places.end()) fail(Exit::usage, "{} was given too many arguments", command.name);
  for (const Keyword& keyword : keywords) {
    refuse_nul(keyword.second);
    add_keyword(command, keyword, invocation.arguments);
  }
  if (parameter_named(command, "--json") != nullptr) invocation.arguments.set("--json", {"true"});
  return invocation;
}

const Command& command_named(std::string_view name) {
  static const Command* const root = new Command(freshet_command());  // Calls may outlast `main`.
  const auto found = std::ranges::find(root->subcommands, name, &Command::name);
  if (found == root->subcommands.end() || !found->run) fail(Exit::usage, "there is no command '{}'", excerpt(name));
  return *found;
}

bool needs_own_process(const Invocation& invocation) {
  const std::string& name = invocation.command->name;
  std::error_code ignored;
  return name == "bench" || name == "compare" || name == "run" ||
         (name == "status" && std::filesystem::is_regular_file(invocation.arguments.text("TABLE"), ignored));
}

std::vector<std::string> words_of(const Invocation& invocation) {
  std::vector<std::string> words = {invocation.command->name};
  std::vector<std::string> places = {"--"};
  for (const Parameter& parameter : invocation.command->parameters) {
    for (const std::string& value : invocation.arguments.all(parameter.name)) {
      if (is_positional(parameter)) {
        places.push_back(value);
      } else if (parameter.optional) {
        words.push_back(formatted("{}={}", parameter.name, value));
      } else {
        words.push_back(parameter.name);
        if (!parameter.value.empty()) words.push_back(value);
      }
    }
  }
  if (places.size() > 1) words.append_range(places);
  return words;
}

}  // namespace freshet
