// Tasks are to a batch what threads are to `execute`. Each settles the types of its own slice of the files, and replies
// with its evidence and its data files. The driver merges the evidence into the batch's plan. A slice whose own plan
// disagrees with that is read again, starting from the batch's evidence; one that only lacks columns stays.

#include "engine/ingest/scatter/scattered_execution.h"

#include <algorithm>
#include <map>
#include <ranges>

#include "engine/base/background.h"
#include "engine/base/text.h"
#include "engine/ingest/scatter/cluster.h"
#include "engine/ingest/scatter/round.h"
#include "engine/ingest/scatter/slices.h"
#include "engine/io/cloud/bucket.h"
#include "engine/io/paths.h"

namespace freshet {
namespace {

class ScatteredExecution {
 public:
  ScatteredExecution(const Flow& flow, const Job& job, TableDestination& destination)
      : flow_(flow), job_(job), destination_(destination), has_failed_(job.files.size()) {
    const ScatterSettings& scatter = flow.settings().scatter;
    for (const FileSlice& files : slice_files(job.files, is_remote(job.root), scatter.cluster->slots(), scatter.tasks))
      slices_.push_back({files});
  }
  ScatteredExecution(const ScatteredExecution&) = delete;
  ScatteredExecution& operator=(const ScatteredExecution&) = delete;
  ~ScatteredExecution() { discard_all(); }

  Execution run() {
    for (int redos = 0;; ++redos) {
      build_missing();
      // A file that taught the evidence and is now held back must leave no trace in the schema.
      if (redos > 0 && std::exchange(has_new_failure_, false)) {
        discard_all();
        evidence_ = {};
        build_missing();
      }
      has_new_failure_ = false;
      Plan plan = make_plan(job_.rules.schema, evidence_);
      if (!discard_wrong(plan)) return result(std::move(plan));
      check_redos(redos);
    }
  }

 private:
  struct Slice {
    FileSlice files;
    std::string host;
    std::optional<BuildReply> built;
  };

  BuildOrder order() const {
    const KnownSource& source = flow_.ledger().source();
    BuildOrder order{.rules = job_.rules,
                     .table_rules = job_.table_rules,
                     .sieve = job_.sieve,
                     .read = job_.read,
                     .resources = job_.resources,
                     .reading = job_.reading,
                     .patient = job_.patient,
                     .source = {.id = source.id, .ordinal = source.ordinal},
                     .table = flow_.storage().location(),
                     .lock = flow_lock(source.id),
                     .layout = destination_.layout(),
                     .bad_folder = destination_.bad_folder(),
                     .evidence = evidence_};
    std::string& row_schema = order.read.records.xml.row_schema_path;
    if (!row_schema.empty()) row_schema = canonical_path(row_schema);
    return order;
  }

  auto files_to_read(const Slice& slice) const {
    return std::views::iota(slice.files.begin, slice.files.end) |
           std::views::filter([this](uint32_t file) { return !has_failed_[file]; });
  }

  void build_missing() {
    std::vector<Slice*> missing;
    std::vector<std::string> tasks;
    for (Slice& slice : slices_) {
      if (slice.built) continue;
      BuildTask task{.indexes = files_to_read(slice) | std::ranges::to<std::vector>()};
      task.files.reserve(task.indexes.size());
      for (const uint32_t file : task.indexes) task.files.push_back(job_.files[file]);
      tasks.push_back(pack_message(task));
      missing.push_back(&slice);
    }
    run_round(flow_, order(), std::move(tasks), [&](size_t task, TaskReply& reply) {
      Slice& slice = *missing[task];
      slice.host = std::move(reply.host);
      slice.built = std::get<BuildReply>(std::move(reply.result));
      note_failures(slice);
      evidence_.merge(unpack_message<Evidence>(slice.built->evidence));
    });
  }

  /// A file that failed is not tried again, as on one machine.
  void note_failures(Slice& slice) {
    std::span<const uint32_t> loaded = slice.built->loaded_indexes;
    std::span<Hold> holds = slice.built->holds;
    if (!loaded.empty()) check_is_no_copy(slice, job_.files[loaded.front()].path, slice.built->loaded.front().version);
    if (!holds.empty()) check_is_no_copy(slice, holds.front().path, holds.front().version);
    for (const uint32_t file : files_to_read(slice)) {
      if (!loaded.empty() && loaded.front() == file) {
        loaded = loaded.subspan(1);
        continue;
      }
      const std::string& path = job_.files[file].path;
      has_failed_[file] = has_new_failure_ = true;
      if (!holds.empty() && holds.front().path == path) {
        holds_.emplace(file, std::move(holds.front()));
        holds = holds.subspan(1);
      } else if (steady_version(path)) {
        fail_unshared(slice.host, job_.root, "the worker does not see " + printable(path));
      }
    }
  }

