#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

#include "engine/base/call_context.h"
#include "engine/base/units.h"

namespace freshet {

/// A thread that calls `step` at once, and again after each pause that it returns. `step` must not throw. Destroying
/// the ticker waits for the step in hand.
class Ticker {
 public:
  explicit Ticker(std::function<Duration()> step)
      : thread_([step = in_this_context(std::move(step))](const std::stop_token& ending) mutable {
          std::mutex mutex;
          std::condition_variable_any wake;
          std::unique_lock lock(mutex);
          while (!ending.stop_requested()) wake.wait_for(lock, ending, step(), [] { return false; });
        }) {}

 private:
  std::jthread thread_;
};

}  // namespace freshet
