#include "engine/ingest/adopt.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <ranges>
#include <set>
#include <vector>

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/formats/text/contents.h"
#include "engine/ingest/changes.h"
#include "engine/ingest/flow.h"
#include "engine/io/file_input.h"
#include "engine/io/paths.h"

namespace freshet {
namespace {

using Paths = std::set<std::string, std::less<>>;

/// Other tools name files by absolute path or by URI. A line that is outside the source is left as it is.
std::string path_in_source(std::string_view line, const std::string& root) {
  std::string path(line);
  if (line.starts_with("file:/")) {
    line.remove_prefix(line.starts_with("file:///") ? 7 : 5);
    path = percent_decode(line);
  }
  if (is_remote(line)) return location_below(line, root).value_or(canonical_location(line));
  while (path.starts_with("./")) path.erase(0, 2);
  if (!path.starts_with('/')) return path;
  if (!is_within(path, root)) path = join_path(canonical_path(parent_of(path)), name_part(path));
  return is_within(path, root) ? std::string(path_below(path, root)) : path;
}

Paths read_list(const std::string& list_file, const std::string& root) {
  const std::string text = read_whole_file(list_file);
  Paths paths;
  for (const auto part : std::views::split(text, '\n')) {
    std::string_view line(part);
    if (line.ends_with('\r')) line.remove_suffix(1);
    // As a spreadsheet or an export to CSV saves it.
    if (line.starts_with(kByteOrderMark)) line.remove_prefix(kByteOrderMark.size());
    if (line.size() > 1 && line.starts_with('"') && line.ends_with('"')) line = line.substr(1, line.size() - 2);
    if (!line.empty()) paths.insert(path_in_source(line, root));
  }
  return paths;
}

class Adoption {
 public:
  Adoption(Flow& flow, const AdoptSettings& which) : flow_(flow), which_(which) {
    if (!which.list_file.empty()) listed_ = read_list(which.list_file, flow.root());
    // Some tools give paths as they are, and some as in a URI.
    for (const std::string& path : listed_) {
      if (path.contains('%')) decoded_.emplace(percent_decode(path), path);
    }
    summary_.source_id = flow.ledger().source().id;
  }

  AdoptSummary run() {
    ListVisitor visitor;
    visitor.files = [this](const ListedBatch& batch) { take(batch); };
    visitor.held = [this](const Omitted& omitted) {
      if (omitted.why != Omission::unreadable || which_.none) return;
      fail("{}: {}; nothing was adopted, since its files would load twice later", printable(omitted.path),
           omitted.reason());
    };
    const ListSettings listing{.threads = flow_.settings().resources.threads, .stop = &flow_.progress().stop};
    if (!list_source(flow_.source(), listing, visitor) || flow_.progress().stop) fail("stopped; nothing was adopted");

    leave_lookalikes();
    summary_.files_adopted = records_.size();
    summary_.files_missing = listed_.size() - std::min(listed_.size(), listed_found_);
    if (!listed_.empty() && listed_found_ == 0) {
      fail("no line of {} names a file of {}, such as {}; give paths below the source, or --none",
           printable(which_.list_file), printable(flow_.root()), excerpt(*listed_.begin()));
    }
    flow_.commit_records(records_, {.kind = BatchKind::adopt, .files = records_.size()});
    return summary_;
  }

 private:
  /// A line that names a file as it stands does not also name the one that it would decode to.
  void leave_lookalikes() {
    const size_t left = std::erase_if(records_, [&](const FileRecord& record) {
      const auto line = decoded_.find(record.path);
      return line != decoded_.end() && !listed_.contains(record.path) && found_undecoded_.contains(line->second);
    });
    summary_.files_left += left;
    listed_found_ -= left;
  }

  void take(const ListedBatch& batch) {
    const std::vector<FileStat> stats = batch.stat_all();
    Ledger::Reader reader(flow_.ledger());
    ContentCheck check(flow_.root());
    std::vector<FileRecord> adopted;
    uint64_t found = 0;
    uint64_t left = 0;
    for (size_t i = 0; i < batch.files.size() && !flow_.progress().stop; ++i) {
      const std::string path = std::string(batch.folder).append(batch.files[i].name);
      if (stats[i].error == ENOENT) continue;
      if (stats[i].error != 0) fail_system("examine", join_path(flow_.root(), path), stats[i].error);
      const bool named = listed_.contains(path) || decoded_.contains(path);
      found += named;
      if (path.contains('%') && listed_.contains(path)) {
        const std::scoped_lock lock(mutex_);
        found_undecoded_.insert(path);
      }
      const std::optional<FileRecord> own = reader.find(path);
      if (own && own->state != FileState::freed) continue;
      if (named || (which_.before_ns && stats[i].version.mtime_ns < *which_.before_ns)) {
        adopted.push_back({.path = path, .state = FileState::adopted, .version = stats[i].version});
        adopted.back().generation = own ? next_generation(*own) : 0;
        if (!check.is_remote()) add_hashes(check, adopted.back());
      } else {
        ++left;
      }
    }
    const std::scoped_lock lock(mutex_);
    std::ranges::move(adopted, std::back_inserter(records_));
    listed_found_ += found;
    summary_.files_left += left;
  }

  /// With hashes the file is known again when it is touched, copied or compressed. An object's tag must do, since
  /// they would take a download of everything.
  void add_hashes(ContentCheck& check, FileRecord& record) const {
    const auto hash_as = [&](std::string_view dialect) {
      try {
        const OpenSourceFile file = check.open(record.path);
        record.version = file.version;
        record.dialect = dialect;
        check.hash(file, record);
      } catch (const Error&) {
        record.hashes.clear();  // Its size and time must do.
      }
    };
    if (flow_.settings().read.format != FormatName::binary_file) hash_as({});
    // What cannot be unpacked is known by its bytes as they are.
    if (record.hashes.empty() && record.version.size > 0) hash_as(kVerbatim);
  }

  Flow& flow_;
  const AdoptSettings& which_;
  Paths listed_;
  /// The lines that hold a percent sign, by what they decode to.
  std::map<std::string, std::string> decoded_;

  std::mutex mutex_;
  std::vector<FileRecord> records_;
  Paths found_undecoded_;
  uint64_t listed_found_ = 0;
  AdoptSummary summary_;
};

}  // namespace

AdoptSummary adopt(const LoadSettings& settings, const AdoptSettings& which, Progress& progress) {
  if (int{which.before_ns.has_value()} + int{!which.list_file.empty()} + int{which.none} != 1) {
    fail(Exit::usage, "say which files the table holds with one of --before TIME, --from-list FILE and --none");
  }
  Flow flow(settings, Purpose::adopt, progress);
  return Adoption(flow, which).run();
}

}  // namespace freshet
