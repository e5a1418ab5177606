#pragma once

#include <memory>
#include <span>

#include "engine/columns/row_builder.h"

namespace freshet {

/// A run of whole records in a file's text, and what they gave. It is never empty: one with no bytes counts one.
struct Span {
  uint32_t file = 0;
  uint64_t begin = 0;
  uint64_t end = 0;
  uint64_t line = 1;
  RowBuilder::Counts counts{};
};

/// Takes one thread's chunks for as long as they have one schema. What it wrote is taken back when it is destroyed,
/// unless it was kept.
class PartWriter {
 public:
  virtual ~PartWriter() = default;
  /// Says where the rows of the next `write` stood, in their order. Lines cannot: records may share one.
  virtual void locate(std::span<const Span> /*spans*/) {}
  /// Takes the rows and the bad records that `rows` holds. `chunk` has those rows under the writer's schema. It may
  /// take rows out of the builder first.
  virtual void write(RowBuilder& rows, Column& chunk) = 0;
  virtual void close() = 0;
  /// Whether it would have written the same, but for null columns, under the batch's final schema, which agrees with
  /// its own.
  virtual bool stands_under(const Type& /*schema*/) const { return true; }
  /// Gives a closed part to its Destination. Parts are kept by one thread.
  virtual void keep() = 0;
};

/// Where a batch's rows go.
class Destination {
 public:
  virtual ~Destination() = default;
  /// Any thread may call it. The destination outlives the writer.
  virtual std::unique_ptr<PartWriter> open(const Type& schema, size_t memory_bytes) = 0;
};

/// Hears which threads are at work on a file that comes in blocks, for a destination that passes rows on in order. Each
/// block then gives chunks of its own. A thread's blocks come in the file's order.
class BlockOrder {
 public:
  /// Called by a thread before it takes its first block of a file, and after its last, however that went.
  virtual void join() = 0;
  virtual void leave() = 0;

 protected:
  ~BlockOrder() = default;
};

/// A writer that needs no builder.
class RowWriter : public PartWriter {
 public:
  /// `places` orders the rows of the sealed `chunk`. Only a preview needs them.
  virtual void put_rows(Column& chunk, std::span<const RecordPlace> places) = 0;
  virtual void put_bad(std::span<const RejectedRecord> records) = 0;

  void write(RowBuilder& rows, Column& chunk) final {
    if (rows.size() > 0) put_rows(chunk, rows.places());
    put_bad(rows.rejected());
  }
};

class RowDestination : public Destination {
 public:
  virtual std::unique_ptr<RowWriter> open_rows(const Type& schema, size_t memory_bytes) = 0;
  std::unique_ptr<PartWriter> open(const Type& schema, size_t memory_bytes) final {
    return open_rows(schema, memory_bytes);
  }
};

}  // namespace freshet
