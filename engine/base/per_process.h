#pragma once

#include <unistd.h>

#include <atomic>
#include <memory>

namespace freshet {

/// The process's one `T`. It is never destroyed, since threads may use it while the process exits. The child of a fork
/// gets a new one: it lacks the threads of its parent's, and must not share its connections or wait for its locks.
template <typename T>
T& per_process() {
  struct Owned {
    pid_t process = ::getpid();
    T value;
    /// Keeps a leak checker from reporting the parent's.
    Owned* earlier = nullptr;
  };
  static std::atomic<Owned*> latest = nullptr;
  Owned* found = latest;
  if (found != nullptr && found->process == ::getpid()) return found->value;
  auto made = std::make_unique<Owned>();
  made->earlier = found;
  return latest.compare_exchange_strong(found, made.get()) ? made.release()->value : found->value;
}

}  // namespace freshet
