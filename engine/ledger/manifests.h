#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/delta/delta_table.h"
#include "engine/ledger/batch_note.h"
#include "engine/ledger/bookmark.h"
#include "engine/ledger/record_run.h"

namespace freshet {

inline constexpr std::string_view kAppPrefix = "freshet:";

/// A `txn` version is a batch's number above this many random bits, so a manifest that was written and never committed
/// is never taken for the one that was. 0 stands for no manifest.
inline constexpr unsigned kNonceBits = 24;
constexpr uint64_t batch_of(int64_t version) { return static_cast<uint64_t>(version) >> kNonceBits; }

/// The version of a flow's head manifest, as the table's log has it.
int64_t head_version(const DeltaTable& table, std::string_view id);

/// Tells one manifest from every other, also from one of the same name in a copy of the table that went its own way.
struct ManifestMark {
  int64_t version = 0;
  uint64_t checksum = 0;

  bool operator==(const ManifestMark&) const = default;
};

/// What a manifest says, apart from its records of files.
struct Manifest {
  ManifestMark mark;
  int64_t parent = 0;
  std::string table_id;
  KnownSource source;
  BatchNote note;
  Bookmark bookmark;
  uint64_t records = 0;
};

/// The newest manifest of each flow that has committed to a table, in the order in which the flows came.
std::vector<Manifest> head_manifests(const DeltaTable& table);

/// All of a flow's records as of one manifest, in parts that are each a run.
struct LedgerSnapshot {
  int64_t version = 0;
  /// Keeps apart the parts of two processes that fold at once.
  uint64_t writer = 0;
  uint64_t parts = 0;
  uint64_t records = 0;
};

/// The way from a known state to a head.
struct ManifestChain {
  /// Whether it starts at the state that was asked for. If not, it starts at `snapshot`, or at nothing.
  bool continues = false;
  std::optional<LedgerSnapshot> snapshot;
  /// The manifests to apply, oldest first, and the records in them.
  std::vector<ManifestMark> changes;
  uint64_t records = 0;
};

/// The files of one flow's folder. Thread-safe. What is missing or damaged throws an Error that names it.
class Manifests {
 public:
  /// `storage` outlives this.
  Manifests(Storage& storage, std::string_view id);

  Storage& storage() const { return storage_; }
  const std::string& folder() const { return folder_; }
  std::string manifest_path(int64_t version) const;
  std::string snapshot_path(int64_t version) const;
  std::string part_path(const LedgerSnapshot& snapshot, uint64_t part) const;

  /// Gives `manifest` its mark, which follows its parent's, and stores it with its records.
  void write(Manifest& manifest, const RunWriter& run) const;
  Manifest read(int64_t version) const;
  Buffer read_run(int64_t version) const;

  void write_part(const LedgerSnapshot& snapshot, uint64_t part, const RunWriter& run) const;
  /// Publishes the parts, with the notes of the batches so far. False if that version has a snapshot already.
  bool write_snapshot(const LedgerSnapshot& snapshot, const std::vector<BatchNote>& history) const;
  std::optional<LedgerSnapshot> find_snapshot(int64_t version) const;
  Buffer read_part(const LedgerSnapshot& snapshot, uint64_t part) const;
  /// Oldest first.
  std::vector<BatchNote> read_notes(const LedgerSnapshot& snapshot) const;

  ManifestChain chain(int64_t head, ManifestMark from) const;
  /// Gives `take` the notes from `head` back, until it returns false.
  void walk_history(int64_t head, const std::function<bool(BatchNote&)>& take) const;

 private:
  Storage& storage_;
  std::string folder_;
};

}  // namespace freshet
