#include "bench/watch_cases.h"

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <span>

#include "bench/figure_names.h"
#include "bench/loader.h"
#include "bench/page_cache.h"
#include "bench/watch_stage.h"
#include "bench/watch_stream.h"
#include "engine/base/error.h"

namespace freshet {
namespace {

/// Long enough for the chores that follow a start. Both shrink with the scale.
constexpr double kRestSeconds = 3;
constexpr double kIdleSeconds = 15;
/// The aged table's first and last such part of commits are compared.
constexpr uint64_t kAgeParts = 20;
constexpr int kRepeats = 3;

double in_seconds(BenchClock::duration duration) { return FractionalSeconds(duration).count(); }
double megabytes(uint64_t bytes) { return static_cast<double>(bytes) / 1e6; }

double median_of(const std::function<double()>& measure) {
  std::vector<double> values(kRepeats);
  std::ranges::generate(values, measure);
  return median(values);
}

double median_commit_ms(std::span<const WatchedBatch> batches) {
  std::vector<double> times;
  for (const WatchedBatch& batch : batches) times.push_back(batch.seconds * 1e3);
  return median(times);
}

class WatchRun {
 public:
  WatchRun(const BenchCase& work, BenchContext& context, DatasetManifest& dataset)
      : work_(work),
        context_(context),
        stage_(work, context),
        spec_(stage_.spec_of(context.settings.scaled(work.files.value_or(read_spec(work.dataset).tree.files)))),
        files_(spec_.tree.files),
        dataset_(dataset) {}

  BenchSample measure() {
    if (work_.measure == Measure::latency) return latency();
    if (work_.measure == Measure::burst) return burst();
    if (work_.measure == Measure::idle) return idle();
    return work_.measure == Measure::aging ? aging() : ledger();
  }

 private:
  BenchSample latency() {
    WatchSite site = stage_.known_site();
    const int64_t first_version = start_at_rest(site);
    const Stream stream = feed(site, spec_, static_cast<double>(work_.rate), context_.progress);
    dataset_ = stream.manifest;
    BenchSample sample = site.finish();

    const CommittedFiles committed = context_.systems.commits_of_files(site.table(), first_version);
    audit({&stream, 1}, committed).report(sample);
    const StreamWaits waits = waits_of(stream, committed);
    sample.figures = {{"latency p50", waits.commit.milliseconds_at(50), "ms"},
                      {std::string(figure::kLatencyP99), waits.commit.milliseconds_at(99), "ms"},
                      {"latency p99.9", waits.commit.milliseconds_at(99.9), "ms"},
                      {"latency max", waits.commit.milliseconds_at(100), "ms"},
                      {std::string(figure::kWriterP99), waits.writer.milliseconds_at(99), "ms"},
                      {"commits", static_cast<double>(stream.batches.size()), ""}};
    sample.distributions = {waits.commit.distribution("commit")};
    return sample;
  }

  /// No writer on the same machine outruns a load, so the watch is held still while the files come.
  BenchSample burst() {
    WatchSite site = stage_.empty_site();
    start_at_rest(site);
    site.watch().signal(SIGSTOP);
    const std::string& folder = site.dataset_folder();
    dataset_ = generate(spec_, folder, 0, context_.progress);
    write_back(folder);
    const BenchClock::time_point start = BenchClock::now();
    site.watch().signal(SIGCONT);
    const double drained = in_seconds(site.await(files_).back().reported - start);
    BenchSample sample = site.finish();

    WatchSite rival = stage_.site_over(folder, {folder});
    const double loaded = rival.load(files_);
    sample.faults.append_range(rival.finish().faults);
    sample.figures = {{std::string(figure::kBurstSeconds), drained, "s"},
                      {"load", loaded, "s"},
                      {"speed / load's", loaded / drained, "x"}};
    return sample;
  }

