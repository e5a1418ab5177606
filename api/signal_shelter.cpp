#include "api/signal_shelter.h"

#include <pthread.h>

#include <csignal>
#include <mutex>

namespace freshet {
namespace {

struct Shelters {
  std::mutex mutex;
  size_t count = 0;
  struct sigaction lease_action{};
};

/// Never destroyed, since calls may outlast `main`. A forked child has none of its parent's calls.
Shelters& shelters() {
  static Shelters* current = [] {
    pthread_atfork(nullptr, nullptr, [] { current = new Shelters; });
    return new Shelters;
  }();
  return *current;
}

}  // namespace

SignalShelter::SignalShelter() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGPIPE, SIGXFSZ}) sigaddset(&signals, signal);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  const std::scoped_lock lock(shelters().mutex);
  if (shelters().count++ == 0) sigaction(SIGIO, nullptr, &shelters().lease_action);
}

SignalShelter::~SignalShelter() {
  const std::scoped_lock lock(shelters().mutex);
  struct sigaction now{};
  if (--shelters().count > 0 || sigaction(SIGIO, nullptr, &now) != 0 || now.sa_handler != SIG_IGN) return;
  if (shelters().lease_action.sa_handler == SIG_DFL) sigaction(SIGIO, &shelters().lease_action, nullptr);
}

}  // namespace freshet
