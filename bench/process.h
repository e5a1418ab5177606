#pragma once

#include <sched.h>

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/base/progress.h"
#include "engine/base/units.h"

namespace freshet {

using BenchClock = std::chrono::steady_clock;
using FractionalSeconds = std::chrono::duration<double>;

/// Throws if `progress.stop` is set.
void check_bench_stop(const Progress& progress);

/// What a whole process used, as the kernel counts it.
struct ProcessUsage {
  double seconds = 0;
  double cpu_seconds = 0;
  uint64_t peak_rss_bytes = 0;
  /// From a device, not from the page cache. A run that is meant to be warm shows 0.
  uint64_t disk_read_bytes = 0;
};

struct ProcessResult {
  /// Empty if it exited with 0. Otherwise how it ended, or why it did not start, with the last line of its stderr.
  std::string failure;
  /// Of its stdout.
  std::string last_line;
  ProcessUsage usage;
  /// Whether it was killed at its time limit.
  bool timed_out = false;
  /// Nothing unless it exited by itself.
  std::optional<int> exit_status;

  /// For Freshet on a user's files, where it is no failure that some are held back or lead out of the source.
  bool did_its_work() const;
};

struct ProcessOptions {
  std::optional<Duration> time_limit;
  /// Takes its stdout, in place of `last_line`.
  std::string output_file;
};

/// While it lasts, this thread and the threads and programs that it starts run on no more than so many cores.
class CoreLimit {
 public:
  /// With nothing, it changes nothing.
  explicit CoreLimit(std::optional<unsigned> cores);
  CoreLimit(const CoreLimit&) = delete;
  CoreLimit& operator=(const CoreLimit&) = delete;
  ~CoreLimit();

 private:
  std::optional<cpu_set_t> before_;
};

/// Runs a program, found on PATH unless its name has a slash, with no shell, and waits for it. Cloud libraries in it
/// are pointed at the loopback address. If `progress.stop` is set, ends the program and throws.
ProcessResult run_process(const std::vector<std::string>& command, const Progress& progress,
                          const ProcessOptions& options = {});

/// What this process used during `work`, but for its memory.
ProcessUsage own_usage(const std::function<void()>& work);

/// A program, started as run_process does, whose stdout is read as it comes. Destroying this kills it.
class RunningProcess {
 public:
  /// Throws if it cannot start. `progress` outlives it.
  RunningProcess(const std::vector<std::string>& command, const Progress& progress);
  ~RunningProcess();

  /// Nothing if `patience` passes first. Throws if the program has ended, or if `progress.stop` is set.
  std::optional<std::string> next_line(Duration patience);
  /// Gives it a line on its stdin, and waits for the next of its own. Throws in the same cases.
  std::string ask(std::string line);
  /// So far, of all its threads.
  double cpu_seconds() const;
  uint64_t rss_bytes() const;
  /// 0 once it has ended.
  int id() const;
  void signal(int number) const;
  /// Sends SIGTERM and waits. Call nothing after it.
  ProcessResult end();

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace freshet
