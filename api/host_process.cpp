#include "api/host_process.h"

#include <pthread.h>

#include <algorithm>
#include <csignal>
#include <list>
#include <mutex>

#include "engine/base/error.h"
#include "engine/base/ticker.h"

namespace freshet {
namespace {

struct Host {
  std::mutex mutex;
  size_t shelters = 0;
  struct sigaction lease_action{};
  /// Each running call's request to stop.
  std::list<const std::atomic<bool>*> cloud_users;
  std::atomic<bool> are_all_stopped = false;

  void note_stops() {
    are_all_stopped = !cloud_users.empty() && std::ranges::all_of(cloud_users, [](auto* stop) { return stop->load(); });
  }
};

/// Never destroyed, since calls may outlast `main`. A forked child has none of its parent's calls.
Host& host() {
  static Host* current = [] {
    pthread_atfork(nullptr, nullptr, [] { current = new Host; });
    return new Host;
  }();
  return *current;
}

class CloudUse {
 public:
  explicit CloudUse(CloudSettings settings) {
    const std::scoped_lock lock(host().mutex);
    const std::atomic<bool>* stop = std::exchange(settings.stop, &host().are_all_stopped);
    if (host().cloud_users.empty()) {
      configure_clouds(std::move(settings));
    } else if (settings.endpoints != cloud_settings().endpoints || settings.timeout != cloud_settings().timeout) {
      fail(Exit::usage,
           "another call in this process is running with another endpoint or request timeout; give both the same, or "
           "run them in separate processes");
    }
    entry_ = host().cloud_users.insert(host().cloud_users.end(), stop);
    host().note_stops();
    ticker_.emplace([] {
      const std::scoped_lock held(host().mutex);
      host().note_stops();
      return std::chrono::milliseconds(100);
    });
  }

  ~CloudUse() {
    ticker_.reset();
    const std::scoped_lock lock(host().mutex);
    host().cloud_users.erase(entry_);
    host().note_stops();
    if (host().cloud_users.empty()) configure_clouds({});
  }

 private:
  std::list<const std::atomic<bool>*>::iterator entry_;
  std::optional<Ticker> ticker_;
};

}  // namespace

SignalShelter::SignalShelter() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGPIPE, SIGXFSZ}) sigaddset(&signals, signal);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  const std::scoped_lock lock(host().mutex);
  if (host().shelters++ == 0) sigaction(SIGIO, nullptr, &host().lease_action);
}

SignalShelter::~SignalShelter() {
  const std::scoped_lock lock(host().mutex);
  struct sigaction now{};
  if (--host().shelters > 0 || sigaction(SIGIO, nullptr, &now) != 0 || now.sa_handler != SIG_IGN) return;
  if (host().lease_action.sa_handler == SIG_DFL) sigaction(SIGIO, &host().lease_action, nullptr);
}

std::shared_ptr<void> share_clouds(CloudSettings settings) { return std::make_shared<CloudUse>(std::move(settings)); }

}  // namespace freshet
