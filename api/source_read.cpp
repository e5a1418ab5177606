#include "api/source_read.h"

#include <algorithm>

#include "cli/cloud_commands.h"
#include "cli/option_flags.h"
#include "cli/parameters.h"
#include "engine/base/text.h"
#include "engine/flows/summary.h"

namespace freshet {
namespace {

const std::vector kReadScopes = {OptionScope::selection, OptionScope::reading, OptionScope::running};
constexpr auto kReadLimits = std::to_array<std::string_view>({"max-bad", "max-rescued", "compat"});

/// No command line has it, since its result is memory.
const Command& read_command() {
  static const Command* const command = new Command(with_cloud_flags(
      {.name = "read",
       .parameters = with_flags(with_options({kSourceParameter, {"--sample", "SIZE|all"}}, kReadScopes),
                                {"max-bad", "max-rescued", "compat"}),
       .run = [](const Arguments&, Front&) { return Exit::done; }}));
  return *command;
}

SampleSettings sample_of(const Arguments& arguments) {
  if (equals_ignoring_case(arguments.text("--sample"), "all")) return {std::nullopt};
  return {arguments.number("--sample", SampleSettings().bytes.value(), ValueKind::bytes)};
}

std::string report_json(const RowsReport& report) {
  std::vector<std::string> bad;
  bad.reserve(report.bad.size());
  for (const auto& [path, record] : report.bad) {
    bad.push_back(JsonLine()
                      .path("path", path)
                      .number("line", record.place.line)
                      .text("reason", record.reason)
                      .text("record", record.text)
                      .str());
  }
  std::vector<std::string> held;
  held.reserve(report.holds.size());
  for (const Hold& hold : report.holds) {
    held.push_back(JsonLine().path("path", hold.path).text("reason", hold.reason).str());
  }
  return summary_json(report.summary).array("bad", bad).array("held", held).line();
}

}  // namespace

SourceRead::SourceRead(const std::string& source, const std::vector<Keyword>& keywords)
    : arguments_(invocation_of(read_command(), {source}, keywords).arguments) {
  for (const auto& [name, text] : given_options(arguments_)) {
    const Option& option = option_named(name);
    if (option.key() == "ignoreCorruptFiles") skips_corrupt_files_ = checked_option(name, text).on();
    const bool is_ours =
        std::ranges::contains(kReadScopes, scope_of(option)) || std::ranges::contains(kReadLimits, option.flag);
    if (!is_ours) fail(Exit::usage, "{} is about a table or its loads, and read has neither", name);
  }
}

Exit SourceRead::open(Front& front) {
  const CloudScope scope(cloud_settings_of(arguments_, front));
  rows_.emplace(settings_of(arguments_), sample_of(arguments_), front.progress);
  check_holds(rows_->known_holds(), false);
  return Exit::done;
}

Exit SourceRead::read(const std::function<void(PackedRows)>& take, Front& front) {
  try {
    const CloudScope scope(cloud_settings_of(arguments_, front));
    const RowsReport report = rows_->read(take, front.progress);
    check_holds(report.holds, report.has_partial_file);
    const std::scoped_lock lock(mutex_);
    report_ = report_json(report);
    failure_.reset();
    return Exit::done;
  } catch (const std::exception& cause) {
    const std::scoped_lock lock(mutex_);
    if (!front.progress.stop) failure_.emplace(shown_error(cause));
    throw;
  }
}

std::string SourceRead::report() const {
  const std::scoped_lock lock(mutex_);
  if (failure_) throw ShownError(*failure_);
  return report_;
}

// A load tries such a file again. Here the caller would be left with a result that looks whole.
void SourceRead::check_holds(const std::vector<Hold>& holds, bool has_partial_file) const {
  const auto first = std::ranges::find(holds, false, &Hold::waiting);
  if (first == holds.end() || (skips_corrupt_files_ && !has_partial_file)) return;
  const auto others = std::ranges::count(holds, false, &Hold::waiting) - 1;
  fail(Exit::files_held, "cannot read {}: {}{}; {}", printable(first->path), first->reason,
       others > 0 ? formatted(" (and {})", counted(others, "more file")) : "",
       has_partial_file ? "rows of a damaged file were given already, so mend it or leave it out with glob"
                        : "ignoreCorruptFiles=true reads the other files");
}

}  // namespace freshet
