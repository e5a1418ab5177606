#include "engine/ingest/judge.h"

#include <system_error>

#include "engine/base/error.h"
#include "engine/base/stages.h"
#include "engine/base/text.h"
#include "engine/ingest/admission.h"
#include "engine/ingest/stream_guard.h"
#include "engine/io/cloud/requests.h"
#include "engine/io/paths.h"

namespace freshet {
namespace {

/// After this many records in a row whose files are gone, a seek is cheaper than reading on.
constexpr unsigned kMissesBeforeSeek = 64;

/// Whether rotation moves files through this name, as it does through `a.json.1` and `a.json.2.gz`.
bool is_rotated(std::string_view name) {
  const std::string_view suffixes = name.substr(unrotated(name).size());
  return !suffixes.empty() && !(named_compressed(name) && suffixes.rfind('.') == 0);
}

std::string change_reason(const Flow& flow, const FileRecord& record, Likeness likeness) {
  if (record.state == FileState::adopted) {
    return "it changed after it was adopted, and its earlier rows cannot be told from others; --on-change append loads "
           "all of it, and --on-change ignore or `freshet skip` leaves it";
  }
  return formatted("{}; say what is meant with --on-change {} `freshet skip`",
                   likeness == Likeness::went_on ? "its last loaded record has gone on since it was loaded"
                                                 : "it was rewritten after it was loaded",
                   is_stream(flow.ledger()) ? "append or ignore, or with"
                                            : "append, replace or ignore, or with `freshet reload` or");
}

}  // namespace

Judge::Judge(const Flow& flow, const Renames* renames, int64_t since_ns)
    : flow_(flow),
      settings_(flow.settings()),
      renames_(renames),
      since_ns_(since_ns),
      ledger_is_empty_(flow.ledger().empty()),
      skips_existing_(!settings_.plan.include_existing && flow.ledger().batches() == 0),
      seeks_origins_(renames == nullptr && !ledger_is_empty_ && !settings_.plan.immutable),
      reader_(flow.ledger()),
      check_(flow.root()),
      tables_(flow.root()),
      origins_(reader_, check_, settings_.read) {}

bool Judge::is_dismissed(std::string_view path) {
  const std::optional<FileRecord> record = reader_.find(path);
  return record && record->state == FileState::skipped;
}

Verdicts Judge::judge(const ListedBatch& batch) {
  batch_ = &batch;
  marker_seen_.reset();
  verdicts_ = {};
  match_names();
  const std::vector<uint32_t> chosen = names_to_stat();
  const std::vector<FileStat> stats = [&] {
    const InStage stage(Stage::list);
    return chosen.empty() ? std::vector<FileStat>() : batch.stat(chosen);
  }();

  const FileStat unasked;
  for (size_t i = 0, next = 0; i < batch.files.size(); ++i) {
    const FileStat& stat = next < chosen.size() && chosen[next] == i ? stats[next++] : unasked;
    const Known& known = known_[i];
    const bool unchanged = settings_.plan.immutable || (stat.error == 0 && is_unchanged(known.version, stat.version));
    if (known.live && !known.partial && unchanged) continue;
    judge_file(batch.files[i], known, stat);
  }
  return std::move(verdicts_);
}

Judge::Known Judge::known_as(std::string_view name, const StoredRecord::Glance& record) {
  return {.recorded = true,
          .live = record.state != FileState::freed,
          .partial = record.state == FileState::loaded && record.bytes < record.version.size && !named_compressed(name),
          .has_longer = true,
          .version = record.version};
}

/// Merges the batch's names with the ledger's, which are in the same order.
void Judge::match_names() {
  const std::span<const ListedFile> files = batch_->files;
  known_.assign(files.size(), {});
  if (ledger_is_empty_) return;
  std::string_view folder = batch_->folder;
  if (!folder.empty()) folder.remove_suffix(1);

  size_t at = 0;
  for (unsigned misses = kMissesBeforeSeek; misses == kMissesBeforeSeek && at < files.size();) {
    misses = 0;
    reader_.scan(folder, files[at].name, [&](const StoredRecord& record) {
      int order = 0;
      for (; at < files.size() && (order = files[at].name.compare(record.name)) < 0; ++at) {
        known_[at].has_longer = record.name.starts_with(files[at].name);
        misses = 0;
      }
      if (at == files.size()) return false;
      if (order > 0) return ++misses < kMissesBeforeSeek;
      known_[at++] = known_as(record.name, record.glance());
      misses = 0;
      return at < files.size();
    });
  }

  for (size_t i = 0; renames_ != nullptr && i < files.size(); ++i) {
    const auto moved = renames_->records.find(path_.assign(batch_->folder).append(files[i].name));
    if (moved == renames_->records.end()) continue;
    const FileRecord& record = moved->second;
    known_[i] = known_as(files[i].name, {record.state, record.version, record.bytes});
  }
}

std::vector<uint32_t> Judge::names_to_stat() const {
  const PlanSettings& plan = settings_.plan;
  const bool new_ones_too = skips_existing_ || plan.max_bytes || settings_.scatter.cluster != nullptr ||
                            plan.modified_after_ns || plan.modified_before_ns;
  std::vector<uint32_t> chosen;
  for (uint32_t i = 0; i < known_.size(); ++i) {
    const ListedFile& file = batch_->files[i];
    // A name that may not exist is not held back unseen.
    const bool in_doubt = file.inode == 0 && (!plan.wait_for.empty() || !has_format(settings_.read, file.name));
    if (known_[i].live ? !plan.immutable || known_[i].partial : new_ones_too || in_doubt || is_rotated(file.name))
      chosen.push_back(i);
  }
  return chosen;
}

void Judge::judge_file(const ListedFile& file, const Known& known, const FileStat& stat) {
  if (stat.error == ENOENT || file.name == settings_.plan.wait_for) return;
  verdicts_.all_known = false;
  path_.assign(batch_->folder).append(file.name);
  if (stat.error != 0) {
    hold(formatted("it cannot be examined: {}", std::generic_category().message(stat.error)), {});
    return;
  }
  try {
    if (known.live) {
      judge_changed(*record_of(known), stat.version);
    } else {
      judge_new(file, known, stat.version);
    }
  } catch (const Error& error) {
    if (is_store_failure(error.system_code())) throw;
    if (error.system_code() != ENOENT) hold(error.what(), stat.version);
  }
}

std::optional<FileRecord> Judge::record_of(const Known& known) {
  if (!known.recorded) return std::nullopt;
  if (renames_ != nullptr) {
    if (const auto moved = renames_->records.find(path_); moved != renames_->records.end()) return moved->second;
  }
  return reader_.find(path_);
}

void Judge::judge_new(const ListedFile& file, const Known& known, const FileVersion& version) {
  if (skips_existing_) {
    verdicts_.chores.add(path_, {.kind = Chore::Kind::dismiss, .version = version});
    return;
  }
  const std::optional<FileRecord> own = record_of(known);
  const uint64_t inode = version.inode != 0 ? version.inode : file.inode;
  const bool has_suffix = unrotated(file.name) != file.name;
  // In the second round too: a name that has just been freed may hold a loaded file that the first did not see there.
  if (!settings_.plan.immutable && (!ledger_is_empty_ || has_suffix)) {
    Claim claim{.path = path_, .own = own};
    if (!ledger_is_empty_) {
      origins_.find_by_inode(claim, inode);
      if (claim.empty() && (known.has_longer || has_suffix)) origins_.find_by_name(claim);
    }
    if (claim.empty() && claim.wait_reason.empty()) origins_.wait_for_original(claim);
    if (defer(claim, version)) return;
  }
  plan_read({.generation = own ? next_generation(*own) : 0,
             .version = {.size = version.size, .mtime_ns = version.mtime_ns, .inode = inode}});
}

void Judge::judge_changed(const FileRecord& record, const FileVersion& version) {
  const bool in_place = is_same_file(record.version, version);
  Claim claim{.path = path_, .own = record};
  if (seeks_origins_ && !in_place) origins_.find_by_inode(claim, version.inode);
  if (defer(claim, version)) return;
  if (still_dismisses(record, version)) {
    verdicts_.chores.add(path_, {.kind = Chore::Kind::dismiss, .version = version});
    return;
  }
  if (!holds_content(record)) {
    if (seeks_origins_) origins_.find_by_name(claim);
    if (!defer(claim, version)) plan_read({.generation = record.generation, .version = version});
    return;
  }

  if (version.is_object() && holds_again(record, version)) return;
  const OpenSourceFile file = check_.open(path_);
  const Likeness likeness = check_.compare(file, record);
  claim.own_fits = likeness != Likeness::differs;
  if (seeks_origins_ && !(in_place && claim.own_fits)) origins_.find_by_name(claim);
  if (defer(claim, version)) return;

  if (likeness == Likeness::same) {
    const FileVersion trusted = trusted_part(file.version, since_ns_);
    if (trusted != record.version) verdicts_.chores.add(path_, {.kind = Chore::Kind::note_touched, .version = trusted});
  } else if (likeness == Likeness::grown && record.state != FileState::adopted) {
    const uint64_t more = file.version.size - std::min(file.version.size, record.bytes);
    plan_read({.kind = Chore::Kind::read_rest, .version = {.size = more, .mtime_ns = file.version.mtime_ns}});
  } else {
    judge_rewritten(record, file, likeness);
  }
}

/// Spares an object that was already found to be rewritten another download at each listing.
bool Judge::holds_again(const FileRecord& record, const FileVersion& version) {
  // What becomes of a rotated one depends on its relatives.
  if (settings_.plan.on_change != OnChange::hold || is_rotated(name_part(path_))) return false;
  if (!stored_holds_) stored_holds_ = read_holds(flow_.storage(), flow_.ledger().source().id);
  const auto last = std::ranges::lower_bound(*stored_holds_, path_, {}, &Hold::path);
  if (last == stored_holds_->end() || last->path != path_ || !is_unchanged(last->version, version)) return false;
  const bool was_rewritten = last->reason == change_reason(flow_, record, Likeness::differs) ||
                             last->reason == change_reason(flow_, record, Likeness::went_on);
  if (was_rewritten) hold(last->reason, last->version);
  return was_rewritten;
}

void Judge::judge_rewritten(const FileRecord& record, const OpenSourceFile& file, Likeness likeness) {
  const FileVersion& version = file.version;
  OnChange choice = settings_.plan.on_change;
  if (choice == OnChange::replace && record.state == FileState::adopted) choice = OnChange::hold;
  if (file.writer == Writer::present && (choice == OnChange::hold || choice == OnChange::ignore)) {
    hold("it is still open for writing, and differs from what was loaded; --on-change says what is then meant", version,
         true);
    return;
  }
  if (choice == OnChange::hold) {
    hold(change_reason(flow_, record, likeness), version);
    return;
  }
  // Finding out whether an object has another name now would take a listing.
  if (!is_same_file(record.version, version) && !version.is_object()) {
    if (version.birth_ns >= since_ns_ && version.birth_ns <= now_ns()) {
      // The loaded file may have been rotated to a name that the listing had already passed.
      hold("it took the place of a loaded file just now", version, true);
      verdicts_.wait_until_ns = std::max(verdicts_.wait_until_ns, now_ns());
      return;
    }
    verdicts_.displaces = true;
  }
  if (choice == OnChange::ignore) {
    verdicts_.chores.add(path_, {.kind = Chore::Kind::dismiss, .version = version});
  } else if (choice == OnChange::replace) {
    plan_read({.kind = Chore::Kind::replace, .version = version});
  } else {
    // Under a new label, so that no later replacement removes rows whose original is gone.
    plan_read({.generation = next_generation(record), .version = version});
  }
}

bool Judge::defer(Claim& claim, const FileVersion& version) {
  if (renames_ != nullptr && !claim.empty()) {
    claim.wait_reason = "it looks like a loaded file that is being moved";
    claim.wait_until_ns = now_ns();
  }
  if (!claim.wait_reason.empty()) {
    verdicts_.wait_until_ns = std::max(verdicts_.wait_until_ns, claim.wait_until_ns);
    hold(std::move(claim.wait_reason), version, true);
    return true;
  }
  if (claim.empty()) return false;
  verdicts_.claims.push_back(std::move(claim));
  return true;
}

void Judge::plan_read(Chore chore) {
  const PlanSettings& plan = settings_.plan;
  if (!is_in_time(plan, chore.version)) return;
  if (!plan.wait_for.empty() && !marker_seen_) marker_seen_ = batch_->has_here_or_above(plan.wait_for);
  if (std::optional<Hold> kept = hold_unopened(settings_, path_, marker_seen_.value_or(true), tables_)) {
    hold(std::move(kept->reason), {}, kept->waiting);
  } else {
    verdicts_.chores.add(path_, chore);
  }
}

void Judge::hold(std::string reason, const FileVersion& version, bool waiting) {
  verdicts_.holds.push_back({path_, waiting, std::move(reason), version});
}

}  // namespace freshet
