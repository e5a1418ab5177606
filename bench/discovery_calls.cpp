#include "bench/discovery_calls.h"

// Before glibc 2.36 this cannot follow <linux/mount.h>, as it otherwise would in a unity build.
#include <sys/mount.h>
// The rest.
#include <fcntl.h>
#include <linux/mount.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>

#include <filesystem>
#include <fstream>

#include "engine/base/error.h"

namespace freshet {
namespace {

[[noreturn]] void refuse_counting() {
  fail_system("count system calls with", "the tracepoint raw_syscalls:sys_enter, which needs root");
}

/// Where tracefs is not mounted, one that is attached nowhere stands in, and is gone with its descriptor.
uint64_t tracepoint_id() {
  constexpr std::string_view kIdFile = "events/raw_syscalls/sys_enter/id";
  uint64_t id = 0;
  if (std::ifstream(formatted("/sys/kernel/tracing/{}", kIdFile)) >> id) return id;
  const Descriptor filesystem(static_cast<int>(::syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC)));
  if (!filesystem || ::syscall(SYS_fsconfig, filesystem.get(), FSCONFIG_CMD_CREATE, nullptr, nullptr, 0) != 0)
    refuse_counting();
  const Descriptor root(static_cast<int>(::syscall(SYS_fsmount, filesystem.get(), FSMOUNT_CLOEXEC, MOUNT_ATTR_RDONLY)));
  if (!root || !(std::ifstream(formatted("/proc/self/fd/{}/{}", root.get(), kIdFile)) >> id)) refuse_counting();
  return id;
}

}  // namespace

SystemCallCounter::SystemCallCounter(int process) {
  perf_event_attr event{};
  event.type = PERF_TYPE_TRACEPOINT;
  event.size = sizeof event;
  event.config = tracepoint_id();
  event.inherit = 1;
  // All are listed first, or a thread that began meanwhile could be counted twice.
  std::vector<int> threads;
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator(formatted("/proc/{}/task", process), error)) {
    threads.push_back(std::stoi(entry.path().filename()));
  }
  if (error) fail_system("find the threads of", formatted("process {}", process), error.value());
  for (const int thread : threads) {
    Descriptor counter(static_cast<int>(::syscall(SYS_perf_event_open, &event, thread, -1, -1, PERF_FLAG_FD_CLOEXEC)));
    if (!counter && errno != ESRCH) refuse_counting();
    if (counter) counters_.push_back(std::move(counter));
  }
}

uint64_t SystemCallCounter::calls() const {
  uint64_t total = 0;
  for (const Descriptor& counter : counters_) {
    uint64_t count = 0;
    if (::read(counter.get(), &count, sizeof count) != sizeof count) refuse_counting();
    total += count;
  }
  return total;
}

}  // namespace freshet
