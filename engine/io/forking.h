#pragma once

#include <atomic>

namespace freshet {

/// Set where the engine is a guest in a program that may fork at any time. Closing a file then does not end its lease,
/// since a child may share the descriptor: writers would wait for that child, and their SIGIO would come to us.
inline std::atomic<bool> host_may_fork = false;

}  // namespace freshet
