#include <unistd.h>

#include <array>
#include <cstdio>
#include <memory>

#include "cli/option_flags.h"
#include "cli/parameters.h"
#include "cli/progress_bar.h"
#include "engine/expr/syntax.h"
#include "engine/flows/sql/caret.h"
#include "engine/flows/sql/script.h"

namespace freshet {
namespace {

constexpr size_t kMostScriptBytes = 16 * kMiB;

struct Script {
  /// For messages: the file and a comma, or nothing.
  std::string origin;
  std::string text;
};

Script read_script(const std::string& path) {
  const bool is_stdin = path == "-";
  const std::shared_ptr<FILE> file(is_stdin ? stdin : std::fopen(path.c_str(), "rbe"), [](FILE* opened) {
    if (opened != nullptr && opened != stdin) std::fclose(opened);
  });
  if (!file) fail_system("read", path);
  Script script{is_stdin ? "" : path + ", "};
  std::array<char, 64 * kKiB> block{};
  while (const size_t size = std::fread(block.data(), 1, block.size(), file.get())) {
    if (script.text.append(block.data(), size).size() > kMostScriptBytes) fail(Exit::usage, "a script may have 16 MiB");
  }
  if (std::ferror(file.get()) != 0) fail_system("read", path);
  return script;
}

Script script_of(const Arguments& arguments) {
  const std::vector<std::string> words = arguments.all("STATEMENTS");
  const std::string file = arguments.text("--file", arguments.text("-f"));
  // An unquoted statement may hold a credential, so the words are not repeated.
  if (words.size() + (file.empty() ? 0 : 1) > 1)
    fail(Exit::usage, "give the statements as one quoted argument, or in one file");
  if (!file.empty()) return read_script(file);
  if (words.empty()) {
    if (isatty(STDIN_FILENO) == 1) fail(Exit::usage, "give statements, or --file. See `freshet sql --help`");
    return read_script("-");
  }
  const std::string& word = words.front();
  if (word.starts_with('@')) return read_script(word.substr(1));
  const bool is_path =
      word == "-" || (access(word.c_str(), F_OK) == 0) || (word.ends_with(".sql") && !word.contains(' '));
  return is_path ? read_script(word) : Script{"", word};
}

Exit run_sql(const Arguments& arguments, Front& front) {
  const Script script = script_of(arguments);
  const sql::Session session{given_options(arguments),
                             arguments.has("--json"),
                             front.row_style,
                             front.print,
                             front.progress,
                             [&](const auto& load) {
                               const ProgressBar bar(front);
                               load();
                             }};
  try {
    return sql::run_script(script.text, session);
  } catch (const PlacedError& error) {
    const sql::Caret caret = sql::caret_at(script.text, error.offset());
    front.flush();
    const std::string message =
        formatted("{}line {}, column {}: {}", script.origin, caret.line, caret.column, error.what());
    throw ShownError({error.exit(), message}, {"  " + caret.text, "  " + caret.mark});
  }
}

}  // namespace

Command sql_command() {
  return {
      .name = "sql",
      .summary = "Run COPY INTO, CREATE STREAMING TABLE, CREATE TABLE, ALTER TABLE and SELECT.",
      .examples = {R"(freshet sql "COPY INTO 'table/' FROM 'landing/' FILEFORMAT = JSON")",
                   R"-(freshet sql "ALTER TABLE 'table/' ADD CONSTRAINT paid CHECK (amount > 0)")-",
                   "freshet sql --file nightly.sql --json"},
      .parameters = with_flags(
          with_options({{.name = "STATEMENTS",
                         .help = "Statements with ';' between them, or a file of them. Without any, stdin is read.",
                         .optional = true,
                         .repeats = true},
                        {.name = "--file", .value = "FILE", .help = "Read the statements from this file; - is stdin."},
                        {.name = "-f", .value = "FILE", .help = "The same."},
                        kJsonParameter},
                       {OptionScope::running}),
          {"source-id", "settle", "follow-links", "max-bad", "max-rescued", "upkeep", "on-alert"}),
      .run = run_sql};
}

}  // namespace freshet
