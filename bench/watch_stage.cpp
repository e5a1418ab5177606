#include "bench/watch_stage.h"

#include <algorithm>

#include "bench/page_cache.h"
#include "datasets/generate.h"
#include "engine/base/error.h"
#include "engine/base/retry.h"
#include "engine/io/paths.h"

namespace freshet {

DatasetSpec WatchStage::spec_of(uint64_t files) const {
  const DatasetSpec whole = read_spec(work_.dataset);
  return read_spec(
      work_.dataset,
      {.files = files, .bytes = whole.total_bytes() / whole.tree.files * files, .seed = context_.settings.seed});
}

double WatchStage::scaled_seconds(double seconds) const {
  return seconds * std::clamp(context_.settings.scale * 10, 0.02, 1.0);
}

void WatchStage::pause(double seconds) const {
  const FractionalSeconds time(scaled_seconds(seconds));
  sleep_unless_stopped(std::chrono::duration_cast<Duration>(time), context_.progress.stop);
}

WatchSite WatchStage::site_over(std::string source, std::vector<std::string> datasets) const {
  return {std::move(source), std::move(datasets), context_.settings.folder, context_.systems, context_.progress};
}

WatchSite WatchStage::empty_site() { return site_over(empty_source_.emplace(context_.settings.folder).path(), {}); }

WatchSite WatchStage::filled_site(const DatasetSpec& spec, DatasetManifest& manifest) const {
  const Dataset known = context_.shelf.stock_enclosed(spec);
  manifest = known.manifest;
  write_back(known.folder);
  return site_over(std::string(parent_of(known.folder)), {known.folder});
}

WatchSite WatchStage::known_site() {
  if (known_files() == 0) return empty_site();
  DatasetManifest manifest;
  WatchSite site = filled_site(spec_of(known_files()), manifest);
  site.load(known_files());
  return site;
}

int64_t WatchStage::start_watch(WatchSite& site, std::vector<std::string> flags) const {
  generate(spec_of(1), site.dataset_folder(), 1, context_.progress);
  write_back(site.source());
  flags.insert(flags.end(), {"--trigger", "0"});
  site.start_watch(flags);
  return site.await(1).back().table_version + 1;
}

RunOutcome catching_faults(const std::function<RunOutcome()>& run, const Progress& progress) {
  try {
    return run();
  } catch (const Error& error) {
    if (progress.stop || error.exit() != Exit::failed) throw;
    return BenchSample{.faults = {error.what()}};
  }
}

}  // namespace freshet
