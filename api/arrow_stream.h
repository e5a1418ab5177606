#pragma once

#include <functional>
#include <memory>
#include <string>

#include "api/source_read.h"
#include "freshet/arrow_abi.h"

namespace freshet {

/// Both are called by whichever thread is in `get_next`, and must not throw.
struct StreamHost {
  std::function<void(const std::string&)> say;
  /// Asked now and then. True ends the stream with an error.
  std::function<bool()> is_interrupted;
};

/// A stream of an open source's rows. Parsing starts with the first `get_next`, stays a few batches ahead, and ends
/// when the stream is released.
ArrowArrayStream arrow_stream(std::shared_ptr<SourceRead> source, StreamHost host);

}  // namespace freshet
