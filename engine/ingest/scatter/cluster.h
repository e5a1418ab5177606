#pragma once

// A load can be shared among machines by anything that runs opaque tasks and returns their replies. The driver alone
// holds the lock, reads the ledger and commits. Tasks list parts of the source, or turn some of a batch's files into
// data files under names of their own, so a task that is run twice or cut short leaves nothing but orphans.

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/base/progress.h"

namespace freshet {

class Cluster {
 public:
  virtual ~Cluster() = default;

  /// How many tasks it runs at once.
  virtual unsigned slots() const = 0;
  /// Has `run_task(brief, task)` called somewhere for each task, at least once, and returns one reply for each, in
  /// order. The brief may hold credentials. Throws Error if it gives up, and Stopped once `progress` says so.
  virtual std::vector<std::string> run(const std::string& brief, std::span<const std::string> tasks,
                                       const Progress& progress) = 0;
};

/// A worker's side. A failure is in the reply, as is the refusal of another release's task.
std::string run_task(std::string_view brief, std::string_view task, unsigned threads, Progress& progress);

}  // namespace freshet
