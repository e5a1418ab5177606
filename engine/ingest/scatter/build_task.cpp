// `execute` numbers a job's files from 0, and types depend on the order of the files in which keys first stood. So a
// task's job has its own files and a placeholder for each other one that the batch's evidence names, in the batch's
// order, and the numbers are translated on the way in and out.

#include "engine/ingest/scatter/build_task.h"

#include <algorithm>

#include "engine/ingest/scatter/round.h"
#include "engine/ledger/ledger.h"

namespace freshet {
namespace {

using FileIndexVisitor = std::function<void(uint32_t& file)>;

void visit_file_index(uint32_t& file, const FileIndexVisitor& visit) {
  if (file != UINT32_MAX) visit(file);
}

void visit_file_indexes(Evidence& evidence, const FileIndexVisitor& visit) {
  visit_file_index(evidence.first.file, visit);
  for (Evidence::Declaration& declaration : evidence.declared) visit_file_index(declaration.file, visit);
  for (Evidence::Lesson& lesson : evidence.lessons) visit_file_index(lesson.file, visit);
  for (std::vector<Evidence>* inner :
       {&evidence.members, &evidence.element, &evidence.overflow, &evidence.entries, &evidence.markup}) {
    for (Evidence& one : *inner) visit_file_indexes(one, visit);
  }
}

void visit_file_indexes(Execution& execution, const FileIndexVisitor& visit) {
  std::ranges::for_each(execution.loaded_indexes, visit);
  Tally& tally = execution.tally;
  Breaches& breaches = execution.breaches;
  for (RecordPlace* place :
       {&tally.first_bad.place, &tally.first_rescued, &breaches.of_contract.first.place, &breaches.fatal.first.place}) {
    visit_file_index(place->file, visit);
  }
  for (auto& [path, misfits] : tally.misfits) visit_file_index(misfits.first.file, visit);
  for (auto& [title, broken] : breaches.counted) visit_file_index(broken.first.place.file, visit);
}

/// Before the driver hears of them: it cannot flush another machine's cache.
void make_files_durable(Storage& storage, const TableDestination::Files& files) {
  std::vector<std::string> paths = files.bad;
  for (const NewFile& file : files.data) paths.push_back(file.path);
  if (!paths.empty()) storage.sync_names(paths);
}

}  // namespace

BuildReply run_build_task(const std::string& root, BuildOrder order, BuildTask task, Progress& progress) {
  const std::unique_ptr<Storage> storage = open_storage(order.table);
  if (!storage->stat(order.lock)) fail_unshared({}, order.table, "the worker does not see the driver's lock there");

  std::vector<uint32_t> in_batch = task.indexes;
  visit_file_indexes(order.evidence, [&](const uint32_t& file) { in_batch.push_back(file); });
  std::ranges::sort(in_batch);
  in_batch.erase(std::ranges::unique(in_batch).begin(), in_batch.end());
  const auto in_job = [&](uint32_t file) -> uint32_t {
    return std::ranges::lower_bound(in_batch, file) - in_batch.begin();
  };
  visit_file_indexes(order.evidence, [&](uint32_t& file) { file = in_job(file); });
  Evidence foreseen;
  foreseen.merge(order.evidence);
  std::vector<WorkFile> files(in_batch.size());
  for (size_t own = 0; own < task.files.size(); ++own) files[in_job(task.indexes[own])] = std::move(task.files[own]);

  const Job job{
      .root = root,
      .files = files,
      .append_label = [&](std::string& out, const FileRecord& record) { append_label(out, order.source, record); },
      .rules = std::move(order.rules),
      .read = std::move(order.read),
      .resources = order.resources,
      .reading = order.reading,
      .patient = order.patient,
      .foreseen = &foreseen,
      .sieve = std::move(order.sieve),
      .table_rules = std::move(order.table_rules)};
  TableDestination destination(*storage, order.layout, order.bad_folder, job);
  Share share = execute_share(job, destination, progress);
  make_files_durable(*storage, destination.files());

  Execution& execution = share.execution;
  const auto to_batch = [&](uint32_t& file) { file = in_batch[file]; };
  visit_file_indexes(share.evidence, to_batch);
  visit_file_indexes(execution, to_batch);
  for (FileRecord& record : execution.loaded) record.path.clear();
  return {.loaded = std::move(execution.loaded),
          .loaded_indexes = std::move(execution.loaded_indexes),
          .holds = std::move(execution.holds),
          .bytes_read = execution.bytes_read,
          .tally = std::move(execution.tally),
          .breaches = std::move(execution.breaches),
          .evidence = pack_message(share.evidence),
          .saw_rows = share.saw_rows,
          .is_built = share.is_built,
          .files = destination.hand_over()};
}

}  // namespace freshet
