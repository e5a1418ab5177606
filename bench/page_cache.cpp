#include "bench/page_cache.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include <algorithm>
#include <atomic>

#include "engine/base/error.h"
#include "engine/base/parallel.h"
#include "engine/io/descriptor.h"

namespace freshet {
namespace {

constexpr int kAttempts = 3;
/// The share of a dataset that may be in the other state.
constexpr double kTolerance = 0.02;

/// Nothing for a file that this user may not write: mincore calls all its pages resident.
std::optional<uint64_t> resident_bytes(int file, const struct stat& status) {
  if (status.st_uid != ::geteuid() && ::faccessat(file, "", W_OK, AT_EMPTY_PATH) != 0) return std::nullopt;
  const auto bytes = static_cast<size_t>(status.st_size);
  const auto page_bytes = static_cast<size_t>(::sysconf(_SC_PAGESIZE));
  std::vector<unsigned char> pages((bytes + page_bytes - 1) / page_bytes);
  void* mapping = ::mmap(nullptr, bytes, PROT_READ, MAP_SHARED, file, 0);
  if (mapping == MAP_FAILED) return std::nullopt;
  const bool is_known = ::mincore(mapping, bytes, pages.data()) == 0;
  ::munmap(mapping, bytes);
  if (!is_known) return std::nullopt;
  return std::min<uint64_t>(
      bytes, page_bytes * std::ranges::count_if(pages, [](unsigned char page) { return (page & 1) != 0; }));
}

void read_through(int file) {
  std::array<char, 64 * kKiB> bytes;
  while (::read(file, bytes.data(), bytes.size()) > 0) {
  }
}

/// Returns how many bytes are known to be in the other state still.
uint64_t settle_file(CacheState state, const std::string& path) {
  const Descriptor file = open_to_read(AT_FDCWD, path.c_str());
  struct stat status = {};
  if (!file || ::fstat(file.get(), &status) != 0) fail_system("open", path);
  if (state == CacheState::cold) {
    ::posix_fadvise(file.get(), 0, 0, POSIX_FADV_DONTNEED);
    return resident_bytes(file.get(), status).value_or(0);
  }
  const auto bytes = static_cast<uint64_t>(status.st_size);
  if (resident_bytes(file.get(), status) == bytes) return 0;
  read_through(file.get());
  return bytes - resident_bytes(file.get(), status).value_or(bytes);
}

/// Returns what is wrong, or nothing.
std::string settle(CacheState state, const Dataset& dataset, const Progress& progress) {
  // Dirty pages cannot be evicted.
  write_back(dataset.folder);
  std::atomic<uint64_t> astray = 0;
  for_each_index(dataset.manifest.tree.files, available_threads(), [&](size_t file) {
    check_bench_stop(progress);
    astray += settle_file(state, formatted("{}/{}", dataset.folder, dataset.path(file)));
  });
  if (static_cast<double>(astray) <= kTolerance * static_cast<double>(dataset.manifest.stored_bytes)) return "";
  return formatted("{} of the files {} the page cache", format_bytes(astray),
                   state == CacheState::cold ? "stayed in" : "would not stay in");
}

/// Elsewhere (NFS, overlays, compressing filesystems) the kernel counts fewer bytes than the files hold, or none.
bool is_on_block_device(const std::string& folder) {
  struct stat status = {};
  return ::stat(folder.c_str(), &status) == 0 && major(status.st_dev) != 0;
}

/// Returns what is wrong, or nothing.
std::string judge_reads(CacheState state, const Dataset& dataset, uint64_t read_bytes) {
  const uint64_t bytes = dataset.manifest.stored_bytes;
  const auto slack = static_cast<uint64_t>(kTolerance * static_cast<double>(bytes));
  const bool is_right = state == CacheState::warm ? read_bytes <= slack + kOtherReadBytes
                                                  : read_bytes + slack >= bytes || !is_on_block_device(dataset.folder);
  if (is_right) return "";
  return formatted("it read {} from the device, and the files hold {}", format_bytes(read_bytes), format_bytes(bytes));
}

}  // namespace

void write_back(const std::string& folder) {
  const Descriptor opened(::open(folder.c_str(), O_RDONLY | O_CLOEXEC));
  if (!opened || ::syncfs(opened.get()) != 0) fail_system("sync", folder);
}

RunOutcome run_with_cache(CacheState state, const Dataset& dataset, const std::function<RunOutcome()>& run,
                          const Progress& progress) {
  if (state == CacheState::warm && storage_of(dataset.folder) == StorageKind::tmpfs) return run();
  RunOutcome outcome;
  std::string wrong;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    if (wrong = settle(state, dataset, progress); !wrong.empty()) continue;
    outcome = run();
    if (!outcome || !outcome->faults.empty()) return outcome;
    if (wrong = judge_reads(state, dataset, outcome->usage.disk_read_bytes); wrong.empty()) return outcome;
  }
  outcome->faults.push_back(formatted("the run was not {}: {}", kCacheStateNames[std::to_underlying(state)], wrong));
  return outcome;
}

BenchSample run_while_warm(const std::function<BenchSample()>& run, uint64_t stray_bytes) {
  BenchSample sample;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    sample = run();
    if (!sample.faults.empty() || sample.usage.disk_read_bytes <= stray_bytes) return sample;
  }
  sample.faults.push_back(formatted("the run was not warm: it read {} from the device; the tree may not fit in memory",
                                    format_bytes(sample.usage.disk_read_bytes)));
  return sample;
}

}  // namespace freshet
