// A small file costs five system calls: open, lease, stat, read, close. The kernel grants a read lease only while
// nobody has the file open for writing, and makes a new writer wait while we hold it; so what is read under the lease
// is whole. It is given up before anything is parsed, and before a larger read, which compares versions afterwards.
//
// Files go through each call as a group, which keeps that call's code in the processor's caches and saves a fifth of
// the time. io_uring gains nothing more on cached files and a great deal on uncached ones, whose waits it overlaps. So
// `automatic` takes the ring for as long as the previous group had to fetch blocks from a device.

#include "engine/io/source_reader.h"

#include <fcntl.h>
#include <liburing.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include <algorithm>
#include <atomic>
#include <boost/scope/scope_exit.hpp>
#include <csignal>
#include <vector>

#include "engine/base/buffer.h"
#include "engine/base/error.h"
#include "engine/base/stages.h"
#include "engine/base/units.h"
#include "engine/io/cloud/location.h"
#include "engine/io/cloud/objects.h"
#include "engine/io/file_input.h"
#include "engine/io/file_status.h"
#include "engine/io/forking.h"
#include "engine/io/paths.h"
#include "engine/io/ring.h"

namespace freshet {
namespace {

using Take = std::function<void(size_t, const SourceFile&)>;

// O_NONBLOCK, so that neither a pipe nor another's lease can hang us.
constexpr int kOpenFlags = O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC;
constexpr uint64_t kLeasedReadBytes = 64 * kKiB;
constexpr size_t kPlainGroupFiles = 32;
constexpr int kReadAttempts = 3;
// RWF_DONTCACHE, of Linux 6.14: pages that a read has to fetch are dropped again. Otherwise a backlog of tiny files, a
// page each, would push everything else out of the machine's cache.
constexpr int kLeaveUncached = 0x80;

// A writer that meets our lease makes the kernel send us SIGIO, which by default ends the process. It stays
// ignored, since a child that is about to start its program may keep a lease a moment longer than we do.
void ignore_lease_signal() {
  struct sigaction action{};
  if (::sigaction(SIGIO, nullptr, &action) == 0 && action.sa_handler == SIG_DFL) std::signal(SIGIO, SIG_IGN);
}

// Every open file counts a reference to its thread's credentials, which threads share, so they fight for that count.
// Setting one to what it is gives this thread a copy.
void use_own_credentials() {
  [[maybe_unused]] thread_local const int once = ::prctl(PR_SET_KEEPCAPS, ::prctl(PR_GET_KEEPCAPS));
}

int64_t blocks_read_by_thread() {
  rusage usage{};
  ::getrusage(RUSAGE_THREAD, &usage);
  return usage.ru_inblock;
}

// A share of the descriptors that all readers together may hold open: a quarter of the process's limit.
class DescriptorShare {
 public:
  explicit DescriptorShare(size_t wanted) {
    rlimit limit{};
    ::getrlimit(RLIMIT_NOFILE, &limit);
    const size_t budget = limit.rlim_cur / 4;
    size_t used = used_;
    do {
      count_ = std::min(wanted, budget - std::min(budget, used));
    } while (!used_.compare_exchange_weak(used, used + count_));
  }
  DescriptorShare(const DescriptorShare&) = delete;
  DescriptorShare& operator=(const DescriptorShare&) = delete;
  ~DescriptorShare() { used_ -= count_; }

  size_t count() const { return count_; }

 private:
  static inline std::atomic<size_t> used_ = 0;
  size_t count_ = 0;
};

class LocalReader final : public SourceReader {
 public:
  LocalReader(std::string root, IoMode mode) : root_(std::move(root)), mode_(mode) {
    ignore_lease_signal();
    if (mode == IoMode::uring) ring_ = std::make_unique<Ring>();
    buffer_.reserve(kLeasedReadBytes);
  }

  void read(std::span<const std::string_view> paths, size_t whole_bytes, const Take& take) override {
    const InStage stage(Stage::read);
    count_requests(paths.size());
    use_own_credentials();
    folder_.reset();  // Another folder may have its name by now.
    int64_t blocks = mode_ == IoMode::automatic ? blocks_read_by_thread() : 0;
    for (size_t next = 0; next < paths.size();) {
      Ring* ring = wants_ring() ? ring_.get() : nullptr;
      const DescriptorShare share(std::min(paths.size() - next, ring != nullptr ? Ring::kDepth : kPlainGroupFiles));
      const size_t count = std::max<size_t>(share.count(), 1);
      read_group(paths.subspan(next, count), next, whole_bytes, ring, take);
      next += count;
      if (mode_ == IoMode::automatic) {
        const int64_t before = std::exchange(blocks, blocks_read_by_thread());
        uncached_ = blocks > before || on_network_;
      }
    }
  }

