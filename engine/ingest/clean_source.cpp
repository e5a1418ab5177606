// A name may be freed only once its file is gone, or the file would load again; and it must be freed before the next
// survey, or an equal file that took the name would pass for the old one. So the files about to go are first written
// down in the flow's folder. Whoever finds that list frees the names whose files have gone, and removes it.

#include "engine/ingest/clean_source.h"

#include <tbb/enumerable_thread_specific.h>

#include <ranges>
#include <set>

#include "engine/base/background.h"
#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/ingest/changes.h"
#include "engine/io/cloud/requests.h"
#include "engine/io/disk.h"
#include "engine/io/paths.h"
#include "engine/io/source_cleanup.h"
#include "engine/ledger/wire.h"

namespace freshet {
namespace {

constexpr std::string_view kCleaningKind = "freshet cleaning 1\n";
constexpr size_t kFilesPerCommit = 10'000;
constexpr size_t kObjectsAtOnce = 16;
/// A name that the destination has already gets `.1`, `.2` and so on, from the name's generation.
constexpr uint32_t kMostDestinationNames = 100;

struct Leaving {
  std::string path;
  FileVersion version;
  uint32_t generation = 0;
};

std::string list_path(const Flow& flow) { return flow_folder(flow.ledger().source().id) + "/cleaning"; }

/// The newest batch that is older than the retention, or 0.
uint64_t last_due_batch(const Flow& flow) {
  const int64_t due_ms = (now_ns() - flow.settings().clean.retention.count()) / 1'000'000;
  uint64_t last = 0;
  for (const BatchNote& note : flow.ledger().history()) {
    if (note.time_ms > due_ms) break;
    last = note.batch;
  }
  return last;
}

void say_left(const Flow& flow, std::string_view path, std::string_view cause) {
  flow.progress().say(formatted("{}: not cleaned away: {}", printable(path), cause));
}

/// The file's version, if the table holds all of it and no one is writing more.
std::optional<FileVersion> finished_version(ContentCheck& check, const FileRecord& record) {
  const FileStat now = check.stat(record.path);
  if (now.error == ENOENT) return std::nullopt;
  if (now.version.is_object() && is_unchanged(record.version, now.version)) return now.version;
  const OpenSourceFile file = check.open(record.path);
  if (file.writer == Writer::present || !is_same_file(record.version, file.version)) return std::nullopt;
  const bool plainly_whole = file.version == record.version && record.bytes == file.version.size;
  const bool whole =
      plainly_whole || (record.bytes == 0 ? file.version.size == 0 : check.compare(file, record) == Likeness::same);
  return whole ? std::optional(file.version) : std::nullopt;
}

/// How many files to work on at once.
size_t width_for(const Flow& flow) { return is_remote(flow.root()) ? kObjectsAtOnce : 1; }

/// Those of `files` for which `step` returns true. It may be called from several threads.
template <typename File>
std::vector<File> those_that(const Flow& flow, std::span<File> files, const std::function<bool(File&)>& step) {
  std::vector<uint8_t> passed(files.size());
  for_each_in_flight(files.size(), width_for(flow), [&](size_t i) {
    try {
      passed[i] = !flow.progress().stop && step(files[i]);
    } catch (const Error& error) {
      if (is_store_failure(error.system_code())) throw;
      say_left(flow, files[i].path, error.what());
    }
  });
  std::vector<File> kept;
  for (size_t i = 0; i < files.size(); ++i) {
    if (passed[i] != 0) kept.push_back(std::move(files[i]));
  }
  return kept;
}

std::vector<Leaving> due_files(const Flow& flow) {
  std::vector<Leaving> due;
  const uint64_t last_batch = last_due_batch(flow);
  if (last_batch == 0) return due;
  std::vector<FileRecord> old;
  tbb::enumerable_thread_specific<ContentCheck> checks(flow.root());
  const auto examine_old = [&] {
    const auto is_finished = [&](FileRecord& record) {
      const std::optional<FileVersion> version = finished_version(checks.local(), record);
      record.version = version.value_or(FileVersion());
      return version.has_value();
    };
    for (FileRecord& record : those_that<FileRecord>(flow, old, is_finished)) {
      due.push_back({std::move(record.path), record.version, record.generation});
    }
    old.clear();
  };
  flow.ledger().for_each([&](const StoredRecord& stored) {
    if (stored.state() != FileState::loaded) return true;
    FileRecord record = stored.decode();
    if (record.batch <= last_batch && !record.path.starts_with("../")) old.push_back(std::move(record));
    if (old.size() == kFilesPerCommit) examine_old();
    return !flow.progress().stop;
  });
  examine_old();
  return due;
}

Cleanup take_away(const Flow& flow, const Leaving& file) {
  const CleanSettings& clean = flow.settings().clean;
  const std::string from = join_path(flow.root(), file.path);
  if (clean.mode == CleanMode::remove) return remove_source_file(from, file.version);
  const std::string to = join_path(canonical_location(clean.destination), file.path);
  Cleanup result = move_source_file(from, to, file.version);
  const uint32_t first = std::max(file.generation, 1U);
  for (uint32_t number = first; result == Cleanup::destination_taken; ++number) {
    if (number - first == kMostDestinationNames) fail("{} and its numbered forms are taken", printable(to));
    result = move_source_file(from, formatted("{}.{}", to, number), file.version);
  }
  return result;
}

void write_list(Flow& flow, std::span<const Leaving> files) {
  WireWriter out;
  out.number(flow.ledger().batches());
  for (const Leaving& file : files) out.text(file.path);
  if (!flow.storage().put_if_absent(list_path(flow), seal(kCleaningKind, out.view()))) {
    fail_system("create", list_path(flow), EEXIST);
  }
}

void free_names(Flow& flow, std::vector<FileRecord>& records) {
  if (!records.empty()) flow.commit_records(records, {.kind = BatchKind::clean, .files = records.size()});
  flow.storage().remove(list_path(flow));
}

/// A run that was killed may not have made these files' going durable, and one that came back would load again.
void sync_folders_of(const Flow& flow, std::span<const FileRecord> gone) {
  std::set<std::string> folders;
  for (const FileRecord& record : gone) folders.insert(join_path(flow.root(), parent_of(record.path)));
  for (const std::string& folder : folders) {
    const int error = -system_disk().sync_folder(folder);
    if (error != 0 && error != ENOENT && error != ENOTDIR) fail_system("sync", folder, error);
  }
}

uint64_t clean(Flow& flow, std::span<Leaving> files) {
  write_list(flow, files);
  std::vector<FileRecord> gone;
  const auto goes = [&](const Leaving& file) { return take_away(flow, file) == Cleanup::done; };
  for (const Leaving& file : those_that<Leaving>(flow, files, goes)) {
    gone.push_back(freed({.path = file.path, .generation = file.generation}));
  }
  free_names(flow, gone);
  return gone.size();
}

}  // namespace

void finish_cleaning(Flow& flow) {
  const std::optional<std::string> sealed = flow.storage().read(list_path(flow));
  if (!sealed) return;
  std::vector<FileRecord> gone;
  if (const std::optional<std::string_view> body = unseal(kCleaningKind, *sealed)) {
    WireReader in(*body);
    const uint64_t batch = in.number();
    std::vector<FileRecord> listed;
    for (Ledger::Reader reader(flow.ledger()); !in.done();) {
      std::optional<FileRecord> record = reader.find(in.text());
      // A record that has changed since is of a name that was freed, and a list that outlived its removal.
      if (record && record->state == FileState::loaded && record->batch <= batch) listed.push_back(std::move(*record));
    }
    std::vector<FileStat> stats(listed.size());
    for_each_in_flight(listed.size(), width_for(flow),
                       [&](size_t i) { stats[i] = stat_source_file(flow.root(), listed[i].path); });
    for (const auto& [record, now] : std::views::zip(listed, stats)) {
      if (now.error == ENOENT || (now.error == 0 && !is_same_file(record.version, now.version)))
        gone.push_back(freed(record));
    }
  }
  if (!is_remote(flow.root())) sync_folders_of(flow, gone);
  free_names(flow, gone);
}

uint64_t clean_source(Flow& flow) {
  const CleanSettings& settings = flow.settings().clean;
  if (settings.mode == CleanMode::off || flow.read_only() || flow.ledger().batches() == 0) return 0;
  if (settings.mode == CleanMode::move && settings.destination.empty()) {
    fail(Exit::usage, "cleanSource=MOVE needs cleanSource.moveDestination");
  }
  flow.refresh();  // After a RESTORE the source holds the only copy.
  finish_cleaning(flow);
  std::vector<Leaving> due = due_files(flow);
  uint64_t cleaned = 0;
  for (size_t first = 0; first < due.size() && !flow.progress().stop; first += kFilesPerCommit) {
    cleaned += clean(flow, std::span(due).subspan(first, std::min(kFilesPerCommit, due.size() - first)));
  }
  return cleaned;
}

}  // namespace freshet
