#pragma once

#include <array>
#include <atomic>
#include <functional>
#include <string>
#include <vector>

#include "engine/streaming/buckets.h"
#include "engine/streaming/result.h"
#include "engine/streaming/state/shared_store.h"

namespace freshet {

inline constexpr size_t kLeft = 0;
inline constexpr size_t kRight = 1;
/// The first byte of each side's keys.
inline constexpr std::array<char, 2> kSideTags = {'l', 'r'};

/// One side of a join, in one batch.
struct JoinSide {
  /// The least and the most that a matching row's time is after a row's own.
  int64_t least_us = 0;
  int64_t most_us = 0;
  /// No row of an earlier batch is later.
  int64_t stored_until_us = 0;
  /// Where its columns start in the result's input.
  size_t first_column = 0;

  /// A row stays until the watermark is past the last time that it could match, which Spark counts in milliseconds.
  int64_t expiry_of(int64_t time_us) const { return time_us + most_us + 1000; }
};

/// What the threads that join one batch share.
struct JoinBatch {
  const std::array<JoinSide, 2>& sides;
  /// A row's key has no tag, and its value is its columns in the order of InputMark::columns.
  const std::array<Buckets, 2>& rows;
  bool keeps_unmatched;
  int64_t closing_us;
  const std::atomic<bool>& stop;

  bool has_stored_rows;
  SharedStore store;
  /// For the next row that is stored. Only the store's user touches it.
  uint64_t serial;
};

/// Joins buckets, on one thread.
class Joiner {
 public:
  Joiner(JoinBatch& batch, Result& result, size_t memory_bytes);

  /// Writes all matches of the bucket's rows, and stores those that outlast the batch.
  void join(size_t bucket);
  /// Removes the stored rows whose time is up, once all buckets are joined.
  void expire();
  void finish();

 private:
  /// Some of a bucket's rows, and whether each has matched. Only the left side's marks are complete.
  using Rows = std::span<const KeyedRow>;
  using Marks = std::span<uint8_t>;
  void for_each_piece(size_t side, size_t bucket, const std::function<void(Rows, Marks)>& take);

  void match_new(size_t bucket);
  void match_stored(size_t side, Rows rows, Marks matched);
  /// Returns whether there was a match.
  bool match_stored(StateStore& store, size_t side, const KeyedRow& row);
  void keep(size_t side, Rows rows, Marks matched);
  std::string_view group_of(size_t side, std::string_view key);

  void put_side(size_t side, std::string_view columns);
  void end_row();

  JoinBatch& batch_;
  const size_t block_bytes_;
  const Type& type_;
  Column chunk_;
  Result::Writer writer_;

  /// For each row of the bucket in hand.
  std::array<std::vector<uint8_t>, 2> matched_;
  Buckets::Piece piece_;
  std::string group_;
  std::string value_;
};

}  // namespace freshet
