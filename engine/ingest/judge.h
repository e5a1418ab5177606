#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "engine/ingest/backlog.h"
#include "engine/ingest/flow.h"
#include "engine/ingest/holds.h"
#include "engine/ingest/origins.h"
#include "engine/ingest/table_source.h"

namespace freshet {

/// What a judge made of one listed batch.
struct Verdicts {
  ChoreRun chores;
  std::vector<Hold> holds;
  /// Files that may have had other names. They are judged in the second round.
  std::vector<Claim> claims;
  /// When the waiting files are worth another look; 0 if waiting would decide none.
  int64_t wait_until_ns = 0;
  /// Whether a loaded file is about to be forgotten, which is right only if it has no other name in the source.
  bool displaces = false;
  /// Whether the ledger had every file.
  bool all_known = true;
};

/// Decides what each listed file needs. For one thread, and one round of one survey.
class Judge {
 public:
  /// `renames` is null in the first round, and overlays the ledger in the second. `since_ns` is the file clock from
  /// before the survey began.
  Judge(const Flow& flow, const Renames* renames, int64_t since_ns);

  Verdicts judge(const ListedBatch& batch);
  /// Whether `skip` has dismissed this path, which the listing holds back.
  bool is_dismissed(std::string_view path);

 private:
  /// What the ledger says of one listed name.
  struct Known {
    bool recorded = false;
    bool live = false;
    /// Whether it was read only in part, while it was open for writing, so that an equal version proves nothing.
    bool partial = false;
    /// Whether a name in the ledger may start with this one, as that of its compressed form would.
    bool has_longer = false;
    FileVersion version;
  };

  static Known known_as(std::string_view name, const StoredRecord::Glance& record);
  void match_names();
  std::vector<uint32_t> names_to_stat() const;
  void judge_file(const ListedFile& file, const Known& known, const FileStat& stat);
  std::optional<FileRecord> record_of(const Known& known);
  void judge_new(const ListedFile& file, const Known& known, const FileVersion& version);
  void judge_changed(const FileRecord& record, const FileVersion& version);
  bool holds_again(const FileRecord& record, const FileVersion& version);
  void judge_rewritten(const FileRecord& record, const OpenSourceFile& file, Likeness likeness);
  bool defer(Claim& claim, const FileVersion& version);
  void plan_read(Chore chore);
  void hold(std::string reason, const FileVersion& version, bool waiting = false);

  const Flow& flow_;
  const LoadSettings& settings_;
  const Renames* renames_;
  int64_t since_ns_;
  bool ledger_is_empty_;
  bool skips_existing_;
  bool seeks_origins_;
  Ledger::Reader reader_;
  ContentCheck check_;
  InnerTables tables_;
  OriginFinder origins_;
  std::optional<std::vector<Hold>> stored_holds_;

  // The batch and the file in hand.
  const ListedBatch* batch_ = nullptr;
  std::vector<Known> known_;
  std::optional<bool> marker_seen_;
  Verdicts verdicts_;
  std::string path_;
};

}  // namespace freshet
