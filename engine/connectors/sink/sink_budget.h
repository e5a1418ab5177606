#pragma once

#include <algorithm>
#include <string>

#include "engine/base/parallel.h"
#include "engine/ingest/settings.h"
#include "engine/ledger/ledger.h"

namespace freshet {

/// The threads, memory and disk of a sink. The queue and the filter are gone before a merge's writers start, which
/// leaves room for the connector and for readers.
struct SinkBudget {
  explicit SinkBudget(const LoadSettings& settings) : spill_folder(state_folder(settings.state)) {
    // The code of the program and its libraries, and a reader's buffers.
    constexpr uint64_t kFixedBytes = 72'000'000;
    // Each further thread has a reader too.
    constexpr uint64_t kReaderBytes = 20 * kMiB;
    constexpr uint64_t kThreadBytes = 32 * kMiB;
    const uint64_t given = settings.resources.memory_bytes;
    bytes = std::max(given - std::min(given, kFixedBytes), given / 5);
    crowded_bytes = given / 2;
    const unsigned asked = settings.resources.threads != 0 ? settings.resources.threads : available_threads();
    threads =
        static_cast<unsigned>(std::clamp<uint64_t>((bytes + kReaderBytes) / (kThreadBytes + kReaderBytes), 1, asked));
    bytes -= (threads - 1) * kReaderBytes;
  }

  size_t queue_bytes() const { return bytes / 16; }
  size_t change_bytes() const { return bytes / 4; }
  size_t filter_bytes() const { return bytes / 8; }
  size_t stored_bytes() const { return bytes / 12; }
  size_t edit_bytes() const { return bytes / 8; }
  size_t read_ahead_bytes() const { return bytes / 10; }
  size_t writer_bytes() const { return bytes / 4 / threads; }

  std::string spill_folder;
  uint64_t bytes = 0;
  /// From this size of the process on, what the allocator keeps of freed memory could take it past its limit.
  uint64_t crowded_bytes = 0;
  unsigned threads = 1;
};

}  // namespace freshet
