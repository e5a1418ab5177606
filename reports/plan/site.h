#pragma once

#include <optional>

#include "bench/prices.h"
#include "reports/plan/calibration.h"

namespace freshet {

/// One machine on one kind of storage: the calibration, with what its memory can cache and what a store adds.
class Site {
 public:
  /// `calibration` outlives it.
  Site(const Calibration& calibration, std::optional<StoreTerms> store, double file_bytes, unsigned cores,
       double ram_bytes)
      : calibration_(&calibration), store_(store), file_bytes_(file_bytes), cores_(cores), ram_bytes_(ram_bytes) {}

  Site with_cores(unsigned cores) const { return {*calibration_, store_, file_bytes_, cores, ram_bytes_}; }
  unsigned cores() const { return cores_; }

  /// What the kernel holds to keep a scan of this many files warm. Nothing on a store.
  Estimate inode_cache_bytes(double files) const;
  /// A scan visits the files in the same order each time, so once they do not all fit, each was evicted by its turn.
  Cache scan_cache(double files) const;
  /// The same for the files' contents.
  Cache load_cache(double files) const;

  Estimate scan_seconds(double files) const;
  Estimate scan_cpu_seconds(double files) const;
  /// Of a load of all these files into a new table.
  Estimate load_seconds(double files) const;
  /// Of the same while more files arrive at `rate` a second, until none is left. Absent if that never happens.
  std::optional<Estimate> backfill_seconds(double files, double rate) const;
  /// The same for a watch that was stopped for a while, and has to list all the known files first.
  std::optional<Estimate> catch_up_seconds(double known_files, double rate, double outage_seconds) const;
  /// What one more file adds to a batch.
  Estimate file_seconds(Cache cache) const;
  Estimate commit_seconds() const;
  /// From a file's arrival until a notification says so.
  Estimate event_seconds() const;

 private:
  bool fits(double cache_bytes) const;

  const Calibration* calibration_;
  std::optional<StoreTerms> store_;
  double file_bytes_;
  unsigned cores_;
  double ram_bytes_;
};

/// Of the time at the peak. The rest is for upkeep and for catching up.
inline constexpr double kMostBusy = 0.7;
/// A data file, a manifest and a log entry.
inline constexpr double kWritesPerCommit = 3;
/// The log, before and after, and the ledger's last manifest.
inline constexpr double kReadsPerCommit = 15;
/// A watch renews its lease and its heartbeat every ten seconds.
inline constexpr double kIdleWritesADay = 2 * 8'640;

}  // namespace freshet
