#include "engine/ledger/upkeep.h"

#include <algorithm>
#include <charconv>
#include <set>

#include "engine/base/random.h"
#include "engine/delta/log.h"
#include "engine/delta/vacuum.h"
#include "engine/io/cloud/location.h"
#include "engine/ledger/bad_records.h"
#include "engine/ledger/record_store.h"

namespace freshet {
namespace {

constexpr size_t kPartBytes = 4 * kMiB;
struct SnapshotPace {
  size_t fewest_manifests;
  /// Reading one small manifest costs about as much as this many records.
  uint64_t records_per_manifest;
};
constexpr SnapshotPace kLocalPace = {1000, 100};
constexpr SnapshotPace kBucketPace = {32, 10'000};
/// Beyond this many, a snapshot keeps only the notes that say more than counts.
constexpr size_t kPlainNotesKept = 100'000;

bool is_plain(const BatchNote& note) {
  const bool is_routine =
      note.kind == BatchKind::load || note.kind == BatchKind::sync || note.kind == BatchKind::stream;
  return is_routine && note.schema_changes.empty() && note.bad_files.empty() && note.superseded.empty();
}

/// Forgets the bad-record files of which nothing counts any more, and the oldest plain notes.
void thin_out(const Storage& storage, std::vector<BatchNote>& history) {
  const SupersededLabels superseded(history);
  for (BatchNote& note : history) {
    std::erase_if(note.bad_files, [&](const std::string& path) {
      return !superseded.empty() && read_bad_file(storage, path, [&](const BadRecordView& record) {
        return superseded.covers(record.label, note.batch);
      });
    });
  }
  const uint64_t newest = history.back().batch;
  std::erase_if(history,
                [&](const BatchNote& note) { return note.batch + kPlainNotesKept <= newest && is_plain(note); });
}

void write_parts(RecordStore& store, LedgerSnapshot& snapshot) {
  RunWriter run;
  const auto close_part = [&] {
    store.manifests().write_part(snapshot, snapshot.parts++, run);
    snapshot.records += run.records();
    run = {};
  };
  RecordStore::Cursor(store).scan({}, [&](std::string_view key, std::string_view value) {
    run.add(key, value);
    if (run.view().size() >= kPartBytes) close_part();
    return true;
  });
  if (run.records() > 0) close_part();
}

/// Finds what a flow still needs, and removes the rest.
class Sweeper {
 public:
  Sweeper(const DeltaTable& table, const std::string& id, Duration grace, bool dry_run)
      : storage_(table.storage()),
        manifests_(storage_, id),
        head_(head_version(table, id)),
        old_before_ns_(now_ns() - grace.count()),
        dry_run_(dry_run) {}

  LedgerSweep run() {
    mark_needed();
    // A snapshot's writer may have been killed before it made the name durable.
    if (!dry_run_ && head_ != 0) storage_.sync_names({{manifests_.manifest_path(head_)}});
    for (const StoredFile& file : storage_.list(manifests_.folder())) {
      const int64_t version = version_in(file.name).value_or(0);
      const std::string path = manifests_.folder() + "/" + file.name;
      if (is_temporary(path) && is_old(path)) remove(path);
      if (version == 0 || batch_of(version) > batch_of(head_)) continue;
      // Parts come before their snapshot, so unless they are old someone may be writing it.
      const bool lost_its_race = file.name.ends_with(".manifest");
      if (!needed_.contains(path) && (lost_its_race || is_old(path))) remove(path);
    }
    const std::string bad = manifests_.folder() + "/bad";
    for (const StoredFile& folder : storage_.list(bad)) {
      if (folder.is_folder && is_of_past_batch(folder.name)) sweep_bad(bad + "/" + folder.name);
    }
    const std::string state = formatted("{}/{}", manifests_.folder(), kBookmarkFolder);
    for (const StoredFile& file : storage_.list(state)) {
      const std::string path = state + "/" + file.name;
      if (is_of_past_batch(file.name) && !needed_.contains(path) && is_old(path)) remove(path);
    }
    return swept_;
  }

 private:
  bool is_of_past_batch(std::string_view name) const {
    uint64_t batch = 0;
    std::from_chars(name.begin(), name.end(), batch);
    return batch != 0 && batch <= batch_of(head_);
  }

  bool is_old(const std::string& path) const {
    const std::optional<FileVersion> version = storage_.stat(path);
    return version && version->mtime_ns <= old_before_ns_;
  }

  /// All from the head back to the newest snapshot that every reader has had time to see.
  void mark_needed() {
    for (int64_t version = head_; version != 0;) {
      const Manifest manifest = manifests_.read(version);
      needed_.insert(manifests_.manifest_path(version));
      if (version == head_) needed_.insert_range(manifest.bookmark.files);
      if (const std::optional<LedgerSnapshot> snapshot = manifests_.find_snapshot(version)) {
        needed_.insert(manifests_.snapshot_path(version));
        for (uint64_t part = 0; part < snapshot->parts; ++part) needed_.insert(manifests_.part_path(*snapshot, part));
        if (is_old(manifests_.snapshot_path(version)) || !has_manifest(manifest.parent)) return mark_floor(*snapshot);
      }
      needed_.insert_range(manifest.note.bad_files);
      version = manifest.parent;
    }
  }

  bool has_manifest(int64_t version) const { return storage_.stat(manifests_.manifest_path(version)).has_value(); }

  void mark_floor(const LedgerSnapshot& snapshot) {
    // It is about to be the only copy, so it is checked first.
    if (has_manifest(manifests_.read(snapshot.version).parent)) {
      for (uint64_t part = 0; part < snapshot.parts; ++part) manifests_.read_part(snapshot, part);
    }
    for (const BatchNote& note : manifests_.read_notes(snapshot)) needed_.insert_range(note.bad_files);
  }

  void sweep_bad(const std::string& folder) {
    bool emptied = true;
    for (const StoredFile& file : storage_.list(folder)) {
      const std::string path = folder + "/" + file.name;
      if (!needed_.contains(path) && is_old(path)) {
        remove(path);
      } else {
        emptied = false;
      }
    }
    if (emptied && !dry_run_) storage_.remove(folder);
  }

  void remove(const std::string& path) {
    ++swept_.files;
    swept_.bytes += storage_.stat(path).value_or(FileVersion{}).size;
    if (!dry_run_) storage_.remove(path);
  }

  Storage& storage_;
  Manifests manifests_;
  int64_t head_;
  int64_t old_before_ns_;
  bool dry_run_;
  std::set<std::string> needed_;
  LedgerSweep swept_;
};

}  // namespace

bool snapshot_is_due(const DeltaTable& table, const std::string& id) {
  const int64_t head = head_version(table, id);
  const SnapshotPace pace = is_remote(table.storage().location()) ? kBucketPace : kLocalPace;
  if (batch_of(head) < pace.fewest_manifests) return false;
  const ManifestChain chain = Manifests(table.storage(), id).chain(head, {});
  const uint64_t folded = chain.snapshot ? chain.snapshot->records : 0;
  return chain.changes.size() >= pace.fewest_manifests &&
         chain.changes.size() * pace.records_per_manifest + chain.records >= folded / 2;
}

bool write_snapshot(const DeltaTable& table, const std::string& id, const std::string& state) {
  RecordStore store(table, id, state, Access::read_only);
  LedgerSnapshot snapshot{.version = head_version(table, id), .writer = random_bits()};
  if (snapshot.version == 0 || store.manifests().find_snapshot(snapshot.version)) return false;
  std::vector<BatchNote> history = Ledger(table, id, state, Access::read_only).history();
  thin_out(table.storage(), history);
  write_parts(store, snapshot);
  return store.manifests().write_snapshot(snapshot, history);
}

LedgerSweep sweep_ledger(const DeltaTable& table, const std::string& id, Duration grace, bool dry_run) {
  return Sweeper(table, id, grace, dry_run).run();
}

}  // namespace freshet
