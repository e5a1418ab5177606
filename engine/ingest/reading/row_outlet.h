#pragma once

#include <functional>
#include <span>

#include "engine/columns/tally.h"
#include "engine/ingest/reading/packed_rows.h"

namespace freshet {

/// Takes a source's records in their order. One thread calls it at a time, which it may keep waiting.
struct RowOutlet {
  std::function<void(PackedRows)> rows;
  /// A place counts files from the start of the job.
  std::function<void(std::span<const RejectedRecord>)> bad;
};

}  // namespace freshet
