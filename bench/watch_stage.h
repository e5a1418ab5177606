#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "bench/method.h"
#include "bench/watch_site.h"

namespace freshet {

/// Sets up one run of a case that drives a watch. What it is given outlives it, and it outlives its sites.
class WatchStage {
 public:
  WatchStage(const BenchCase& work, BenchContext& context) : work_(work), context_(context) {}

  /// The case's dataset, with its own size of file.
  DatasetSpec spec_of(uint64_t files) const;
  /// A span of time, which shrinks with a scale below 0.1.
  double scaled_seconds(double seconds) const;
  void pause(double seconds) const;

  WatchSite site_over(std::string source, std::vector<std::string> datasets) const;
  WatchSite empty_site();
  /// Its source holds the dataset, whose manifest it sets. It lasts until the next call.
  WatchSite filled_site(const DatasetSpec& spec, DatasetManifest& manifest) const;
  /// One whose table has loaded the case's `known_files`.
  WatchSite known_site();
  uint64_t known_files() const { return work_.known_files == 0 ? 0 : context_.settings.scaled(work_.known_files); }

  /// Starts a watch, which shows that it has listed the source by loading one new file. Returns the next version.
  int64_t start_watch(WatchSite& site, std::vector<std::string> flags = {}) const;

 private:
  const BenchCase& work_;
  BenchContext& context_;
  std::optional<Workspace> empty_source_;
};

/// Gives what `run` throws as a sample's fault, unless it is a usage error or the user has stopped the benchmark.
RunOutcome catching_faults(const std::function<RunOutcome()>& run, const Progress& progress);

}  // namespace freshet
