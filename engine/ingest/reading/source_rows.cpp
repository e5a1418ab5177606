#include "engine/ingest/reading/source_rows.h"

#include <algorithm>
#include <chrono>
#include <numeric>
#include <set>

#include "engine/base/text.h"
#include "engine/ingest/batch.h"
#include "engine/ingest/batch_checks.h"
#include "engine/ingest/query_rules.h"
#include "engine/ingest/reading/gatherer.h"
#include "engine/ingest/reading/read_messages.h"
#include "engine/ingest/reading/sample.h"
#include "engine/ingest/reading/sequencer.h"
#include "engine/ingest/table_rules.h"
#include "engine/ingest/text_cutter.h"

namespace freshet {
namespace {

// Shares of --memory: the text of a source that is read whole, and of a window; and the rows of either.
constexpr uint64_t kWholeShare = 4;
constexpr uint64_t kWindowShare = 16;
constexpr uint64_t kRowsShare = 3;
/// A file is read alone from this size on, where starting the threads again costs little.
constexpr uint64_t kAloneBytes = 8 * kMiB;
/// What a file takes in a job beside its text.
constexpr uint64_t kFileBytes = 512;
/// A block is a batch, and consumers pay for each.
constexpr uint32_t kBlockBytes = 512 * kKiB;

/// A stand-in would still take another type from its first value.
void settle_types(Type& type) {
  type.untyped = false;
  for (Field& field : type.fields) settle_types(field.type);
}

/// Makes places count files from the start of the source, rather than of a window that starts at `first`.
void shift_places(Execution& execution, uint32_t first) {
  const auto shift = [first](RecordPlace& place) { place.file += place.file == UINT32_MAX ? 0 : first; };
  shift(execution.tally.first_bad.place);
  shift(execution.tally.first_rescued);
  for (auto& [path, misfits] : execution.tally.misfits) shift(misfits.first);
  shift(execution.breaches.fatal.first.place);
  shift(execution.breaches.of_contract.first.place);
  for (auto& [title, broken] : execution.breaches.counted) shift(broken.first.place);
}

/// A load passes over a file that has gone, and finds it again if it was renamed. A reader never lists again.
void name_gone_files(const Job& job, Execution& execution) {
  if (execution.loaded.size() + execution.holds.size() == job.files.size()) return;
  std::set<std::string> held;
  for (const Hold& hold : execution.holds) held.insert(hold.path);
  for (uint32_t file = 0; file < job.files.size(); ++file) {
    const std::string& path = job.files[file].path;
    if (std::ranges::binary_search(execution.loaded_indexes, file) || held.contains(path)) continue;
    execution.holds.push_back({path, true, "it was deleted or renamed after the source was listed"});
  }
}

}  // namespace

/// One pass over the files, and its sums.
class SourceRows::Reading {
 public:
  Reading(const SourceRows& source, const std::function<void(PackedRows)>& take, Progress& progress)
      : source_(source),
        progress_(progress),
        memory_bytes_(source.settings_.resources.memory_bytes),
        outlet_{take, [this](std::span<const RejectedRecord> records) { keep_bad(records); }},
        report_{.holds = source.list_.holds} {}

  /// Reads all files as one batch, and returns their type. Throws Gatherer::Overflow.
  Type read_whole() {
    Gatherer gatherer(memory_bytes_ / kRowsShare);
    Execution execution = execute_on(0, files(), gatherer, gatherer);
    check_batch(source_.settings_, source_.job_, execution, 0);
    Type type = table_schema(execution.plan.type, nullptr, source_.settings_.schema.drop_all_null);
    gatherer.deliver(type, packer_, source_.settings_.resources.threads, outlet_);
    total_.plan = std::move(execution.plan);
    add(std::move(execution));
    return type;
  }

