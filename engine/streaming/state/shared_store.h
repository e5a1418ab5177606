#pragma once

#include <exception>
#include <functional>
#include <mutex>

#include "engine/streaming/state/state_store.h"

namespace freshet {

/// Lets one batch's threads take turns with a store. A store may not be used after it has thrown, so from then on every
/// thread gets that failure instead.
class SharedStore {
 public:
  /// `store` outlives it.
  explicit SharedStore(StateStore& store) : store_(store) {}

  void use(const std::function<void(StateStore&)>& work) {
    const std::scoped_lock lock(mutex_);
    if (failure_) std::rethrow_exception(failure_);
    try {
      work(store_);
    } catch (...) {
      failure_ = std::current_exception();
      throw;
    }
  }

 private:
  StateStore& store_;
  std::mutex mutex_;
  std::exception_ptr failure_;
};

}  // namespace freshet
