#include "api/running_tasks.h"

#include <pthread.h>

#include <condition_variable>
#include <csignal>
#include <cstdlib>
#include <mutex>

namespace freshet {
namespace {

struct TaskList {
  std::mutex mutex;
  std::condition_variable emptied;
  std::list<std::atomic<bool>*> stops;
};

/// Never destroyed, since tasks may outlast `main`. A forked child has none of its parent's.
TaskList& task_list() {
  static TaskList* current = [] {
    pthread_atfork(nullptr, nullptr, [] { current = new TaskList; });
    std::atexit(end_running_tasks);
    return new TaskList;
  }();
  return *current;
}

}  // namespace

RunningTask::RunningTask(std::atomic<bool>& stop) {
  TaskList& list = task_list();
  const std::scoped_lock lock(list.mutex);
  entry_ = list.stops.insert(list.stops.end(), &stop);
}

RunningTask::~RunningTask() {
  TaskList& list = task_list();
  const std::scoped_lock lock(list.mutex);
  list.stops.erase(entry_);
  if (list.stops.empty()) list.emptied.notify_all();
}

void end_running_tasks() {
  TaskList& list = task_list();
  std::unique_lock lock(list.mutex);
  while (!list.stops.empty()) {
    for (std::atomic<bool>* stop : list.stops) *stop = true;
    list.emptied.wait_for(lock, std::chrono::milliseconds(50));
  }
}

void block_write_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGPIPE, SIGXFSZ}) sigaddset(&signals, signal);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
}

}  // namespace freshet
