#pragma once

// What the tasks share of a process that is someone else's.

#include <atomic>
#include <list>

namespace freshet {

/// Counts a task as running while it lives.
class RunningTask {
 public:
  /// `stop` outlives it.
  explicit RunningTask(std::atomic<bool>& stop);
  RunningTask(const RunningTask&) = delete;
  ~RunningTask();

 private:
  std::list<std::atomic<bool>*>::iterator entry_;
};

/// Stops all tasks and waits for them. It runs when the process exits, before what they use is destroyed.
void end_running_tasks();

/// Makes a closed socket and a file-size limit failed writes, for this thread and those that it starts.
void block_write_signals();

}  // namespace freshet
