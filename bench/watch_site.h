#pragma once

#include <cstdint>
#include <list>
#include <memory>
#include <string>
#include <vector>

#include "bench/process.h"
#include "bench/systems.h"
#include "bench/workspace.h"

namespace freshet {

/// A batch of a watch, and when it said that the batch was durable.
struct WatchedBatch : LoadReport {
  BenchClock::time_point reported;
};

/// One run's source, table and state folder, and the Freshet processes that work on them. All but what the source held
/// before is removed at the end. Throws if a process fails, or loads other files than it should.
class WatchSite {
 public:
  /// `datasets` are the folders of those that `source` holds. The table goes below `folder`.
  WatchSite(std::string source, std::vector<std::string> datasets, const std::string& folder, const Systems& systems,
            Progress& progress);

  const std::string& source() const { return source_; }
  std::string table() const { return work_->path() + "/table"; }
  std::string state() const { return work_->path() + "/state"; }

  /// A new folder in the source, for a dataset that the table must hold in the end.
  const std::string& dataset_folder();

  /// Runs `load`, which must find this many new files, and gives the seconds of the whole process.
  double load(uint64_t files) const;
  /// The seconds that `list --stat` takes over the source.
  double walk() const;

  void start_watch(const std::vector<std::string>& flags);
  RunningProcess& watch() { return *watch_; }
  /// Waits until the watch has loaded at least this many more files, or has been silent for minutes.
  std::vector<WatchedBatch> listen(uint64_t files);
  /// The same, but it must be exactly as many.
  std::vector<WatchedBatch> await(uint64_t files);

  /// Ends any watch, and has Arrow compare the table with the datasets. The sample's usage is the watch's.
  BenchSample finish();

 private:
  ProcessResult run(const std::vector<std::string>& command) const;
  std::vector<std::string> command(const std::string& verb) const;

  std::string source_;
  std::vector<std::string> datasets_;
  const Systems& systems_;
  Progress& progress_;
  std::unique_ptr<Workspace> work_;
  std::list<Workspace> added_;
  std::unique_ptr<RunningProcess> watch_;
};

}  // namespace freshet