  void read_by_windows() {
    const std::vector<uint64_t>& sizes = source_.list_.text_bytes;
    for (size_t first = 0, end = 0; first < files(); first = end) {
      if (sizes[first] >= kAloneBytes) {
        read_alone(end++);
        continue;
      }
      for (uint64_t bytes = 0; end < files() && sizes[end] < kAloneBytes && bytes < memory_bytes_ / kWindowShare;) {
        bytes += sizes[end++] + kFileBytes;
      }
      read_together(first, end - first);
    }
    check_limits(source_.settings_);
  }

  RowsReport finish() && {
    std::ranges::sort(report_.holds, {}, &Hold::path);
    LoadSummary& summary = report_.summary;
    summary.files_waiting = std::ranges::count_if(report_.holds, &Hold::waiting);
    summary.files_held = report_.holds.size() - summary.files_waiting;
    summary.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
    say_what_was_read(source_.job_, total_, report_.holds, progress_);
    return std::move(report_);
  }

 private:
  size_t files() const { return source_.list_.files.size(); }

  Execution execute_on(size_t first, size_t count, Destination& destination, BlockOrder& order) {
    Job job = source_.job_;
    job.files = job.files.subspan(first, count);
    job.order = &order;
    first_file_ = first;
    Execution execution = execute(job, destination, progress_);
    shift_places(execution, first);
    name_gone_files(job, execution);
    return execution;
  }

  void read_together(size_t first, size_t count) {
    try {
      Gatherer gatherer(memory_bytes_ / kRowsShare);
      Execution execution = execute_on(first, count, gatherer, gatherer);
      gatherer.deliver(source_.type_, packer_, source_.settings_.resources.threads, outlet_);
      return add(std::move(execution));
    } catch (const Gatherer::Overflow&) {
      if (count == 1) return read_alone(first);
    }
    read_together(first, count / 2);
    read_together(first + count / 2, count - count / 2);
  }

  void read_alone(size_t file) {
    const std::string& path = source_.list_.files[file].path;
    const bool by_groups = is_columnar(format_for(source_.job_.read, path)) && !named_compressed(path);
    Sequencer sequencer(source_.type_, packer_, outlet_, memory_bytes_ / kWindowShare, by_groups);
    try {
      Execution execution = execute_on(file, 1, sequencer, sequencer);
      sequencer.finish();
      if (execution.loaded.empty() && sequencer.rows_given() > 0) {
        const std::string cause = execution.holds.front().reason;
        execution.holds = {{path, false, formatted("{}, after {}", cause, counted(sequencer.rows_given(), "row"))}};
        execution.tally.rows = sequencer.rows_given();
        report_.has_partial_file = true;
      }
      add(std::move(execution));
    } catch (const Sequencer::Contradiction&) {
      fail(Exit::schema_changed,
           "later records of {} show that rows which were given already must be read otherwise, as when dates turn out "
           "to have the day first; read it with sample=all, or say how with dateFormat or locale",
           printable(path));
    }
  }

  void add(Execution execution) {
    report_.summary.add(summary_of(execution));
    report_.holds.append_range(execution.holds);
    for (std::string& path : execution.unfinished)
      report_.holds.push_back({std::move(path), true, "it is still open for writing, and gave its finished records"});
    total_.tally.merge(execution.tally);
    total_.breaches.merge(execution.breaches);
    // A share is judged only at the end.
    LoadSettings counts = source_.settings_;
    for (std::optional<Limit>* limit : {&counts.max_bad, &counts.max_rescued}) {
      if (*limit && (*limit)->is_share) limit->reset();
    }
    check_limits(std::move(counts));
  }

  /// New columns were judged along with the schema.
  void check_limits(LoadSettings settings) const {
    settings.schema.evolution = Evolution::rescue;
    check_batch(settings, source_.job_, total_, 0);
  }

