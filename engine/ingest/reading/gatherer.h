#pragma once

#include <atomic>
#include <vector>

#include "engine/ingest/destination.h"
#include "engine/ingest/reading/row_outlet.h"

namespace freshet {

/// Holds all of a job's rows, so that `execute` can take any back, and then gives them in order.
class Gatherer final : public Destination, public BlockOrder {
 public:
  /// Thrown from the job once the rows take more than `most_bytes`.
  struct Overflow {};

  explicit Gatherer(size_t most_bytes) : most_bytes_(most_bytes) {}

  std::unique_ptr<PartWriter> open(const Type& schema, size_t memory_bytes) override;
  void join() override {}
  void leave() override {}

  /// Gives the kept rows under `type`, which agrees with each part's.
  void deliver(const Type& type, RowPacker& packer, unsigned threads, const RowOutlet& outlet);

 private:
  class Writer;
  struct Chunk {
    std::shared_ptr<const Type> type;
    Column rows;
    std::vector<Span> spans;
  };

  size_t most_bytes_;
  std::atomic<size_t> held_bytes_ = 0;
  std::vector<Chunk> chunks_;
  std::vector<RejectedRecord> bad_;
};

/// A copy of a sealed chunk of type `from`, as `to` has it.
Column copied_as(const Column& chunk, const Type& from, const Type& to);

}  // namespace freshet