  OpenSourceFile open(std::string_view path) override {
    std::string absolute = join_path(root_, path);
    Descriptor file = open_at(AT_FDCWD, absolute.c_str());
    if (!file) fail_system("open", absolute);
    const SourceFile found = examine(file.get(), 0);
    if (found.error != 0) fail_system("read", absolute, found.error);
    return {file_input(std::move(file), std::move(absolute)), found.version, found.writer};
  }

 private:
  // One file of a group.
  struct Slot {
    Descriptor file;
    SourceFile found;
    size_t offset = 0;  // In `group_buffer_`.
    ssize_t bytes_read = -1;
  };

  bool wants_ring() {
    if (mode_ == IoMode::automatic && uncached_ && !ring_) {
      ring_ = Ring::if_permitted();
      if (!ring_) mode_ = IoMode::sync;
    }
    return mode_ == IoMode::uring || (mode_ == IoMode::automatic && uncached_);
  }

  // O_NOATIME spares a write to each file's inode, but only the owner may ask for it.
  Descriptor open_at(int folder, const char* path) {
    Descriptor file(::openat(folder, path, open_flags_));
    if (file || errno != EPERM || open_flags_ == kOpenFlags) return file;
    open_flags_ = kOpenFlags;
    return Descriptor(::openat(folder, path, open_flags_));
  }

