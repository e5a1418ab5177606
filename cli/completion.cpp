// The shells' scripts only pass on the line as far as the cursor, so what they suggest is what the commands take.

#include "cli/completion.h"

#include <algorithm>
#include <ranges>

#include "engine/flows/option_table.h"

namespace freshet {
namespace {

struct Suggestion {
  std::string word;
  std::string_view help;
};

std::vector<std::string> pieces_between(std::string_view text, char separator) {
  return text | std::views::split(separator) | std::ranges::to<std::vector<std::string>>();
}

auto every_option() { return option_topics() | std::views::transform(&Topic::options) | std::views::join; }

std::vector<Suggestion> value_suggestions(const Parameter& flag) {
  std::vector<Suggestion> found;
  std::string_view choices = flag.value;
  for (const Option& option : every_option()) {
    if (flag.value == "CHOICE" && flag.name.substr(2) == option.flag) choices = option.value;
    if (flag.name != "-o" || flag.value != "KEY=VALUE" || option.always_refused()) continue;
    for (const std::string_view name : option.names) found.push_back({formatted("{}=", name)});
  }
  if (choices.contains('|')) {
    for (std::string& choice : pieces_between(choices, '|')) found.push_back({std::move(choice)});
  }
  return found;
}

/// What may stand in place of the last of `words`, before they are narrowed to those that start with it.
std::vector<Suggestion> suggestions(const Command& command, std::span<const std::string> words) {
  if (words.size() > 1) {
    const auto named = std::ranges::find(command.subcommands, words.front(), &Command::name);
    if (named != command.subcommands.end()) return suggestions(*named, words.subspan(1));
    const auto flag = std::ranges::find(command.parameters, words[words.size() - 2], &Parameter::name);
    if (flag != command.parameters.end() && !flag->value.empty() && !flag->optional) return value_suggestions(*flag);
  }
  std::vector<Suggestion> found;
  if (words.back().starts_with('-')) {
    for (const Parameter& parameter : command.parameters) found.push_back({parameter.name, parameter.help});
    found.push_back({"--help", "Print the help."});
  } else if (words.size() == 1) {
    for (const Command& subcommand : command.subcommands) found.push_back({subcommand.name, subcommand.summary});
  }
  return found;
}

void print_suggestions(const std::string& line, Front& front) {
  std::vector<std::string> words = pieces_between(line, ' ');
  std::erase(words, "");
  if (line.ends_with(' ')) words.emplace_back();
  if (words.size() < 2) return;
  const Command program = freshet_command();
  for (const auto& [word, help] : suggestions(program, std::span(words).subspan(1))) {
    if (word.starts_with(words.back())) front.print(formatted("{}\t{}\n", word, help.substr(0, help.find(". "))));
  }
}

Exit run_completion(const Arguments& arguments, Front& front) {
  if (arguments.has("--line")) {
    print_suggestions(arguments.text("--line"), front);
    return Exit::done;
  }
  const auto scripts = completion_scripts();
  const auto script = std::ranges::find(scripts, arguments.text("SHELL"), &EmbeddedFile::name);
  if (script == scripts.end()) fail(Exit::usage, "completion needs a shell: bash, zsh or fish");
  front.print(script->text);
  return Exit::done;
}

}  // namespace

Command completion_command() {
  return {.name = "completion",
          .summary = "Print the script that makes a shell complete commands, flags and their values.",
          .examples = {"freshet completion fish | source", "source <(freshet completion bash)"},
          .parameters = {{.name = "SHELL", .help = "bash, zsh or fish.", .optional = true},
                         {"--line", "TEXT", "Print what may end this command line, as those scripts ask."}},
          .run = run_completion,
          .read_only = true};
}

}  // namespace freshet
