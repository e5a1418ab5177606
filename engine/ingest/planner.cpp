// A survey has two rounds. The first judges each listed file against the ledger's record of its name, and sets aside
// those that may have come from another name. Their claims are then settled together, since rotation moves files in
// chains. The second round judges again every name that this touched, against the ledger as the renames leave it.

#include "engine/ingest/planner.h"

#include <algorithm>
#include <mutex>
#include <set>
#include <thread>

#include "engine/base/retry.h"
#include "engine/base/stages.h"
#include "engine/base/text.h"
#include "engine/ingest/batch_limit.h"
#include "engine/ingest/clean_source.h"
#include "engine/ingest/finished_folders.h"
#include "engine/ingest/judge.h"
#include "engine/ingest/scatter/scattered_listing.h"

namespace freshet {
namespace {

/// Bounds the wait for the file clock, should the wall clock be set back.
constexpr int kMostTickWaits = 20;

/// What a survey found.
struct Findings {
  Backlog backlog;
  std::vector<Hold> holds;
  std::vector<Claim> claims;
  Renames renames;
  /// The paths whose first-round chores are void.
  std::set<std::string, std::less<>> judged_again;
  int64_t wait_until_ns = 0;
  bool displaces = false;
  bool is_vacant = false;
};

/// One listing, and the judges of its threads.
class SurveyRound {
 public:
  SurveyRound(Flow& flow, Findings& findings, FinishedFolders* finished, unsigned round, int64_t since_ns)
      : flow_(flow), findings_(findings), finished_(finished), round_(round), since_ns_(since_ns) {}

  /// Lists everything if there are no `paths`. False if it was stopped.
  bool run(std::optional<std::span<const std::string>> paths) {
    idle_.push_back(new_judge());  // So that the ledger catches up, or fails, before any thread needs it.
    ListVisitor visitor;
    visitor.files = [this](const ListedBatch& batch) { take(batch); };
    visitor.held = [this](const Omitted& omitted) { take(omitted); };
    visitor.vacant = [this] { findings_.is_vacant = true; };
    if (finished_ != nullptr) {
      visitor.unchanged = [this](std::string_view folder, const FileVersion& version) {
        return finished_->find(folder, version);
      };
    }
    const InStage stage(Stage::list);
    const Resources& resources = flow_.settings().resources;
    const ListSettings settings{.threads = resources.threads, .io = resources.io, .stop = &flow_.progress().stop};
    if (paths) return list_paths(flow_.source(), *paths, settings, visitor);
    return flow_.settings().scatter.cluster != nullptr ? list_scattered(flow_, settings, visitor)
                                                       : list_source(flow_.source(), settings, visitor);
  }

 private:
  std::unique_ptr<Judge> new_judge() const {
    return std::make_unique<Judge>(flow_, round_ == 0 ? nullptr : &findings_.renames, since_ns_);
  }

  std::unique_ptr<Judge> borrow_judge() {
    const std::scoped_lock lock(mutex_);
    if (idle_.empty()) return new_judge();
    std::unique_ptr<Judge> judge = std::move(idle_.back());
    idle_.pop_back();
    return judge;
  }

  void take(const ListedBatch& batch) {
    const InStage stage(Stage::ledger);
    std::unique_ptr<Judge> judge = borrow_judge();
    Verdicts verdicts = judge->judge(batch);
    if (finished_ != nullptr) finished_->saw(batch, verdicts.all_known);

    const std::scoped_lock lock(mutex_);
    idle_.push_back(std::move(judge));
    findings_.backlog.add(verdicts.chores, round_);
    std::ranges::move(verdicts.holds, std::back_inserter(findings_.holds));
    std::ranges::move(verdicts.claims, std::back_inserter(findings_.claims));
    findings_.wait_until_ns = std::max(findings_.wait_until_ns, verdicts.wait_until_ns);
    findings_.displaces |= verdicts.displaces;
  }

  void take(const Omitted& omitted) {
    std::unique_ptr<Judge> judge = borrow_judge();
    const bool dismissed = judge->is_dismissed(omitted.path);
    const std::scoped_lock lock(mutex_);
    idle_.push_back(std::move(judge));
    if (!dismissed) findings_.holds.push_back({.path = std::string(omitted.path), .reason = omitted.reason()});
  }

