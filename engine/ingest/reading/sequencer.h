#pragma once

#include <condition_variable>
#include <map>
#include <mutex>
#include <thread>

#include "engine/ingest/destination.h"
#include "engine/ingest/reading/row_outlet.h"

namespace freshet {

/// Gives one file's rows in order while threads still parse it. A chunk goes out once no thread can bring an earlier
/// one, and a thread that is too far ahead waits. What has gone out cannot be taken back.
class Sequencer final : public Destination, public BlockOrder {
 public:
  /// Thrown from the job if it reads a part of the file again.
  struct Contradiction {};

  /// The arguments outlive it. `type` agrees with each part's. About `ahead_bytes` of rows wait for their turn.
  /// `by_groups` is for a file that GroupFeed hands out.
  Sequencer(const Type& type, RowPacker& packer, const RowOutlet& outlet, size_t ahead_bytes, bool by_groups);

  std::unique_ptr<PartWriter> open(const Type& schema, size_t memory_bytes) override;
  void join() override;
  void leave() override;

  /// Gives the rest, once the job has returned.
  void finish();
  uint64_t rows_given() const { return rows_given_; }

 private:
  class Writer;
  struct Piece {
    PackedRows rows;
    std::vector<RejectedRecord> bad;
    size_t bytes;
    uint64_t end;
  };

  void add(uint64_t start, Piece piece);
  void give_what_is_due();
  uint64_t least_reached() const;

  const Type& type_;
  RowPacker& packer_;
  const RowOutlet& outlet_;
  size_t ahead_bytes_;

  std::mutex mutex_;
  std::condition_variable moved_;
  /// For each thread at work, the start of its last piece.
  std::map<std::thread::id, uint64_t> reached_;
  std::multimap<uint64_t, Piece> waiting_;
  size_t waiting_bytes_ = 0;
  /// A thread that has finished its row groups joins earlier ones, so `reached_` promises nothing about those. But
  /// their rows are numbered without gaps, and this is the next that is due. For a text it is past all places.
  uint64_t next_row_;
  /// The start of the last piece with rows that went out.
  std::optional<uint64_t> given_;
  uint64_t rows_given_ = 0;
};

}  // namespace freshet
