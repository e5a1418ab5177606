#include <chrono>

#include "cli/commands.h"
#include "cli/decimal_flag.h"
#include "cli/progress_bar.h"
#include "datasets/embedded.h"
#include "datasets/generate.h"
#include "engine/base/formatted.h"
#include "engine/base/text.h"
#include "engine/base/units.h"

namespace freshet {
namespace {

constexpr uint64_t kMaxThreads = 1024;

void list_datasets(bool as_json, const Front& front) {
  for (const EmbeddedFile& file : built_in_specs()) {
    const std::string description = read_spec(file.name).description;
    front.print(as_json ? JsonLine().text("name", file.name).text("description", description).line()
                        : formatted("{:<17}{}\n", file.name, description));
  }
}

SpecChanges changes_of(const Arguments& arguments) {
  SpecChanges changes;
  if (arguments.has("--files")) changes.files = arguments.number("--files", 0);
  if (arguments.has("--bytes")) changes.bytes = arguments.number("--bytes", 0, ValueKind::bytes);
  if (arguments.has("--seed")) changes.seed = arguments.number("--seed", 0);
  if (arguments.has("--tree")) changes.tree = tree_shape_named(arguments.text("--tree"));
  return changes;
}

DatasetManifest write_dataset(const Arguments& arguments, Front& front) {
  const DatasetSpec spec = read_spec(arguments.text("NAME"), changes_of(arguments));
  const uint64_t threads = arguments.number("--threads", 0);
  if (threads > kMaxThreads) fail(Exit::usage, "--threads must be at most {}", kMaxThreads);
  if (arguments.has("--burst") && !arguments.has("--rate")) fail(Exit::usage, "--burst needs --rate");
  const ProgressBar bar(front);
  if (!arguments.has("--rate")) return generate(spec, arguments.text("DIR"), threads, front.progress);

  Duration most_late{};
  const auto note_delay = [&](const Arrival& one) { most_late = std::max(most_late, one.appeared - one.scheduled); };
  DatasetManifest manifest =
      replay(spec, arguments.text("DIR"), {decimal_flag(arguments, "--rate", 0), arguments.number("--burst", 1)},
             note_delay, front.progress);
  front.say(formatted("files appeared at most {} after they were due", format_duration(most_late)));
  return manifest;
}

Exit run_gen(const Arguments& arguments, Front& front) {
  if (arguments.has("--list")) {
    list_datasets(arguments.has("--json"), front);
    return Exit::done;
  }
  if (!arguments.has("DIR"))
    fail(Exit::usage, "gen needs a dataset and a folder; `freshet gen --list` names the datasets");
  const auto start = std::chrono::steady_clock::now();
  const DatasetManifest manifest = write_dataset(arguments, front);
  if (arguments.has("--json")) {
    front.print(manifest.json() + '\n');
  } else {
    front.say(formatted("wrote {} with {} ({}) in {}", counted(manifest.tree.files, "file"),
                        counted(manifest.rows, "row"), format_bytes(manifest.stored_bytes),
                        format_duration(std::chrono::steady_clock::now() - start)));
  }
  return Exit::done;
}

}  // namespace

Command gen_command() {
  return {
      .name = "gen",
      .summary = "Write a seeded dataset of JSON or CSV files.",
      .examples = {"freshet gen --list", "freshet gen large-json landing/ --files 1",
                   "freshet gen tiny-csv landing/ --files 5000 --rate 100 --burst 50",
                   "freshet gen unseen-json landing/ --seed 7", "freshet gen empty tree/ --files 1000000 --tree deep",
                   "freshet gen orders.toml landing/"},
      .parameters = {{.name = "NAME", .help = "A built-in dataset, or a spec that ends in .toml.", .optional = true},
                     {.name = "DIR",
                      .help = "A new or empty folder, or one that holds only an earlier dataset.",
                      .optional = true},
                     {"--list", "", "Name the built-in datasets."},
                     {"--files", "N",
                      "The count of files. The size that the spec states, of all files or of each, is kept."},
                     {"--bytes", "SIZE",
                      "The text of all files, before compression, such as 100MB. With 0 the files are empty."},
                     {"--tree", "SHAPE", "The folders: flat, dated, deep or skewed."},
                     {"--seed", "S", "The same seed gives the same bytes."},
                     {"--threads", "T", "Default: every core."},
                     {"--rate", "R", "Let R files a second arrive, each whole, by a rename."},
                     {"--burst", "N", "With --rate, let them arrive N at a time."},
                     {"--json", "", "Print the dataset's manifest."}},
      .run = run_gen};
}

}  // namespace freshet