  /// A file as the driver sees it, if it has been so since before any task ran.
  std::optional<FileVersion> steady_version(std::string_view path) const {
    const FileStat now = stat_source_file(job_.root, path);
    return now.error == 0 && now.version.ctime_ns < start_ns_ ? std::optional(now.version) : std::nullopt;
  }

  /// Hosts may number one file differently, and one may not have seen a change yet; but not both.
  void check_is_no_copy(const Slice& slice, std::string_view path, const FileVersion& theirs) const {
    if (theirs.is_object() || theirs == FileVersion()) return;
    const std::optional<FileVersion> ours = steady_version(path);
    if (ours && ours->inode != theirs.inode && (ours->size != theirs.size || ours->mtime_ns != theirs.mtime_ns))
      fail_unshared(slice.host, job_.root, "the worker has another " + printable(path));
  }

  /// Returns whether there were any.
  bool discard_wrong(const Plan& plan) {
    return discard_if([&](const BuildReply& built) {
      Evidence own;
      own.merge(unpack_message<Evidence>(built.evidence));
      return !share_stands(job_, make_plan(job_.rules.schema, own), plan, destination_) || !built.is_built;
    });
  }

  void discard_all() {
    discard_if([](const BuildReply&) { return true; });
  }

  bool discard_if(const std::function<bool(const BuildReply&)>& is_wrong) {
    std::vector<Slice*> wrong;
    for (Slice& slice : slices_) {
      if (slice.built && is_wrong(*slice.built)) wrong.push_back(&slice);
    }
    TableDestination::Files files;
    for (Slice* slice : wrong) {
      files.data.append_range(slice->built->files.data);
      files.bad.append_range(slice->built->files.bad);
      slice->built.reset();
    }
    TableDestination::remove(flow_.storage(), files);
    return !wrong.empty();
  }

  /// No commit may name a file that only a worker can see.
  void check_files_are_here() const {
    const Storage& table = flow_.storage();
    for_each_in_flight(slices_.size(), is_remote(table.location()) ? kRequestsInFlight : 1, [&](size_t index) {
      const Slice& slice = slices_[index];
      const auto check = [&](const std::string& path, std::optional<uint64_t> bytes) {
        if (const std::optional<FileVersion> found = table.stat(path);
            !found || found->size != bytes.value_or(found->size))
          fail_unshared(slice.host, table.location(),
                        "the driver does not see " + printable(path) + " as it was written");
      };
      for (const NewFile& file : slice.built->files.data) check(file.path, file.summary.bytes);
      for (const std::string& path : slice.built->files.bad) check(path, std::nullopt);
    });
  }

  Execution result(Plan plan) {
    check_files_are_here();
    std::ranges::sort(slices_, {}, [](const Slice& slice) { return slice.files.begin; });
    Share sum{.execution = {.plan = std::move(plan)}};
    Execution& execution = sum.execution;
    execution.loaded.reserve(job_.files.size());
    for (Slice& slice : slices_) {
      BuildReply built = std::exchange(slice.built, std::nullopt).value();
      destination_.files().data.append_range(built.files.data);
      destination_.files().bad.append_range(built.files.bad);
      for (auto [record, file] : std::views::zip(built.loaded, built.loaded_indexes))
        execution.loaded.emplace_back(std::move(record)).path = job_.files[file].path;
      execution.loaded_indexes.append_range(built.loaded_indexes);
      execution.bytes_read += built.bytes_read;
      execution.tally.merge(built.tally);
      execution.breaches.merge(built.breaches);
      sum.saw_rows |= built.saw_rows;
    }
    execution.holds.assign_range(holds_ | std::views::values);
    flow_.progress().files_done += job_.files.size();
    return conclude_shares(job_, std::move(sum), destination_);
  }

  const Flow& flow_;
  const Job& job_;
  TableDestination& destination_;
  const int64_t start_ns_ = now_ns();
  std::vector<Slice> slices_;
  Evidence evidence_;
  std::vector<bool> has_failed_;
  bool has_new_failure_ = false;
  std::map<uint32_t, Hold> holds_;
};

}  // namespace

Execution execute_scattered(const Flow& flow, const Job& job, TableDestination& destination) {
  return ScatteredExecution(flow, job, destination).run();
}

}  // namespace freshet
