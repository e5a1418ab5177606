#include "api/host_process.h"

#include <pthread.h>

#include <csignal>
#include <mutex>
#include "engine/base/per_process.h"


namespace freshet {
namespace {

struct Host {
  std::mutex mutex;
  size_t shelters = 0;
  struct sigaction lease_action{};
};

Host& host() { return per_process<Host>(); }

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

}  // namespace freshet