  BenchSample idle() {
    WatchSite site = stage_.filled_site(spec_, dataset_);
    site.load(files_);
    start_at_rest(site);
    const BenchClock::time_point start = BenchClock::now();
    const double cpu_before = site.watch().cpu_seconds();
    stage_.pause(kIdleSeconds);
    const double share = (site.watch().cpu_seconds() - cpu_before) / in_seconds(BenchClock::now() - start);
    const uint64_t memory = site.watch().rss_bytes();
    BenchSample sample = site.finish();
    sample.figures = {{"CPU", 100 * share, "% of a core"},
                      {"memory", megabytes(memory), "MB"},
                      {"peak memory, while starting", megabytes(sample.usage.peak_rss_bytes), "MB"}};
    return sample;
  }

  /// A commit a file, back to back, which leaves upkeep less time than any real feed does.
  BenchSample aging() {
    WatchSite site = stage_.filled_site(spec_, dataset_);
    const uint64_t part = std::max<uint64_t>(files_ / kAgeParts, 1);
    if (files_ < 2) fail("this case needs at least 2 files; raise --scale");
    site.start_watch({"--max-files", "1"});
    const double young_ms = median_commit_ms(site.await(part));
    const uint64_t young_memory = site.watch().rss_bytes();
    site.await(files_ - 2 * part);
    const double old_ms = median_commit_ms(site.await(part));
    const uint64_t old_memory = site.watch().rss_bytes();
    stage_.pause(kRestSeconds);
    BenchSample sample = site.finish();
    const double old_start = median_of([&] { return site.load(0); });

    const WatchSite fresh = stage_.site_over(site.source(), {});
    fresh.load(files_);
    const double young_start = median_of([&] { return fresh.load(0); });
    sample.figures = {{"commit, new table", young_ms, "ms"},
                      {std::string(figure::kOldCommit), old_ms, "ms"},
                      {"commit, old / new", old_ms / young_ms, "x"},
                      {"start-up, new table", 1e3 * young_start, "ms"},
                      {"start-up, old table", 1e3 * old_start, "ms"},
                      {"start-up, old / new", old_start / young_start, "x"},
                      {"live data files", static_cast<double>(sample.data_files), ""},
                      {"memory, early", megabytes(young_memory), "MB"},
                      {"memory, at the end", megabytes(old_memory), "MB"}};
    return sample;
  }

  BenchSample ledger() {
    WatchSite site = stage_.filled_site(spec_, dataset_);
    site.load(files_);
    const uint64_t bytes = ledger_bytes(site.table());
    const double without_index = median_of([&] {
      std::filesystem::remove_all(site.state());
      return site.load(0);
    });
    const double with_index = median_of([&] { return site.load(0); });
    const double walk = median_of([&] { return site.walk(); });
    BenchSample sample = site.finish();
    sample.figures = {
        {std::string(figure::kLedgerBytesAFile), static_cast<double>(bytes) / static_cast<double>(files_), "bytes"},
        {"nothing new, index deleted", without_index, "s"},
        {std::string(figure::kIndexedRescan), with_index, "s"},
        {"stat walk", walk, "s"},
        {"rebuild / stat walk", (without_index - with_index) / walk, "x"}};
    return sample;
  }

  int64_t start_at_rest(WatchSite& site) const {
    const int64_t next_version = stage_.start_watch(site);
    stage_.pause(kRestSeconds);
    return next_version;
  }

  const BenchCase& work_;
  BenchContext& context_;
  WatchStage stage_;
  const DatasetSpec spec_;
  const uint64_t files_;
  DatasetManifest& dataset_;
};

Contest prepare_watch(const BenchCase& work, BenchContext& context) {
  const auto run = [work, &context](Series& series) {
    return catching_faults([&] { return WatchRun(work, context, series.dataset).measure(); }, context.progress);
  };
  Contest contest = {{.has_figures = true}, {{{Role::subject, "freshet"}, run}}};
  if (work.measure == Measure::latency) {
    contest.result.parameters = {{"known_files", std::to_string(WatchStage(work, context).known_files())},
                                 {"rate", std::to_string(work.rate)}};
  }
  return contest;
}

}  // namespace

Method watch_method(Measure measure) {
  Method method = {.prepare = prepare_watch};
  if (measure == Measure::latency) method.keys = {"known_files", "rate"};
  return method;
}

}  // namespace freshet
