#include "engine/ingest/copy.h"

#include <algorithm>
#include <mutex>
#include <unordered_map>
#include <unordered_set>

#include "engine/base/text.h"
#include "engine/discovery/path_filter.h"
#include "engine/ingest/admission.h"
#include "engine/ingest/batch_checks.h"
#include "engine/ingest/batch_limit.h"
#include "engine/ingest/changes.h"

namespace freshet {
namespace {

/// Finds records as they will be once the batch's renames are committed.
class Records {
 public:
  Records(const Flow& flow, const Work& work) : reader_(flow.ledger()) {
    for (const FileRecord& record : work.settled) settled_[record.path] = &record;
  }

  /// Nothing for a name that is free.
  std::optional<FileRecord> live(const std::string& path) {
    const auto moved = settled_.find(path);
    std::optional<FileRecord> record = moved != settled_.end() ? *moved->second : reader_.find(path);
    return record && record->state != FileState::freed ? record : std::nullopt;
  }

 private:
  Ledger::Reader reader_;
  std::unordered_map<std::string_view, const FileRecord*> settled_;
};

/// One commit cannot be made in batches.
void check_memory(const Flow& flow, uint64_t files) {
  const uint64_t needed_bytes = files * kBatchFileBytes;
  if (needed_bytes <= flow.settings().resources.memory_bytes) return;
  fail(
      "one COPY INTO of {} needs a --memory of more than {}, so nothing was copied; raise that, copy in parts with "
      "PATTERN, or use `freshet load`, which makes batches",
      counted(files, "file"), format_bytes(needed_bytes));
}

/// Takes out the loaded files that have grown or were rewritten, and returns how many there were.
size_t leave_changed_files(CopyPlan& plan, Records& records) {
  const auto is_loaded = [&](const std::string& path) {
    const std::optional<FileRecord> record = records.live(path);
    return record && holds_content(*record);
  };
  return std::erase_if(plan.work.files, [&](const WorkFile& file) { return file.known && is_loaded(file.path); }) +
         std::erase_if(plan.holds, [&](const Hold& hold) { return is_loaded(hold.path); });
}

std::vector<std::string> selected_paths(const Flow& flow) {
  const LoadSettings& settings = flow.settings();
  const bool goes_by_time = settings.plan.modified_after_ns || settings.plan.modified_before_ns;
  std::mutex mutex;
  std::vector<std::string> paths;
  ListVisitor visitor;
  visitor.files = [&](const ListedBatch& batch) {
    const std::vector<FileStat> stats = goes_by_time ? batch.stat_all() : std::vector<FileStat>();
    const std::scoped_lock lock(mutex);
    for (size_t index = 0; index < batch.files.size(); ++index) {
      if (goes_by_time && !is_in_time(settings.plan, stats[index].version)) continue;
      paths.push_back(formatted("{}{}", batch.folder, batch.files[index].name));
    }
  };
  const ListSettings how{.threads = settings.resources.threads, .stop = &flow.progress().stop};
  if (!list_source(flow.source(), how, visitor)) throw Stopped();
  return paths;
}

/// They come under new labels, so that their earlier rows stay whatever replaces the new ones.
void add_loaded_files(const Flow& flow, Work& work, Records& records) {
  std::unordered_set<std::string> planned;
  for (const WorkFile& file : work.files) planned.insert(file.path);
  for (std::string& path : selected_paths(flow)) {
    const std::optional<FileRecord> record = planned.contains(path) ? std::nullopt : records.live(path);
    if (!record) continue;
    const FileRecord next{.path = path, .generation = next_generation(*record)};
    work.files.push_back({std::move(path), std::make_shared<FileRecord>(next)});
    ++flow.progress().files_found;
  }
  std::ranges::sort(work.files, {}, &WorkFile::path);
}

void say_missing_files(const Flow& flow, const CopyPlan& plan, Records& records) {
  for (const std::string& path : flow.settings().statement.copy->files) {
    if (std::ranges::binary_search(plan.work.files, path, {}, &WorkFile::path) ||
        std::ranges::contains(plan.holds, path, &Hold::path) || records.live(path)) {
      continue;
    }
    flow.progress().say(formatted("FILES names {}, which is missing or not selected", printable(path)));
  }
}

}  // namespace

CopyPlan plan_copy(Flow& flow, Planner& planner) {
  const CopySettings& copy = *flow.settings().statement.copy;
  check_memory(flow, planner.backlog());
  CopyPlan plan{.holds = planner.holds()};
  while (std::optional<Work> work = planner.next()) {
    if (plan.work.files.empty()) plan.work.files.swap(work->files);
    std::ranges::move(work->files, std::back_inserter(plan.work.files));
    std::ranges::move(work->settled, std::back_inserter(plan.work.settled));
  }
  Records records(flow, plan.work);
  const size_t changed = leave_changed_files(plan, records);
  if (copy.force) add_loaded_files(flow, plan.work, records);
  if (changed > 0 && !copy.force) {
    flow.progress().say(formatted("{} changed after loading; COPY INTO skips such files, and `freshet load` does not",
                                  counted(changed, "file")));
  }
  PathFilter filter(copy.globs);
  std::erase_if(plan.work.files, [&](const WorkFile& file) { return !filter.takes(file.path); });
  std::erase_if(plan.holds, [&](const Hold& hold) { return !filter.takes(hold.path); });
  check_memory(flow, plan.work.files.size());
  say_missing_files(flow, plan, records);
  check_readable_files(copy, plan.holds);
  return plan;
}

BatchResult copy_files_in(Flow& flow, Planner& planner, const RunObserver& observer) {
  CopyPlan plan = plan_copy(flow, planner);
  if (plan.work.files.empty() && plan.work.settled.empty()) return {.holds = std::move(plan.holds)};
  FileBatch batch(flow, plan.work, {.min_files = flow.settings().min_files});
  do batch.execute();
  while (!batch.commit());
  BatchResult total{.holds = std::move(plan.holds)};
  batch.report(total, 0, observer.committed);
  return total;
}

}  // namespace freshet
