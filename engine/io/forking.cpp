#include "engine/io/forking.h"

#include <pthread.h>

#include <atomic>
#include <boost/scope/scope_exit.hpp>
#include <thread>

namespace freshet {
namespace {

std::atomic<uint64_t> forks_begun = 0;
std::atomic<uint64_t> forks_ended = 0;
std::atomic<int> threads_closing = 0;

void begin_fork() {
  ++forks_begun;
  while (threads_closing != 0) std::this_thread::yield();
}

void end_fork_in_child() {
  forks_ended = forks_begun.load();
  threads_closing = 0;
}

[[maybe_unused]] const int kForksAreCounted = ::pthread_atfork(begin_fork, [] { ++forks_ended; }, end_fork_in_child);

}  // namespace

ForkWatch::ForkWatch() : ended_before_(forks_ended) {}

void ForkWatch::closing(const std::function<void(bool)>& close) const {
  {
    ++threads_closing;
    const boost::scope::scope_exit done([] { --threads_closing; });
    if (forks_begun == ended_before_) return close(false);
  }
  close(true);
}

}  // namespace freshet
