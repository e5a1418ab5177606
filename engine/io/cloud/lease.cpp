#include "engine/io/cloud/lease.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <fstream>
#include <sstream>

#include "engine/base/error.h"
#include "engine/base/random.h"
#include "engine/base/ticker.h"
#include "engine/io/descriptor.h"
#include "engine/io/file_status.h"

namespace freshet {
namespace {

constexpr std::string_view kHeading = "freshet lease 1";
constexpr std::string_view kNobody = "nobody";
constexpr uint64_t kMostLeaseBytes = 4 * kKiB;

/// Equal for processes that can see each other by their ids.
const std::string& process_space() {
  static const std::string name = [] {
    std::string boot;
    std::ifstream("/proc/sys/kernel/random/boot_id") >> boot;
    const FileStatus space = status_at(AT_FDCWD, "/proc/self/ns/pid");
    return boot.empty() || space.error != 0 ? random_uuid() : formatted("{}:{}", boot, space.version.inode);
  }();
  return name;
}

/// No two are equal, so that each has a tag of its own.
std::string lease_text(std::string_view space) {
  return formatted("{}\n{} {} {}\n", kHeading, space, ::getpid(), random_uuid());
}

/// An HTTP client may send a write again unasked when its connection dies, and the first is then what refuses it.
std::optional<std::string> put_lease(Bucket& bucket, const std::string& key, std::string_view space,
                                     const Condition& condition) {
  const std::string text = lease_text(space);
  return bucket.put(key, text, condition).or_else([&] { return bucket.tag_if_ours(key, text); });
}

bool has_ended(pid_t process) {
  const Descriptor handle(static_cast<int>(::syscall(SYS_pidfd_open, process, 0)));
  pollfd ended{.fd = handle.get(), .events = POLLIN};
  return handle ? ::poll(&ended, 1, 0) > 0 : errno == ESRCH;
}

/// What must still be there for the lease to be taken, or nothing if it is held.
std::optional<Condition> vacancy(Bucket& bucket, const std::string& key) {
  ObjectPiece lease;
  try {
    lease = bucket.get_start(key, kMostLeaseBytes);
  } catch (const Error& error) {
    if (error.system_code() != ENOENT) throw;
    return Condition{.absent = true};
  }
  std::istringstream text{std::string(lease.bytes.view())};
  std::string heading;
  std::string space;
  pid_t process = 0;
  std::getline(text, heading) >> space >> process;
  // A table that was copied from a filesystem has an empty one.
  const bool is_free = heading.empty() || space == kNobody || (space == process_space() && has_ended(process)) ||
                       Duration(now_ns() - version_of(lease.info).mtime_ns) > kLeaseTime;
  return is_free ? std::optional(Condition{.tag = lease.info.tag}) : std::nullopt;
}

class Lease final : public Lock {
 public:
  Lease(Bucket& bucket, std::string key, std::string tag)
      : bucket_(bucket.shared_from_this()),
        key_(std::move(key)),
        tag_(std::move(tag)),
        ticker_(std::in_place, [this, first = true]() mutable {
          if (!std::exchange(first, false)) write(process_space());
          return kLeaseTime / 3;
        }) {}

  ~Lease() override {
    ticker_.reset();
    write(kNobody);
  }

 private:
  /// If it fails, the lease lapses; and what made it fail stops the holder's own requests too.
  void write(std::string_view space) {
    try {
      if (tag_) tag_ = put_lease(*bucket_, key_, space, {.tag = *tag_});
    } catch (const Error&) {
      return;
    }
  }

  std::shared_ptr<Bucket> bucket_;
  std::string key_;
  /// Unset once the lease is lost.
  std::optional<std::string> tag_;
  std::optional<Ticker> ticker_;
};

}  // namespace

std::unique_ptr<Lock> try_lease(Bucket& bucket, const std::string& key) {
  const std::optional<Condition> free = vacancy(bucket, key);
  std::optional<std::string> tag = free ? put_lease(bucket, key, process_space(), *free) : std::nullopt;
  return tag ? std::make_unique<Lease>(bucket, key, std::move(*tag)) : nullptr;
}

bool is_leased(Bucket& bucket, const std::string& key) { return !vacancy(bucket, key); }

}  // namespace freshet
