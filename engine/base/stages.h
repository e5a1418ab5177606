#pragma once

// Where a run's time goes. The engine marks its stages always; the marks cost one test each unless a Recording exists.

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "engine/base/call_context.h"

namespace freshet {

enum class Stage : uint8_t {
  open,
  list,
  ledger,
  read,
  decompress,
  split,
  parse,
  encode,
  compress,
  write,
  commit,
  upkeep,
  // The rest are waits.
  wait_work,
  wait_turn,
  wait_sync,
  wait_files,
  none,
};
inline constexpr size_t kStages = static_cast<size_t>(Stage::none);
inline constexpr auto kStageNames =
    std::to_array<std::string_view>({"open", "list", "ledger", "read", "decompress", "split", "parse", "encode",
                                     "compress", "write", "commit", "upkeep", "work", "turn", "sync", "files"});
static_assert(kStageNames.size() == kStages);

constexpr bool is_wait(Stage stage) { return stage >= Stage::wait_work; }

/// What a Recording saw. Times are wall-clock nanoseconds, and each moment of a thread counts for its innermost stage.
struct StageTimes {
  int64_t elapsed_ns = 0;
  /// Summed over threads.
  std::array<int64_t, kStages> stage_ns{};
  /// Work that more threads could not have shared.
  int64_t serial_ns = 0;
  /// Files opened, blocks read, folders listed, and calls on the table's storage.
  uint64_t requests = 0;

  struct Span {
    Stage stage;
    int64_t start_ns;
    int64_t duration_ns;
  };
  /// For each thread, in order. Stages that alternate within a millisecond or so are gathered into one span each.
  std::vector<std::vector<Span>> threads;
};

/// Records the stages of the calling thread, and of the work that it hands to others, while it exists.
class Recording {
 public:
  explicit Recording(bool keep_spans);
  Recording(const Recording&) = delete;
  ~Recording();

  /// No thread may be in a stage.
  StageTimes finish();

  /// Whether the process has any.
  static bool is_on() { return count_.load(std::memory_order_relaxed) > 0; }

 private:
  static inline std::atomic<unsigned> count_ = 0;
  std::shared_ptr<StageLogs> logs_;
  InContext context_;
};

/// Puts the calling thread in a stage until it is destroyed, and then back in the one before.
class InStage {
 public:
  explicit InStage(Stage stage) : recorded_(Recording::is_on()), before_(recorded_ ? enter(stage) : Stage::none) {}
  InStage(const InStage&) = delete;
  ~InStage() {
    if (recorded_) enter(before_);
  }

  /// The calling thread's.
  static Stage current();

 private:
  static Stage enter(Stage stage);

  bool recorded_;
  Stage before_;
};

/// Marks work that any number of threads could share, however many do.
class SharedWork {
 public:
  SharedWork();
  SharedWork(const SharedWork&) = delete;
  ~SharedWork();
};

/// Notes that shared work held a chain of steps, this long, of which each had to wait for the last. The longest counts
/// as serial.
void note_chain(int64_t nanoseconds);

void count_requests(uint64_t count = 1);

}  // namespace freshet
