#include "engine/base/background.h"

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "engine/base/call_context.h"
#include "engine/base/per_process.h"

namespace freshet {
namespace {

constexpr std::chrono::seconds kIdleLife(10);

class Pool {
 public:
  void start(std::move_only_function<void()> task) {
    std::unique_lock lock(mutex_);
    if (tasks_.size() >= idle_) {
      std::thread([this] { work(); }).detach();
      ++idle_;
    }
    tasks_.push_back(std::move(task));
    lock.unlock();
    has_task_.notify_one();
  }

 private:
  void work() {
    std::unique_lock lock(mutex_);
    while (has_task_.wait_for(lock, kIdleLife, [this] { return !tasks_.empty(); })) {
      std::move_only_function<void()> task = std::move(tasks_.front());
      tasks_.pop_front();
      --idle_;
      lock.unlock();
      std::exchange(task, nullptr)();
      lock.lock();
      ++idle_;
    }
    --idle_;
  }

  std::mutex mutex_;
  std::condition_variable has_task_;
  std::deque<std::move_only_function<void()>> tasks_;
  size_t idle_ = 0;
};

}  // namespace

void start_in_background(std::move_only_function<void()> task) {
  per_process<Pool>().start(in_this_context(std::move(task)));
}

void for_each_in_flight(size_t count, size_t width, const std::function<void(size_t index)>& work) {
  std::atomic<size_t> next = 0;
  const auto take_turns = [&] {
    try {
      for (size_t index = 0; (index = next++) < count;) work(index);
    } catch (...) {
      next = count;
      throw;
    }
  };
  std::vector<Background<>> others;
  while (others.size() + 1 < std::min(count, width)) others.emplace_back(take_turns);
  take_turns();
  for (const Background<>& other : others) other.get();
}

}  // namespace freshet
