// Three things know about a file: the ledger, the last run's holds, and the source as it is now. A look at the source
// keeps a report only where the ledger's record is not the whole story; the ledger then supplies the rest. No file is
// read, so what a load would make of a new or changed one is left open.

#include "engine/flows/file_census.h"

#include <algorithm>
#include <cstring>
#include <map>
#include <mutex>

#include "engine/base/error.h"
#include "engine/ingest/changes.h"

namespace freshet {
namespace {

FileReport recorded_report(const FileRecord& record) {
  FileReport report{.path = record.path,
                    .bytes = record.bytes,
                    .rows = record.rows,
                    .bad_records = record.bad_records,
                    .batch = record.batch};
  switch (record.state) {
    case FileState::loaded:
      break;
    case FileState::adopted:
      report.reason = "adopted: another tool put its rows in the table";
      break;
    case FileState::skipped:
      report.standing = Standing::skipped;
      report.reason = "dismissed by `freshet skip`, --on-change ignore or includeExistingFiles=false";
      break;
    case FileState::freed:
      report.standing = Standing::freed;
      report.reason = "renamed or cleaned away after it was loaded; a new file may take the name";
      break;
  }
  return report;
}

bool looks_the_same(const FileVersion& left, const FileVersion& right) {
  if (left.is_object() && right.is_object()) return is_unchanged(left, right);
  return left.size == right.size && left.mtime_ns == right.mtime_ns;
}

bool is_at_or_below(std::string_view path, std::string_view top) {
  return top.empty() || path == top || (path.starts_with(top) && path[top.size()] == '/');
}

class Census {
 public:
  Census(const Flow& flow, const std::string& path)
      : flow_(flow), top_(path), holds_(read_holds(flow.storage(), flow.ledger().source().id)) {}

  void look_at_source() {
    const ListVisitor visitor{.files = [&](const ListedBatch& batch) { look_at(batch); },
                              .held = [&](const Omitted& omitted) { note(omitted, Standing::held); },
                              .skipped = [&](const Omitted& omitted) { note(omitted, Standing::skipped); }};
    try {
      list_paths(flow_.source(), {{top_, top_.empty() ? "" : top_ + '/'}}, {}, visitor);
    } catch (const Error& error) {
      if (error.system_code() == 0) throw;
      flow_.progress().say(formatted("{}; only what earlier runs saw is shown", error.what()));
      for (const Hold& hold : holds_) {
        if (is_at_or_below(hold.path, top_)) note(report_of(hold));
      }
    }
  }

  void report(const std::function<void(const FileReport&)>& take) {
    flow_.ledger().for_each([&](const StoredRecord& stored) {
      const std::string path = formatted("{}{}{}", stored.folder, stored.folder.empty() ? "" : "/", stored.name);
      if (!is_at_or_below(path, top_)) return true;
      const auto seen = seen_.find(path);
      if (seen != seen_.end() && stored.state() == FileState::freed) return true;
      FileReport recorded = recorded_report(stored.decode());
      if (seen == seen_.end()) {
        take(recorded);
        return true;
      }
      // A loaded file stays loaded when the selection no longer takes its name.
      if (seen->second.standing != Standing::skipped) {
        recorded.standing = seen->second.standing;
        recorded.reason = std::move(seen->second.reason);
      }
      seen->second = std::move(recorded);
      return true;
    });
    for (const auto& [path, file] : seen_) take(file);
  }

 private:
  void look_at(const ListedBatch& batch) {
    if (batch.files.empty()) return;
    const std::string& marker = flow_.settings().plan.wait_for;
    const bool released = marker.empty() || batch.has_here_or_above(marker);
    const std::vector<FileStat> stats = batch.stat_all();
    Ledger::Reader reader(flow_.ledger());
    for (size_t i = 0; i < stats.size(); ++i) {
      const std::string path = formatted("{}{}", batch.folder, batch.files[i].name);
      if (stats[i].error == 0) {
        judge(path, stats[i].version, reader.find(path), released);
      } else if (stats[i].error != ENOENT) {
        note({path, Standing::held, std::strerror(stats[i].error)});
      }
    }
  }

  void judge(const std::string& path, const FileVersion& now, const std::optional<FileRecord>& record, bool released) {
    const PlanSettings& plan = flow_.settings().plan;
    const auto hold = std::ranges::lower_bound(holds_, path, {}, &Hold::path);
    const bool was_held = hold != holds_.end() && hold->path == path;
    const bool is_known = record && record->state != FileState::freed;
    if (was_held && (hold->version == FileVersion() || looks_the_same(hold->version, now))) {
      note(report_of(*hold));
    } else if (is_known && looks_the_same(record->version, now)) {
      return;
    } else if (now.mtime_ns <= plan.modified_after_ns.value_or(INT64_MIN) ||
               now.mtime_ns >= plan.modified_before_ns.value_or(INT64_MAX)) {
      note({path, Standing::skipped, "its time is outside modifiedAfter or modifiedBefore"});
    } else if (!released) {
      note({path, Standing::waiting, formatted("its folder has no {} yet (--wait-for)", plan.wait_for)});
    } else if (is_known || was_held) {
      note({path, Standing::waiting, "it has changed since the last load; the next one will look at it"});
    } else {
      note({path, Standing::waiting, "it is new; the next load will read it"});
    }
  }

  void note(const Omitted& omitted, Standing standing) {
    const std::string path(omitted.path);
    // `skip` can dismiss a link or an unreadable file, which the listing goes on naming.
    const auto record = standing == Standing::held ? flow_.ledger().find(path) : std::nullopt;
    if (!record || record->state != FileState::skipped) note({path, standing, omitted.reason()});
  }

  void note(FileReport file) {
    const std::scoped_lock lock(mutex_);
    FileReport& slot = seen_[file.path];
    slot = std::move(file);
  }

  const Flow& flow_;
  const std::string top_;
  const std::vector<Hold> holds_;
  std::mutex mutex_;
  std::map<std::string, FileReport> seen_;
};

}  // namespace

FileReport report_of(const Hold& hold) {
  return {hold.path, hold.waiting ? Standing::waiting : Standing::held, hold.reason};
}

std::vector<std::string> uncommitted_flows(const Storage& storage, const std::vector<KnownSource>& known) {
  std::vector<std::string> ids;
  for (const StoredFile& folder : storage.list(kLedgerFolder)) {
    if (folder.is_folder && !std::ranges::contains(known, folder.name, &KnownSource::id)) ids.push_back(folder.name);
  }
  return ids;
}

void take_census(const Flow& flow, const std::string& path, const std::function<void(const FileReport&)>& take) {
  Census census(flow, path);
  census.look_at_source();
  census.report(take);
}

}  // namespace freshet
