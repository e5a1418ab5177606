#include "engine/flows/background_upkeep.h"

#include <malloc.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>

#include "engine/base/parallel.h"
#include "engine/base/stages.h"
#include "engine/flows/upkeep.h"
#include "engine/io/cloud/location.h"
#include "engine/ledger/wire.h"

namespace freshet {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view kStampKind = "freshet upkeep 1\n";
constexpr int64_t kCommitsBetweenOptimizing = CompactionSettings().min_files;
constexpr std::chrono::milliseconds kVacuumInterval = 1h;
constexpr Duration kPause = 1s;
constexpr Duration kRemotePause = 20s;
constexpr Duration kPauseAfterFailure = 1min;
constexpr int kNiceness = 10;

/// When upkeep last ran. It lies in the flow's folder, and without it everything is due.
struct Stamp {
  int64_t optimized_version = 0;
  int64_t vacuumed_ms = 0;
};

std::string stamp_path(std::string_view flow_id) { return flow_folder(flow_id) + "/upkeep"; }

Stamp read_stamp(const Storage& storage, std::string_view flow_id) {
  const std::string sealed = storage.read(stamp_path(flow_id)).value_or("");
  const std::optional<std::string_view> body = unseal(kStampKind, sealed);
  if (!body) return {};
  WireReader in(*body);
  return {static_cast<int64_t>(in.number()), static_cast<int64_t>(in.number())};
}

void write_stamp(Storage& storage, std::string_view flow_id, Stamp stamp) {
  if (!storage.stat(flow_lock(flow_id))) return;
  WireWriter out;
  out.number(stamp.optimized_version);
  out.number(stamp.vacuumed_ms);
  storage.put(stamp_path(flow_id), seal(kStampKind, out.view()));
}

bool wants_upkeep(const LoadSettings& settings, const DeltaTable& table) {
  return table.exists() &&
         (settings.upkeep == UpkeepMode::on || (settings.upkeep == UpkeepMode::automatic && table.is_ours()));
}

/// Merges fold small files themselves, and keep each file's keys together, as compaction would not.
bool is_merged_into(const DeltaTable& table) {
  return std::ranges::contains(sources_of(table), SourceKind::connector, &KnownSource::kind);
}

/// Returns whether anything was due. The stamp comes first, so that a job that keeps failing is not tried by every run.
bool keep_up_if_due(DeltaTable& table, std::string_view flow_id, const LoadSettings& settings, unsigned threads,
                    const std::atomic<bool>& stop) {
  const InStage stage(Stage::upkeep);
  Stamp stamp = read_stamp(table.storage(), flow_id);
  UpkeepSettings due{.state = settings.state};
  // A stamp from the future is of another log, or of a clock that was set back.
  if (std::abs(table.version() - stamp.optimized_version) >= kCommitsBetweenOptimizing) {
    due.optimize = {.threads = threads};
    due.compacts = !is_merged_into(table);
    due.optimize->memory_bytes = std::min(due.optimize->memory_bytes * threads, settings.resources.memory_bytes / 4);
    stamp.optimized_version = table.version();
  }
  if (std::abs(now_ms() - stamp.vacuumed_ms) >= kVacuumInterval.count()) {
    due.vacuum.emplace();
    stamp.vacuumed_ms = now_ms();
  }
  if (!due.optimize && !due.vacuum) return false;
  write_stamp(table.storage(), flow_id, stamp);
  keep_up(table, due, stop);
  return true;
}

std::string failure_text(const std::exception& error) {
  return formatted("upkeep failed, which affects no row, and will be tried again: {}", error.what());
}

}  // namespace

void keep_up_after(Run& run, const LoadSettings& settings, bool made_table, Progress& progress) {
  DeltaTable& table = run.table();
  if (progress.stop || !wants_upkeep(settings, table)) return;
  const unsigned threads = settings.resources.threads == 0 ? available_threads() : settings.resources.threads;
  try {
    if (made_table) {
      write_stamp(table.storage(), run.source_id(), {table.version(), now_ms()});
    } else {
      keep_up_if_due(table, run.source_id(), settings, threads, progress.stop);
    }
  } catch (const std::exception& error) {
    progress.say(failure_text(error));
  }
}

BackgroundUpkeep::BackgroundUpkeep(const LoadSettings& settings, std::string flow_id, Progress& progress)
    : settings_(settings),
      flow_id_(std::move(flow_id)),
      progress_(progress),
      storage_(open_storage(settings.table)),
      ticker_([this] { return step(); }) {}

BackgroundUpkeep::~BackgroundUpkeep() { stop_ = true; }

Duration BackgroundUpkeep::step() {
  try {
    if (do_what_is_due()) malloc_trim(0);
    return is_remote(settings_.table) ? kRemotePause : kPause;
  } catch (const std::exception& error) {
    table_.reset();
    if (std::exchange(last_failure_, error.what()) != error.what()) progress_.say(failure_text(error));
    return kPauseAfterFailure;
  }
}

bool BackgroundUpkeep::do_what_is_due() {
  if (!table_) {
    // On Linux this is the thread's own priority. It is never raised.
    const auto thread = static_cast<id_t>(::gettid());
    ::setpriority(PRIO_PROCESS, thread, std::max(kNiceness, ::getpriority(PRIO_PROCESS, thread)));
    table_.emplace(*storage_);
  }
  table_->refresh();
  const bool worked = wants_upkeep(settings_, *table_) && keep_up_if_due(*table_, flow_id_, settings_, 1, stop_);
  return (!stop_ && table_->checkpoint_due() && table_->checkpoint()) || worked;
}

}  // namespace freshet