  Flow& flow_;
  Findings& findings_;
  FinishedFolders* finished_;
  unsigned round_;
  int64_t since_ns_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Judge>> idle_;
};

/// Returns once a file that changed before `time_ns` would get another ctime if it changed again.
void await_file_clock(int64_t time_ns) {
  const InStage stage(Stage::wait_files);
  for (int waits = 0; waits < kMostTickWaits && file_clock_ns() <= time_ns; ++waits) {
    std::this_thread::sleep_for(std::chrono::microseconds(500));
  }
}

}  // namespace

class Planner::State {
 public:
  State(Flow& flow, bool patient) : flow_(flow), plan_(flow.settings().plan), patient_(patient) {
    if (plan_.immutable) finished_.emplace(flow);
  }

  /// Returns whether it listed everything.
  bool survey(std::optional<std::span<const std::string>> paths) {
    const InStage stage(Stage::ledger);
    if (!flow_.read_only()) finish_cleaning(flow_);
    must_register_ = !plan_.include_existing && flow_.ledger().batches() == 0;
    if (must_register_) paths.reset();
    look(paths);
    if (paths && found_->displaces) look(paths = std::nullopt);
    if (patient_ && found_->wait_until_ns != 0) {
      const Duration pause = std::min(Duration(found_->wait_until_ns - now_ns()), flow_.settings().read.settle);
      const InStage waiting(Stage::wait_files);
      if (sleep_unless_stopped(std::max(pause, Duration::zero()), flow_.progress().stop)) {
        await_file_clock(found_->wait_until_ns);
        look(paths = std::nullopt);
      }
    }
    if (found_->is_vacant && patient_ && flow_.ledger().batches() == 0) {
      flow_.progress().say(formatted("nothing is under {} yet; check its path", printable(flow_.root())));
    }
    std::ranges::sort(found_->holds, {}, &Hold::path);
    set_limits();
    flow_.progress().files_found += found_->backlog.reads();
    return !paths;
  }

  std::optional<Work> next() {
    const InStage stage(Stage::ledger);
    Work work;
    if (!renames_given_) {
      for (const auto& [path, record] : found_->renames.records) work.settled.push_back(record);
      renames_given_ = true;
    }
    fill(work);
    if (work.files.empty() && work.settled.empty() && !must_register_) return std::nullopt;
    must_register_ = false;
    // Files that an event has just named would otherwise all need a second reading: see trusted_part.
    if (!patient_ && !work.files.empty()) await_file_clock(surveyed_ns_);
    flow_.start_reading();
    return work;
  }

  const Findings& found() const { return *found_; }

 private:
  /// A cluster's limits do not depend on its size, since the batches decide the types of new columns.
  void set_limits() {
    const LoadSettings& settings = flow_.settings();
    const bool is_scattered = settings.scatter.cluster != nullptr;
    batch_limit_ = is_scattered
                       ? plan_.max_cluster_files
                       : batch_limit(plan_.max_files, settings.resources.memory_bytes, found_->backlog.reads());
    byte_limit_ = plan_.max_bytes.value_or(is_scattered ? kClusterBatchBytes : UINT64_MAX);
  }

  void look(std::optional<std::span<const std::string>> paths) {
    const InStage stage(Stage::ledger);
    found_ = std::make_unique<Findings>();
    renames_given_ = false;
    surveyed_ns_ = now_ns();
    since_ns_ = file_clock_ns();
    FinishedFolders* finished = finished_ && !paths ? &*finished_ : nullptr;
    bool whole = false;
    try {
      whole = SurveyRound(flow_, *found_, finished, 0, since_ns_).run(paths) && judge_claimed();
    } catch (...) {
      end_look(finished, false);
      throw;
    }
    end_look(finished, whole);
  }

  void end_look(FinishedFolders* finished, bool whole) {
    if (finished != nullptr) finished->end_listing(whole, patient_ && !flow_.read_only());
    if (whole) return;
    found_ = std::make_unique<Findings>();
    must_register_ = false;
  }

