#include "bench/watch_site.h"

#include "engine/base/error.h"

namespace freshet {
namespace {

constexpr Duration kWatchPatience = std::chrono::minutes(3);

}  // namespace

WatchSite::WatchSite(std::string source, std::vector<std::string> datasets, const std::string& folder,
                     const Systems& systems, Progress& progress)
    : source_(std::move(source)),
      datasets_(std::move(datasets)),
      systems_(systems),
      progress_(progress),
      work_(std::make_unique<Workspace>(folder)) {}

const std::string& WatchSite::dataset_folder() {
  const std::string& folder = added_.emplace_back(source_).path();
  datasets_.push_back(folder);
  return folder;
}

std::vector<std::string> WatchSite::command(const std::string& verb) const {
  return {systems_.program(), verb, "--json", "--state", state(), source_, table()};
}

ProcessResult WatchSite::run(const std::vector<std::string>& command) const {
  ProcessResult result = run_process(command, progress_);
  if (!result.failure.empty()) fail("{}: {}", command[1], result.failure);
  return result;
}

double WatchSite::load(uint64_t files) const {
  const ProcessResult result = run(command("load"));
  const uint64_t loaded = read_load_report(result.last_line).files_loaded;
  if (loaded != files) fail("load took {} files, not {}", loaded, files);
  return result.usage.seconds;
}

double WatchSite::walk() const { return run({systems_.program(), "list", "--stat", "--count", source_}).usage.seconds; }

void WatchSite::start_watch(const std::vector<std::string>& flags) {
  std::vector<std::string> whole = command("watch");
  whole.append_range(flags);
  watch_ = std::make_unique<RunningProcess>(whole, progress_);
}

std::vector<WatchedBatch> WatchSite::listen(uint64_t files) {
  std::vector<WatchedBatch> batches;
  uint64_t loaded = 0;
  while (loaded < files) {
    const std::optional<std::string> line = watch_->next_line(kWatchPatience);
    if (!line) break;
    const auto now = BenchClock::now();
    batches.push_back({read_load_report(*line), now});
    loaded += batches.back().files_loaded;
  }
  return batches;
}

std::vector<WatchedBatch> WatchSite::await(uint64_t files) {
  std::vector<WatchedBatch> batches = listen(files);
  uint64_t loaded = 0;
  for (const WatchedBatch& batch : batches) loaded += batch.files_loaded;
  if (loaded != files) fail("watch took {} files, not {}", loaded, files);
  return batches;
}

BenchSample WatchSite::finish() {
  BenchSample sample;
  if (watch_) {
    const ProcessResult result = watch_->end();
    watch_.reset();
    if (!result.failure.empty()) fail("watch: {}", result.failure);
    sample.usage = result.usage;
  }
  systems_.check(datasets_, table(), sample);
  return sample;
}

}  // namespace freshet