  Descriptor open_in_folder(std::string_view path) {
    if (!folder_ || folder_part(path) != folder_path_) {
      folder_.reset();
      folder_path_ = folder_part(path);
      const std::string absolute = join_path(root_, folder_path_);
      folder_ = Descriptor(::open(absolute.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
      if (!folder_) return {};
    }
    name_ = name_part(path);
    return open_at(folder_.get(), name_.c_str());
  }

  static void release_lease(int file) { ::fcntl(file, F_SETLEASE, F_UNLCK); }

  // Finds the version and the writer. The lease is still held if there is no writer and the size is below `hold_below`.
  SourceFile examine(int file, uint64_t hold_below) {
    const int refusal = ::fcntl(file, F_SETLEASE, F_RDLCK) == 0 ? 0 : errno;
    const FileStatus status = status_of(file);
    if (status.error != 0) return {.error = status.error};
    if (status.kind != FileKind::regular) return {.error = status.kind == FileKind::folder ? EISDIR : EINVAL};
    if (status.device != device_) {
      device_ = status.device;
      on_network_ = network_filesystem(file) != nullptr;
    }
    Writer writer = Writer::unknown;
    if (!on_network_ && refusal == 0) writer = Writer::none;
    if (!on_network_ && refusal == EAGAIN) writer = Writer::present;
    if (refusal == 0 && (writer != Writer::none || status.version.size >= hold_below)) release_lease(file);
    return {.version = status.version, .writer = writer};
  }

  static bool is_leased(const SourceFile& found) {
    return found.writer == Writer::none && found.version.size < kLeasedReadBytes;
  }

  // For a file that failed or changed in its group. This either gets past that or names it.
  SourceFile read_alone(std::string_view path, size_t whole_bytes) {
    const Descriptor file = open_in_folder(path);
    if (!file) return {.error = errno};
    const boost::scope::scope_exit closing([&] { release_lease(file.get()); });
    for (int attempt = 1;; ++attempt) {
      SourceFile found = examine(file.get(), kLeasedReadBytes);
      const uint64_t size = found.version.size;
      if (found.error != 0 || size > whole_bytes) return found;
      buffer_.resize(size);
      const ssize_t bytes = read_fully(file.get(), 0, {buffer_.data(), size});
      if (bytes < 0) return {.error = static_cast<int>(-bytes)};
      const bool filled = std::cmp_equal(bytes, size);
      if (!filled || (!is_leased(found) && status_of(file.get()).version != found.version)) {
        if (attempt < kReadAttempts) continue;
        if (!filled) return {.error = EAGAIN};
        found.writer = Writer::present;  // A busy log never holds still.
      }
      found.whole = true;
      found.contents = buffer_.view();
      return found;
    }
  }

  void read_group(std::span<const std::string_view> paths, size_t first, size_t whole_bytes, Ring* ring,
                  const Take& take) {
    std::vector<Slot> slots(paths.size());
    const ForkWatch forks;
    open_all(paths, slots, ring);
    for (size_t next = 0; next < slots.size();) {
      // Cached files are parsed while they are still in the processor's cache; a device wants many requests at once.
      const std::span<Slot> some = examine_leading(std::span(slots).subspan(next), whole_bytes,
                                                   ring != nullptr ? 2 * whole_bytes : whole_bytes / 2);
      fill(ring);
      forks.closing([&](bool may_be_shared) {
        for (Slot& slot : some) settle(slot, whole_bytes, may_be_shared);
      });
      for (const Slot& slot : some) {
        take(first + next, slot.found.error == 0 ? slot.found : read_alone(paths[next], whole_bytes));
        ++next;
      }
    }
  }

  void open_all(std::span<const std::string_view> paths, std::span<Slot> slots, Ring* ring) {
    // A local filesystem reads inodes ahead, which is quicker than the threads that the ring starts for uncached ones.
    if (ring != nullptr && (on_network_ || mode_ == IoMode::uring)) {
      open_by_ring(paths, slots, *ring);
    } else {
      for (size_t i = 0; i < slots.size(); ++i) slots[i].file = open_in_folder(paths[i]);
    }
    if (ring == nullptr) return;
    // The ring would honour O_NONBLOCK by refusing to wait for the device.
    for (Slot& slot : slots) {
      if (slot.file && ::fcntl(slot.file.get(), F_SETFL, open_flags_ & ~O_NONBLOCK) != 0) slot.file.reset();
    }
  }

  void open_by_ring(std::span<const std::string_view> paths, std::span<Slot> slots, Ring& ring) const {
    std::vector<std::string> absolute;
    absolute.reserve(paths.size());
    for (const std::string_view path : paths) absolute.push_back(join_path(root_, path));
    const std::span<const int> opened = ring.run(slots.size(), [&](io_uring_sqe* request, size_t i) {
      io_uring_prep_openat(request, AT_FDCWD, absolute[i].c_str(), open_flags_, 0);
    });
    for (size_t i = 0; i < slots.size(); ++i) slots[i].file = Descriptor(opened[i]);
  }

  // Examines files until those to be read whole, which it puts in `wanted_`, pass `most_bytes`. Returns their slots.
  std::span<Slot> examine_leading(std::span<Slot> slots, size_t whole_bytes, size_t most_bytes) {
    wanted_.clear();
    size_t bytes = 0;
    size_t count = 0;
    for (; count < slots.size() && bytes <= most_bytes; ++count) {
      Slot& slot = slots[count];
      slot.found = slot.file ? examine(slot.file.get(), kLeasedReadBytes) : SourceFile{.error = EBADF};
      if (slot.found.error != 0 || slot.found.version.size > whole_bytes) continue;
      slot.offset = bytes;
      bytes += slot.found.version.size;
      wanted_.push_back(&slot);
    }
    group_buffer_.reserve(bytes + 1);
    return slots.first(count);
  }

  std::span<char> room_of(const Slot& slot) { return {group_buffer_.data() + slot.offset, slot.found.version.size}; }

  void fill(Ring* ring) {
    if (ring == nullptr) {
      for (Slot* slot : wanted_) slot->bytes_read = read_fully(slot->file.get(), 0, room_of(*slot));
      return;
    }
    const std::span<const int> results = ring->run(wanted_.size(), [&](io_uring_sqe* request, size_t i) {
      const std::span<char> room = room_of(*wanted_[i]);
      io_uring_prep_read(request, wanted_[i]->file.get(), room.data(), static_cast<unsigned>(room.size()), 0);
      request->rw_flags = ring_read_flags_;
    });
    if (std::ranges::contains(results, -EOPNOTSUPP) && std::exchange(ring_read_flags_, 0) != 0) return fill(ring);
    for (size_t i = 0; i < wanted_.size(); ++i) wanted_[i]->bytes_read = results[i];
  }

  // Closes the file and completes `slot.found`, whose error is set if the file failed or changed.
  void settle(Slot& slot, size_t whole_bytes, bool may_be_shared) {
    const Descriptor file = std::move(slot.file);
    SourceFile& found = slot.found;
    if (may_be_shared && is_leased(found)) release_lease(file.get());
    if (found.error != 0 || found.version.size > whole_bytes) return;
    found.whole = std::cmp_equal(slot.bytes_read, found.version.size) &&
                  (is_leased(found) || status_of(file.get()).version == found.version);
    found.contents = std::string_view(room_of(slot));
    if (!found.whole) found.error = EAGAIN;
  }

  std::string root_;
  IoMode mode_;
  std::unique_ptr<Ring> ring_;
  bool uncached_ = false;
  int open_flags_ = kOpenFlags | O_NOATIME;
  int ring_read_flags_ = kLeaveUncached;

  std::string folder_path_;
  Descriptor folder_;
  std::string name_;
  // The filesystem of the last file.
  uint64_t device_ = 0;
  bool on_network_ = false;

  Buffer buffer_;
  Buffer group_buffer_;
  std::vector<Slot*> wanted_;
};

}  // namespace

std::unique_ptr<SourceReader> open_source_reader(const std::string& root, IoMode mode, uint64_t memory_bytes) {
  if (is_remote(root)) return open_object_reader(root, memory_bytes);
  return std::make_unique<LocalReader>(root, mode);
}

FileStat stat_source_file(const std::string& root, std::string_view path) {
  if (is_remote(root)) return stat_source_object(root, path);
  const FileStatus status = status_at(AT_FDCWD, join_path(root, path).c_str());
  const bool gone = status.error == ENOTDIR || (status.error == 0 && status.kind != FileKind::regular);
  return gone ? FileStat{.error = ENOENT} : FileStat{status.error, status.version};
}

}  // namespace freshet
