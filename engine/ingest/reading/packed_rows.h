#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <deque>
#include <memory>
#include <mutex>
#include <vector>

#include "engine/columns/column.h"

namespace freshet {

/// A sealed Column that can no longer change.
struct PackedColumn {
  Kind kind = Kind::null;
  size_t length = 0;
  size_t null_count = 0;
  /// Column's `validity`, `values` and `bytes`. The first is null if no row is.
  std::array<const void*, 3> buffers{};
  std::vector<PackedColumn> children;
};

/// Rows that any number of threads may read, for as long as they hold `memory`.
struct PackedRows {
  PackedColumn root;
  size_t bytes = 0;
  std::shared_ptr<const void> memory;
};

/// Moves chunks out of their builders, which keep buffers that are warm in the cache. Thread-safe.
///
/// New memory costs half as much as parsing does, so it is taken a chunk at a time and used again once it is released.
/// Huge pages cost a third of what small ones do, but five times as much where a virtual machine has given them back to
/// its host. So they are used only while they come quickly.
class RowPacker {
 public:
  PackedRows pack(const Column& chunk);

 private:
  std::shared_ptr<char> room_for(size_t bytes);
  std::shared_ptr<char> next_slab();

  std::mutex mutex_;
  /// The last is being filled.
  std::deque<std::shared_ptr<char>> slabs_;
  size_t used_bytes_ = 0;
  /// A small result keeps no huge page.
  std::atomic<int> slabs_until_huge_ = 1;
  std::atomic<bool> is_huge_ = false;
};

}  // namespace freshet
