#include "reports/plan/site.h"

#include <cmath>

namespace freshet {
namespace {

/// An ext4 inode and a dentry, as /proc/slabinfo sizes them, and the file's share of its folder's blocks.
constexpr double kCachedInodeBytes = 1'330;
constexpr double kPageBytes = 4'096;
/// The rest is for Freshet, the table's pages and the system.
constexpr double kCacheShareOfRam = 0.75;

constexpr double kListingsInFlight = 16;
constexpr double kRequestsInFlightPerCore = 64;
constexpr double kNetworkBytesPerCore = 100e6;

/// How long some work takes while arrivals take the share `busy` of the time.
std::optional<Estimate> against_arrivals(Estimate seconds, Estimate busy) {
  if (busy.value >= 1) return std::nullopt;
  return (seconds / (1 - busy)).at_best(Basis::extrapolated);
}

}  // namespace

bool Site::fits(double cache_bytes) const { return cache_bytes <= kCacheShareOfRam * ram_bytes_; }

Estimate Site::inode_cache_bytes(double files) const {
  return store_ ? assumed(0) : Estimate(files * kCachedInodeBytes, Basis::extrapolated);
}

Cache Site::scan_cache(double files) const { return fits(inode_cache_bytes(files).value) ? Cache::warm : Cache::cold; }

Cache Site::load_cache(double files) const {
  const double contents = files * std::ceil(file_bytes_ / kPageBytes) * kPageBytes;
  return store_ || fits(inode_cache_bytes(files).value + contents) ? Cache::warm : Cache::cold;
}

Estimate Site::scan_seconds(double files) const {
  if (!store_) return calibration_->scan_seconds(files, cores_, scan_cache(files));
  const double rounds = std::max(1.0, std::ceil(files / store_->page_files / kListingsInFlight));
  return larger(assumed(rounds * store_->page_seconds), calibration_->scan_seconds(files, cores_, Cache::warm));
}

Estimate Site::scan_cpu_seconds(double files) const {
  return calibration_->scan_cpu_seconds(files, scan_cache(files)).at_best(store_ ? Basis::assumed : Basis::measured);
}

Estimate Site::load_seconds(double files) const {
  if (store_) return scan_seconds(files) + files * file_seconds(Cache::warm) + commit_seconds();
  const Estimate load = calibration_->load_seconds(files, cores_, load_cache(files));
  if (scan_cache(files) == Cache::warm) return load;
  // The cold loads of a calibration fetch contents, but find the inodes cached.
  return load + scan_seconds(files) - calibration_->scan_seconds(files, cores_, Cache::warm);
}

std::optional<Estimate> Site::backfill_seconds(double files, double rate) const {
  return against_arrivals(load_seconds(files), rate * file_seconds(load_cache(files)));
}

std::optional<Estimate> Site::catch_up_seconds(double known_files, double rate, double outage_seconds) const {
  const double backlog = rate * outage_seconds;
  const Estimate file = file_seconds(load_cache(backlog));
  return against_arrivals(scan_seconds(known_files) + commit_seconds() + backlog * file, rate * file);
}

Estimate Site::file_seconds(Cache cache) const {
  if (!store_) return calibration_->file_seconds(cores_, cache);
  const double requests = std::ceil(file_bytes_ / store_->request_bytes);
  const double fetch = std::max({requests * store_->request_seconds / (kRequestsInFlightPerCore * cores_),
                                 requests / store_->reads_per_second, file_bytes_ / (kNetworkBytesPerCore * cores_)});
  return larger(assumed(fetch), calibration_->file_seconds(cores_, Cache::warm));
}

Estimate Site::commit_seconds() const {
  // One read of the batch's files, and then the table's requests, each after the other.
  const Estimate requests = store_ ? assumed((1 + kReadsPerCommit + kWritesPerCommit) * store_->request_seconds) : 0;
  return calibration_->commit_seconds() + requests;
}

Estimate Site::event_seconds() const { return store_ ? assumed(store_->event_seconds) : 0; }

}  // namespace freshet