  bool judge_claimed() {
    Findings& found = *found_;
    if (found.claims.empty()) return true;
    for (const Claim& claim : found.claims) found.judged_again.insert(claim.path);
    found.renames = settle_claims(std::exchange(found.claims, {}), flow_.ledger());
    found.displaces |= found.renames.displaces;
    for (const auto& [path, record] : found.renames.records) found.judged_again.insert(path);
    std::erase_if(found.holds, [&](const Hold& hold) { return found.judged_again.contains(hold.path); });

    std::vector<std::string> paths(found.judged_again.begin(), found.judged_again.end());
    // An old name may be a folder's now, and what is below that was judged already.
    const ContentCheck check(flow_.root());
    std::erase_if(paths, [&](const std::string& path) { return check.stat(path).error == ENOENT; });
    return SurveyRound(flow_, found, nullptr, 1, since_ns_).run(paths);
  }

  void fill(Work& work) {
    Backlog& backlog = found_->backlog;
    work.files.reserve(std::min(backlog.reads(), batch_limit_));
    std::optional<Ledger::Reader> reader;
    const auto record_of = [&](std::string_view path) {
      const auto moved = found_->renames.records.find(path);
      if (moved != found_->renames.records.end()) return moved->second;
      if (!reader) reader.emplace(flow_.ledger());
      return reader->find(path).value_or(FileRecord{.path = std::string(path)});
    };

    const size_t renames = work.settled.size();
    for (uint64_t bytes = 0; !backlog.empty() && !is_full(work, renames, bytes); backlog.pop()) {
      const std::string_view path = backlog.path();
      if (backlog.round() == 0 && found_->judged_again.contains(path)) continue;
      const Chore chore = backlog.chore();
      if (chore.kind == Chore::Kind::read_whole) {
        WorkFile& file = work.files.emplace_back(std::string(path), nullptr, chore.version.inode, since_ns_);
        if (chore.generation > 0) {
          file.known = std::make_shared<FileRecord>(FileRecord{.path = file.path, .generation = chore.generation});
        }
      } else {
        add_known(work, chore, record_of(path));
      }
      if (chore.reads()) bytes += work.files.back().listed_bytes = chore.version.size;
    }
  }

  bool is_full(const Work& work, size_t renames, uint64_t bytes) const {
    // What a first run leaves out is committed at once: after a crash between two commits, the rest would load.
    if (must_register_) return false;
    return work.files.size() >= batch_limit_ || work.settled.size() - renames >= PlanSettings().max_files ||
           (!work.files.empty() && bytes >= byte_limit_);
  }

  static void add_known(Work& work, const Chore& chore, FileRecord record) {
    if (chore.kind == Chore::Kind::dismiss) {
      work.settled.push_back(dismissed(std::move(record), chore.version));
      return;
    }
    if (record.state == FileState::skipped) record.state = FileState::loaded;
    if (chore.kind == Chore::Kind::note_touched) {
      record.version = chore.version;
      work.settled.push_back(std::move(record));
    } else if (chore.kind == Chore::Kind::read_rest) {
      work.files.push_back({record.path, std::make_shared<FileRecord>(record)});
    } else {
      work.files.push_back(WorkFile::replacing(record));
    }
  }

  Flow& flow_;
  const PlanSettings& plan_;
  bool patient_;
  std::optional<FinishedFolders> finished_;
  std::unique_ptr<Findings> found_ = std::make_unique<Findings>();
  /// When the survey began, by the wall clock and by the file clock.
  int64_t surveyed_ns_ = 0;
  int64_t since_ns_ = 0;
  uint64_t batch_limit_ = 1;
  uint64_t byte_limit_ = UINT64_MAX;
  bool renames_given_ = false;
  /// Whether the next batch is the one that records a source's existing files as skipped.
  bool must_register_ = false;
};

Planner::Planner(Flow& flow, bool patient) : state_(std::make_unique<State>(flow, patient)) {}
Planner::~Planner() = default;

void Planner::survey() { state_->survey(std::nullopt); }
bool Planner::survey(std::span<const std::string> paths) { return state_->survey(paths); }
std::optional<Work> Planner::next() { return state_->next(); }
uint64_t Planner::backlog() const { return state_->found().backlog.reads(); }
const std::vector<Hold>& Planner::holds() const { return state_->found().holds; }

}  // namespace freshet
