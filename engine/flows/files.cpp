#include "engine/flows/files.h"

#include <algorithm>
#include <filesystem>

#include "engine/base/error.h"
#include "engine/base/units.h"
#include "engine/discovery/path_filter.h"
#include "engine/flows/file_census.h"
#include "engine/flows/option_value.h"
#include "engine/flows/options.h"
#include "engine/io/cloud/location.h"
#include "engine/io/paths.h"

namespace freshet {
namespace {

/// Filters, counts and prints reports.
class FileListing {
 public:
  FileListing(const FilesQuery& query, const Printer& printer)
      : as_json_(query.as_json),
        filter_(query.globs),
        printer_(printer),
        table_({{"state"}, {"rows", true}, {"bad", true}, {"path"}, {"reason"}}, printer) {
    for (const std::string& list : query.states) {
      for (const std::string& name : split_list(list)) wanted_.push_back(state_named(name));
    }
  }

  /// `folder` goes before the path in the text form, to tell sources apart.
  void add(const std::string& source, std::string_view folder, const FileReport& file) {
    const auto state = static_cast<size_t>(file.standing);
    if (!filter_.takes(file.path)) return;
    ++counts_[state];
    if (!wanted_.empty() && !std::ranges::contains(wanted_, state)) return;
    if (as_json_) {
      printer_(JsonLine()
                   .path("path", file.path)
                   .text("state", names_[state])
                   .text_or_null("reason", file.reason)
                   .number("rows", file.rows)
                   .number("bad_records", file.bad_records)
                   .number("bytes", file.bytes)
                   .json("batch", file.batch == 0 ? "null" : std::to_string(file.batch))
                   .text("source", source)
                   .line());
    } else {
      const auto count = [&](uint64_t number) { return file.batch == 0 ? "" : format_count(number); };
      table_.add(
          {names_[state], count(file.rows), count(file.bad_records), std::string(folder) + file.path, file.reason});
    }
  }

  /// The counts, or "" if there was no file.
  std::string finish() {
    table_.finish();
    std::string line;
    for (size_t state = 0; state < names_.size(); ++state) {
      if (counts_[state] == 0) continue;
      line += formatted("{}{} {}", line.empty() ? "" : ", ", format_count(counts_[state]), names_[state]);
    }
    return line;
  }

 private:
  static size_t state_named(std::string_view name) {
    try {
      return parse_value(ValueKind::choice, name, kStandingNames).number;
    } catch (const Error& error) {
      fail(Exit::usage, "--only: {}", error.what());
    }
  }

  const std::vector<std::string> names_ = split_list(kStandingNames, '|');
  std::vector<uint64_t> counts_ = std::vector<uint64_t>(names_.size());
  std::vector<size_t> wanted_;
  bool as_json_;
  PathFilter filter_;
  const Printer& printer_;
  TextTable table_;
};

/// `path` below `root`, or nothing if it lies elsewhere. A relative one is taken from the working folder if that leads
/// into the source, and otherwise from the source.
std::optional<std::string> below_source(const std::string& path, const std::string& root) {
  namespace fs = std::filesystem;
  if (path.empty()) return "";
  if (is_remote(path)) return location_below(path, root);
  const fs::path whole = fs::absolute(path).lexically_normal();
  std::error_code ignored;
  // The last name is kept, since it may be a link that is the file in question.
  fs::path below = (fs::weakly_canonical(whole.parent_path(), ignored) / whole.filename()).lexically_relative(root);
  const auto leaves = [](const fs::path& relative) { return relative.empty() || *relative.begin() == ".."; };
  if (leaves(below)) below = fs::path(path).lexically_normal();
  if (below.is_absolute() || leaves(below)) return std::nullopt;
  std::string text = below.string();
  if (text.ends_with('/')) text.pop_back();
  return text == "." ? "" : text;
}

/// A source whose every file was held has committed nothing, so only its holds tell of it. Returns whether any did.
bool add_uncommitted_holds(const DeltaTable& table, const LoadSettings& settings, const std::string& why,
                           FileListing& listing) {
  bool found = false;
  for (const std::string& id : uncommitted_flows(table.storage(), sources_of(table))) {
    if (!settings.source_id.empty() && id != settings.source_id) continue;
    for (const Hold& hold : read_holds(table.storage(), id)) {
      found = true;
      if (why.empty() || why == hold.path || why.ends_with('/' + hold.path)) listing.add(id, {}, report_of(hold));
    }
  }
  return found;
}

void add_sources(const LoadSettings& settings, const std::string& why, FileListing& listing, Progress& progress) {
  const auto flows = open_flows(settings, Purpose::inspect, progress, [&](const KnownSource& source) {
    LoadSettings stored = settings_from({}, source.options);
    stored.state = settings.state;
    return stored;
  });
  for (const auto& flow : flows) {
    if (flow->restore()) {
      progress.say(
          formatted("a RESTORE may have taken away the rows of batch {} and later: run `freshet reload` or "
                    "`freshet skip`",
                    flow->restore()->first_batch));
    }
    const auto path = below_source(why, flow->root());
    if (!path) continue;
    const std::string folder = flows.size() > 1 ? flow->root() + '/' : "";
    take_census(*flow, *path, [&](const FileReport& file) { listing.add(flow->ledger().source().id, folder, file); });
  }
}

}  // namespace

std::string print_files(const LoadSettings& settings, const FilesQuery& query, const Printer& printer,
                        Progress& progress) {
  FileListing listing(query, printer);
  const auto storage = open_storage(settings.table);
  const DeltaTable table(*storage);
  const bool has_holds = add_uncommitted_holds(table, settings, query.why, listing);
  if (!has_holds || (settings.source_id.empty() && !sources_of(table).empty())) {
    add_sources(settings, query.why, listing, progress);
  }
  const std::string counts = listing.finish();
  if (counts.empty() && !query.why.empty()) {
    fail("{} is not in a source of {}, and was never loaded from one", query.why, settings.table);
  }
  return counts.empty() ? "No files" : counts;
}

}  // namespace freshet
