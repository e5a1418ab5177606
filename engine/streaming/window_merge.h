#pragma once

#include <memory>

#include "engine/streaming/partials.h"
#include "engine/streaming/state/shared_store.h"
#include "engine/streaming/window_rows.h"

namespace freshet {

/// The first byte of the keys that each operator keeps in the store.
inline constexpr char kWindowTag = 'w';
inline constexpr char kSessionTag = 's';

/// What the threads that merge one batch's partials share.
struct MergeSite {
  const WindowRules& rules;
  const Type& values;
  /// Windows that end by the first time take no more rows, and those that end by the second close.
  int64_t late_us;
  int64_t closing_us;
  /// For each thread.
  size_t memory_bytes;
  /// Whether closed windows are worth putting in order.
  bool sorts;
  SharedStore store;
};

/// Merges partials into windows, on one thread. A window that closes becomes a row without touching the store, whose
/// own closing windows are among the partials. The others are merged into the store.
class WindowMerge {
 public:
  virtual ~WindowMerge() = default;
  virtual void add(const Partial& partial) = 0;
  virtual size_t bytes() const = 0;
  /// Deals with all that was added. Unless that is all there is of its windows, closing ones go to the store too.
  virtual void settle(bool is_complete) = 0;
};

/// The arguments outlive the result.
std::unique_ptr<WindowMerge> merge_fixed_windows(MergeSite& site, WindowRows& rows);
std::unique_ptr<WindowMerge> merge_sessions(MergeSite& site, WindowRows& rows);

/// An entry of the store as a partial.
Partial stored_window(const WindowRules& rules, StateKey key, StateValue value);
Partial stored_session(StateKey key, StateValue value);

}  // namespace freshet
