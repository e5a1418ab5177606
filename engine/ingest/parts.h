#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <vector>

#include "engine/ingest/destination.h"

namespace freshet {

/// Output that was built under one plan, and the records that it came from. It is kept or redone as a whole.
struct Part {
  std::shared_ptr<const Plan> plan;
  std::deque<Span> spans;
  Tally tally;
  std::unique_ptr<PartWriter> writer;
};

/// Moves one thread's chunks into parts, starting a new part whenever the schema has grown.
class PartMaker {
 public:
  /// `rows` and `destination` outlive it.
  PartMaker(RowBuilder& rows, Destination& destination, size_t memory_bytes)
      : rows_(rows), destination_(destination), memory_bytes_(memory_bytes) {}

  /// Notes the stride that the builder has just ended.
  void add(const Span& span);
  /// Encodes the builder's chunk, and clears it.
  void flush();
  /// Flushes, and closes the last part.
  void finish(std::vector<Part>& parts, std::vector<Span>& redo);

 private:
  void drop_if_contradicted();
  void count_again();
  void close_part();

  RowBuilder& rows_;
  Destination& destination_;
  size_t memory_bytes_;
  uint64_t contradictions_ = 0;
  std::vector<Span> chunk_spans_;
  Part open_;
  std::vector<Part> closed_;
  std::vector<Span> redo_;
};

}  // namespace freshet
