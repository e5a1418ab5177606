// A load takes a fixed time to start, and then a time a file that depends on the file's size. A scan takes a time that
// depends on the count of files. Results hold runs of many kinds, so each fit keeps those that are most like a real
// source, and makes do with others only when there are none.

#include "reports/plan/calibration.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/base/units.h"
#include "engine/ingest/batch_limit.h"
#include "engine/ingest/settings.h"
#include "engine/ledger/block_hashes.h"
#include "reports/result_files.h"

namespace freshet {
namespace {

/// With fewer files than this, and fewer bytes, a run is mostly its start.
constexpr double kEnoughFiles = 5'000;
constexpr double kEnoughBytes = 20e6;
/// Below this size a file's cost hardly depends on it. Above, one size says little of another that is so many times
/// less.
constexpr double kSmallFileBytes = 4'000;
constexpr double kFarthestSize = 16;

constexpr double kLeastWorkShare = 0.1;
constexpr double kLeastSerialShare = 0.01;
constexpr double kAssumedSerialShare = 0.1;
constexpr double kAssumedColdFactor = 4;
constexpr double kAssumedCommitSeconds = 0.05;
constexpr double kMostAdvisedCores = 64;
constexpr double kThreadBytes = 16 * kMiB;

size_t place(Cache cache) { return static_cast<size_t>(cache); }
bool is_near(double factor, double a, double b) { return a <= factor * b && b <= factor * a; }
bool is_large(const Observation& run) {
  return run.files >= kEnoughFiles || run.files * run.file_bytes >= kEnoughBytes;
}
bool is_warm(const Observation& run) { return run.cache == Cache::warm; }

/// Keeps those that match, unless none does.
template <typename Predicate>
void prefer(std::vector<Observation>& runs, Predicate matches) {
  if (std::ranges::any_of(runs, matches)) std::erase_if(runs, std::not_fn(matches));
}

std::vector<Observation> with_cache(std::vector<Observation> runs, Cache cache) {
  std::erase_if(runs, [&](const Observation& run) { return run.cache != cache; });
  return runs;
}

/// The Karp-Flatt share of a speed-up on this many threads.
double share_of(double speedup, unsigned threads) {
  return std::clamp((threads / speedup - 1) / (threads - 1), kLeastSerialShare, 1.0);
}

/// From a run of the same work on one thread if there is one, and otherwise from how busy the threads were.
Estimate serial_share_of(const Observation& run, const std::vector<Observation>& all, double start) {
  if (run.threads < 2 || run.seconds <= start || run.cpu_seconds <= start) return assumed(kAssumedSerialShare);
  const auto alone = std::ranges::find_if(all, [&](const Observation& other) {
    return other.threads == 1 && is_warm(other) && other.dataset == run.dataset && other.files == run.files &&
           other.on_disk == run.on_disk && is_near(kSameSize, other.file_bytes, run.file_bytes) &&
           other.seconds > start;
  });
  const double work = alone == all.end() ? run.cpu_seconds : alone->seconds;
  return share_of((work - start) / (run.seconds - start), run.threads);
}

}  // namespace

std::vector<BenchResults> results_for_plan(const std::vector<std::string>& paths) {
  if (!paths.empty()) return read_all_results(paths);
  std::vector<BenchResults> results;
  for (const EmbeddedFile& file : built_in_results()) {
    results.append_range(parse_results(file.text, formatted("the built-in {}.json", file.name)));
  }
  return results;
}

Calibration::Calibration(std::vector<BenchResults> results, DatasetFormat format, double file_bytes)
    : file_bytes_(file_bytes) {
  // Its runs come last, and so take the place of others of the same size.
  const auto own =
      std::ranges::stable_partition(results, [](const auto& some) { return some.scenario != "calibrate"; });
  const BenchResults& leading = own.empty() ? results.front() : own.front();
  machine_ = leading.machine;
  commit_ = leading.commit;
  const auto others = std::erase_if(results, [&](const auto& some) { return !is_of(some.machine); });
  if (others > 0) notes_.push_back(formatted("Left out: {} measured on another machine.", counted(others, "scenario")));
  if (std::ranges::any_of(results, [&](const BenchResults& some) { return some.commit != commit_; })) {
    notes_.emplace_back("Some of the results are of another commit, which may be faster or slower.");
  }

  Observations seen = observe(results);
  for (const Cache cache : {Cache::warm, Cache::cold}) {
    if (with_cache(seen.scans, cache).empty()) seen.scans.append_range(with_cache(seen.walks, cache));
  }
  std::erase_if(seen.loads, [&](const Observation& run) { return run.format != format; });
  prefer(seen.loads,
         [](const auto& run) { return run.dataset.starts_with("tiny-") || run.dataset.starts_with("large-"); });
  std::erase_if(seen.loads, [](const Observation& run) { return !(run.ledger_bytes > 0); });
  const auto is_usual = [&](const Observation& run) { return is_warm(run) && run.threads == machine_.threads; };
  std::string missing;
  const auto need = [&](bool is_there, std::string_view what) {
    if (!is_there) missing.append(missing.empty() ? "" : "; ").append(what);
  };
  const auto is_fit = [&](const Observation& run) {
    return is_usual(run) && run.file_bytes <= kFarthestSize * std::max(file_bytes, kSmallFileBytes);
  };
  need(std::ranges::any_of(seen.loads, is_fit),
       formatted("a valid, warm `load` case of uncompressed {} files of at most {}, with the figure `ledger bytes`",
                 kDatasetFormatNames[static_cast<size_t>(format)],
                 format_bytes(static_cast<uint64_t>(kFarthestSize * std::max(file_bytes, kSmallFileBytes)))));
  need(std::ranges::any_of(seen.scans, is_usual), "a valid, warm `rescan` case, or a `listing` case with `stat`");
  need(machine_.threads > 0 && machine_.memory_bytes > 0, "the machine's threads and memory");
  if (!missing.empty()) {
    fail(Exit::usage, "the results lack what a plan needs: {}. `freshet bench calibrate -o FILE` measures all of it",
         missing);
  }

  fit_scans(seen.scans);
  fit_loads(seen.loads);
  fit_spark(seen.spark_loads, format);
  // At a low rate the unluckiest file waits for one batch to end, and then for its own.
  commit_seconds_ = seen.latency_seconds.empty() ? assumed(kAssumedCommitSeconds)
                                                 : Estimate(std::ranges::min(seen.latency_seconds) / 2);
  if (seen.latency_seconds.empty()) {
    notes_.push_back(formatted("The results have no watch, so a commit is taken to last {} s.", kAssumedCommitSeconds));
  }
}

void Calibration::fit_scans(const std::vector<Observation>& scans) {
  for (const Cache cache : {Cache::warm, Cache::cold}) {
    std::vector<Observation> runs = with_cache(scans, cache);
    prefer(runs, [&](const Observation& run) { return run.threads == machine_.threads; });
    prefer(runs, [](const Observation& run) { return run.tree == TreeShape::dated; });
    prefer(runs, [](const Observation& run) { return run.on_disk; });
    for (const Observation& run : runs) {
      scan_seconds_by_files_[place(cache)].add(run.files, run.seconds);
      scan_cpu_by_files_[place(cache)].add(run.files, run.cpu_seconds);
    }
    if (cache == Cache::cold) continue;
    const Observation& largest = *std::ranges::max_element(runs, {}, &Observation::files);
    scan_share_ = serial_share_of(largest, scans, scan_seconds_by_files_[place(cache)].fixed_cost());
    if (!is_large(largest)) {
      notes_.push_back(
          formatted("The largest scan in the results had only {:.0f} files, so scan times are rough.", largest.files));
    }
  }
}

void Calibration::fit_loads(const std::vector<Observation>& loads) {
  std::vector<Observation> runs = loads;
  std::erase_if(runs, [&](const Observation& run) { return run.threads != machine_.threads; });
  // Of runs with one size of file, the last counts.
  std::ranges::stable_sort(runs, {}, [](const Observation& run) { return std::pair(run.on_disk, run.files); });
  std::vector<Observation> warm = with_cache(runs, Cache::warm);

  const Observation finest = *std::ranges::min_element(warm, {}, &Observation::file_bytes);
  Curve seconds_by_files;
  for (const Observation& run : warm) {
    if (!is_near(kSameSize, run.file_bytes, finest.file_bytes)) continue;
    seconds_by_files.add(run.files, run.seconds);
    memory_by_files_.add(run.files, run.memory_bytes);
  }
  const Curve& fewest = seconds_by_files.smallest() < kEnoughFiles ? seconds_by_files : scan_seconds_by_files_.front();
  start_ = fewest.smallest() < kEnoughFiles ? fewest.fixed_cost() : 0;

  const auto is_outdone = [&](const Observation& run) {
    return !is_large(run) && std::ranges::any_of(warm, [&](const Observation& other) {
      return is_large(other) && is_near(kFarthestSize, other.file_bytes, run.file_bytes);
    });
  };
  std::erase_if(runs, is_outdone);
  for (const Observation& run : runs) add_load(run);

  warm = with_cache(runs, Cache::warm);
  const auto distance = [&](const Observation& run) { return std::abs(std::log(run.file_bytes / file_bytes_)); };
  const double nearest_bytes = std::ranges::min_element(warm, {}, distance)->file_bytes;
  prefer(warm, [&](const Observation& run) { return is_near(kSameSize, run.file_bytes, nearest_bytes); });
  const Observation& nearest = warm.back();
  load_share_ = serial_share_of(nearest, loads, start_);
  most_files_ = nearest.files;
  nearest_memory_ = nearest.memory_bytes;
  if (!is_large(nearest)) {
    notes_.push_back(formatted("The load in the results had only {}, so load times are rough.",
                               format_bytes(static_cast<uint64_t>(nearest.files * nearest.file_bytes))));
  }
  if (!nearest.on_disk) notes_.emplace_back("The loads in the results ran on tmpfs. A disk is slower.");
}

void Calibration::add_load(const Observation& run) {
  const double work = std::max(run.seconds - start_, kLeastWorkShare * run.seconds);
  file_seconds_by_size_[place(run.cache)].add(run.file_bytes, work / run.files);
  if (run.cache == Cache::cold) return;
  parquet_by_size_.add(run.file_bytes, run.parquet_bytes / run.files);
  ledger_by_size_.add(run.file_bytes, *run.ledger_bytes / run.files);
}

/// Formats differ far less than sizes do, so the others fill in for sizes that ours lacks.
void Calibration::fit_spark(std::vector<SparkObservation> loads, DatasetFormat format) {
  std::ranges::stable_partition(loads, [&](const SparkObservation& run) { return run.format != format; });
  for (const SparkObservation& run : loads) {
    driver_by_size_.add(run.file_bytes, run.driver_seconds);
    worker_by_size_.add(run.file_bytes, run.worker_seconds);
  }
}

unsigned Calibration::most_useful_cores() const {
  return static_cast<unsigned>(std::min(kMostAdvisedCores, 1 + 1 / load_share_.value));
}

std::optional<Estimate> Calibration::spark_driver_seconds() const {
  if (driver_by_size_.empty()) return std::nullopt;
  return driver_by_size_.at(file_bytes_);
}

std::optional<Estimate> Calibration::spark_worker_seconds() const {
  if (worker_by_size_.empty()) return std::nullopt;
  return std::min(1.0, file_bytes_ / worker_by_size_.smallest()) * worker_by_size_.at(file_bytes_);
}

Estimate Calibration::on_cores(Estimate seconds, Estimate serial_share, unsigned cores) const {
  if (cores == machine_.threads) return seconds;
  const auto time_on = [&](unsigned count) { return serial_share + (1 - serial_share) / count; };
  return (seconds * time_on(cores) / time_on(machine_.threads)).at_best(Basis::extrapolated);
}

Basis Calibration::basis_of(double files) const { return files <= most_files_ ? Basis::measured : Basis::extrapolated; }

// More cores make no disk faster, so a cold time is never less than the one that was measured.

Estimate Calibration::scan_seconds(double files, unsigned cores, Cache cache) const {
  const Estimate measured = scan_seconds_by_files_[place(Cache::warm)].at(files);
  const double start = std::min(start_, measured.value);
  const Estimate warm = start + on_cores(measured - start, scan_share_, cores);
  if (cache == Cache::warm) return warm;
  const Curve& cold = scan_seconds_by_files_[place(Cache::cold)];
  return larger(warm, cold.empty() ? measured * assumed(kAssumedColdFactor) : cold.at(files));
}

Estimate Calibration::scan_cpu_seconds(double files, Cache cache) const {
  const Estimate warm = scan_cpu_by_files_[place(Cache::warm)].at(files);
  if (cache == Cache::warm) return warm;
  const Curve& cold = scan_cpu_by_files_[place(Cache::cold)];
  return cold.empty() ? warm * assumed(kAssumedColdFactor) : larger(warm, cold.at(files));
}

Estimate Calibration::file_seconds(unsigned cores, Cache cache) const {
  const Curve& warm_curve = file_seconds_by_size_[place(Cache::warm)];
  const Estimate measured = warm_curve.at(file_bytes_);
  const Estimate warm = on_cores(measured, load_share_, cores);
  if (cache == Cache::warm) return warm;
  const Curve& cold = file_seconds_by_size_[place(Cache::cold)];
  if (cold.empty()) return larger(warm, measured * assumed(kAssumedColdFactor));
  // Past the sizes that were measured cold, the wait for the disk is taken to be the same share of the time.
  const double size = std::min(file_bytes_, cold.largest());
  return larger(warm, (cold.at(size) * measured / warm_curve.at(size)).at_best(cold.at(file_bytes_).basis));
}

Estimate Calibration::load_seconds(double files, unsigned cores, Cache cache) const {
  return (start_ + files * file_seconds(cores, cache)).at_best(basis_of(files));
}

Estimate Calibration::ledger_bytes(double files) const {
  // A record is of one size whatever the file's, but for a hash of each block.
  const double size = std::min(file_bytes_, ledger_by_size_.largest());
  const double hashes = (file_bytes_ - size) / ReadSettings().chunk_bytes * kHashBytes;
  const Basis basis = std::max(basis_of(files), ledger_by_size_.at(file_bytes_).basis);
  return (files * (ledger_by_size_.at(size) + hashes)).at_best(basis);
}

Estimate Calibration::parquet_bytes(double files) const {
  const double below_smallest = std::min(1.0, file_bytes_ / parquet_by_size_.smallest());
  return (files * below_smallest * parquet_by_size_.at(file_bytes_)).at_best(basis_of(files));
}

Estimate Calibration::memory_bytes(double files, unsigned cores) const {
  const uint64_t limit = batch_limit(PlanSettings().max_files, Resources().memory_bytes, static_cast<uint64_t>(files));
  const double batch = std::min(files, static_cast<double>(limit));
  const Estimate threads = kThreadBytes * (cores - std::min(cores, machine_.threads));
  const Estimate work = larger(memory_by_files_.at(batch), nearest_memory_);
  return (work + threads + double{kBacklogFileBytes} * (files - batch))
      .at_best(cores == machine_.threads ? basis_of(files) : Basis::extrapolated);
}

}  // namespace freshet
