#pragma once

#include <array>
#include <cstddef>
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

/// Moves chunks out of their builders, which keep buffers that are warm in the cache. The rows go into huge pages: a
/// fault for every small one would take half as long as parsing did. Thread-safe.
class RowPacker {
 public:
  PackedRows pack(const Column& chunk);

 private:
  std::shared_ptr<char> room_for(size_t bytes);

  std::mutex mutex_;
  std::shared_ptr<char> slab_;
  size_t slab_bytes_ = 0;
  size_t used_bytes_ = 0;
};

}  // namespace freshet
