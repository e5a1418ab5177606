#pragma once

#include <cstdint>
#include <functional>

namespace freshet {

/// Tells whether a forked child may share the descriptors that were opened since it was made. Closing one of those does
/// not end its lease, and writers would wait for the child. One of `vfork` is not seen, since it starts its program at
/// once.
class ForkWatch {
 public:
  ForkWatch();

  /// If `close` is told that nothing is shared, no thread forks until it has returned.
  void closing(const std::function<void(bool may_be_shared)>& close) const;

 private:
  uint64_t ended_before_;
};

}  // namespace freshet