  void keep_bad(std::span<const RejectedRecord> records) {
    if (source_.settings_.read.mode == ParseMode::drop_malformed) return;
    for (const RejectedRecord& record : records) {
      if (report_.bad.size() == RowsReport::kMostBadKept || bad_bytes_ > memory_bytes_ / kWindowShare) return;
      report_.bad.push_back({source_.list_.files[first_file_ + record.place.file].path, record});
      bad_bytes_ += record.text.size();
    }
  }

  const SourceRows& source_;
  Progress& progress_;
  uint64_t memory_bytes_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  RowPacker packer_;
  RowOutlet outlet_;
  RowsReport report_;
  Execution total_;
  size_t first_file_ = 0;
  uint64_t bad_bytes_ = 0;
};

SourceRows::SourceRows(const LoadSettings& settings, const SampleSettings& sample, Progress& progress)
    : settings_(settings), list_(list_files_to_read(settings, progress)) {
  job_ = {.root = list_.root,
          .files = list_.files,
          .append_label = [](std::string& out, const FileRecord& record) { append_label(out, {}, record); },
          .rules = input_rules(settings_, Type::structure({})),
          .read = settings_.read,
          .resources = settings_.resources};
  job_.read.max_record_bytes = std::min(job_.read.max_record_bytes, job_.resources.memory_bytes / 2);
  job_.read.chunk_bytes = kBlockBytes;
  job_.read.open_file_wait = {};  // There is no next time.
  if (add_query(job_, settings_, {})) check_query_names(job_, settings_, Type::structure({}));
  if (read_whole(progress)) return;

  const bool needs_all = !sample.bytes || evolution_of(settings_.schema) == Evolution::fail_on_new_columns;
  fix_schema(needs_all ? whole_evidence(job_, progress)
                       : sample_evidence(job_, list_.text_bytes, *sample.bytes, progress));
}

bool SourceRows::read_whole(Progress& progress) {
  const uint64_t bytes = std::reduce(list_.text_bytes.begin(), list_.text_bytes.end(), list_.files.size() * kFileBytes);
  if (bytes > settings_.resources.memory_bytes / kWholeShare) return false;
  Whole whole;
  try {
    Reading reading(*this, [&](PackedRows rows) { whole.rows.push_back(std::move(rows)); }, progress);
    type_ = reading.read_whole();
    whole.report = std::move(reading).finish();
  } catch (const Gatherer::Overflow&) {
    return false;
  }
  whole_ = std::move(whole);
  return true;
}

void SourceRows::fix_schema(Evidence evidence) {
  evidence_ = std::move(evidence);
  job_.foreseen = &evidence_;
  const Execution foreseen{.plan = make_plan(job_.rules.schema, evidence_)};
  const bool drops_nulls = settings_.schema.drop_all_null;
  if (!job_.table_rules) check_batch(settings_, job_, foreseen, 0);

  SchemaRules& rules = job_.rules.schema;
  rules.base = table_schema(foreseen.plan.type, nullptr, drops_nulls && !job_.sieve);
  settle_types(rules.base);
  rules.hints.clear();
  rules.grows = rules.widens = false;
  // A select list that keeps no rescue column does not read a key that it has not named.
  if (job_.table_rules && job_.rules.rescued_column.empty()) job_.rules.drops_unknown = true;
  type_ = make_plan(rules, evidence_).type;
  if (!job_.sieve) return;
  Gatherer nowhere(0);
  const Sieve sieve(*job_.sieve, job_.rules, job_.rules_of_table(), nowhere);
  sieve.table_type(std::exchange(job_.known_columns, {})(job_, foreseen.plan), false);
  type_ = table_schema(sieve.table_type(type_, true), nullptr, false);
}

RowsReport SourceRows::read(const std::function<void(PackedRows)>& take, Progress& progress) const {
  if (whole_) {
    for (const PackedRows& rows : whole_->rows) take(rows);
    return whole_->report;
  }
  Reading reading(*this, take, progress);
  reading.read_by_windows();
  return std::move(reading).finish();
}

}  // namespace freshet
