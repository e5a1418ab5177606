#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "engine/ingest/flow.h"
#include "engine/ingest/holds.h"
#include "engine/ingest/work.h"

namespace freshet {

/// Decides what a flow still lacks of its source. One thread uses it at a time:
///
///     planner.survey();
///     while (auto work = planner.next()) { execute and commit it }
///
/// A survey forgets the backlog and the holds of the one before. Survey anew after a batch that was not committed.
class Planner {
 public:
  /// With `patient`, as for `load`, a survey waits up to `--settle` where that decides a file; otherwise the file is
  /// left waiting. `flow` outlives the planner.
  explicit Planner(Flow& flow, bool patient = true);
  ~Planner();

  /// Lists the whole source. Adds the files to read to Progress::files_found. After Progress::stop it plans nothing.
  void survey();
  /// Looks only at these paths below the source, which may be repeated, gone or not selected. Lists the whole source
  /// after all if it cannot judge them alone, and then returns true. Waiting files must be hinted again.
  bool survey(std::span<const std::string> paths);

  /// The next batch. It may have no `files`, or be empty on the first run of a source whose existing files are left
  /// out; commit it all the same, creating the table if need be. Where a file has a `listed_inode`,
  /// the plan holds only for the file with that inode.
  std::optional<Work> next();

  /// The files to read that no batch has taken yet.
  uint64_t backlog() const;
  /// What the last survey held back or left waiting, in path order.
  const std::vector<Hold>& holds() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace freshet
