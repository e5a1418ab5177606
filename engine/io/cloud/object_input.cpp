// An object is read through pieces: ranges that have been asked for, and that go once all their bytes were handed out.
// Each knows how long a run of reads led up to it, and a read fetches as far ahead as its run is long. So text, which
// is one run, soon has every piece on its way that memory allows; each column of a Parquet file is a run of its own;
// and a lone read costs only itself.

#include "engine/io/cloud/object_input.h"

#include <algorithm>
#include <cstring>
#include <map>
#include <mutex>
#include <vector>

#include "engine/base/background.h"

namespace freshet {
namespace {

constexpr uint64_t kLeastPieceBytes = 64 * kKiB;
constexpr uint64_t kFirstPieceBytes = 512 * kKiB;
constexpr size_t kMostRuns = 4096;

class ObjectInput final : public Input {
 public:
  ObjectInput(Bucket& bucket, std::string key, ObjectPiece start, uint64_t memory_bytes)
      : bucket_(bucket.shared_from_this()),
        key_(std::move(key)),
        info_(std::move(start.info)),
        start_(std::move(start.bytes)),
        memory_bytes_(memory_bytes),
        piece_bytes_(
            std::clamp(memory_bytes * kLargestPieceBytes / kReadAheadBytes, kLeastPieceBytes, kLargestPieceBytes)) {}

  FileVersion version() const override { return version_of(info_); }

  size_t read_at(uint64_t offset, std::span<char> into) const override {
    if (offset >= info_.size || into.empty()) return 0;
    const uint64_t end = offset + std::min<uint64_t>(into.size(), info_.size - offset);
    uint64_t at = offset;
    const auto copy = [&](const Buffer& bytes, uint64_t first) {
      const uint64_t count = std::min(end, first + bytes.size()) - at;
      std::memcpy(into.data() + (at - offset), bytes.data() + (at - first), count);
      at += count;
    };
    if (at < start_.size()) {
      // Whoever gets this far wants more than a look at the start.
      if (end > kLeastPieceBytes) claim_ahead_of_start();
      copy(start_, 0);
    }
    while (at < end) {
      const std::shared_ptr<const Piece> piece = claim(at, end);
      copy(piece->bytes.get(), piece->offset);
    }
    return end - offset;
  }

 private:
  struct Piece {
    uint64_t offset = 0;
    uint64_t length = 0;
    /// The bytes of the run before it.
    uint64_t run = 0;
    uint64_t handed_out = 0;
    /// `clock_` when it was last of use.
    uint64_t used = 0;
    Background<Buffer> bytes;
    /// Whether its run has gone on to a later piece.
    bool is_passed = false;

    uint64_t end() const { return offset + length; }
  };
  using Pieces = std::map<uint64_t, std::shared_ptr<Piece>>;

  void claim_ahead_of_start() const {
    const std::scoped_lock lock(mutex_);
    if (!std::exchange(has_started_, true)) fetch_ahead(start_.size(), start_.size(), start_.size());
  }

  /// The piece that holds `at`, for a read that goes on to `end`.
  std::shared_ptr<const Piece> claim(uint64_t at, uint64_t end) const {
    std::vector<std::shared_ptr<Piece>> dropped;  // Waited for once the lock is free.
    const std::scoped_lock lock(mutex_);
    std::shared_ptr<Piece> piece = find(at);
    if (!piece) {
      const auto run = runs_.extract(at);
      piece = fetch(at, std::clamp(end - at, kLeastPieceBytes, piece_bytes_), run ? run.mapped() : 0);
    }
    const uint64_t taken = std::min(end, piece->end()) - at;
    piece->used = clock_ += taken;
    if (piece->handed_out == 0) {
      for (auto earlier = pieces_.lower_bound(piece->offset - piece->run); earlier->second != piece; ++earlier) {
        earlier->second->is_passed = true;
      }
    }
    piece->handed_out += taken;
    if (piece->handed_out >= piece->length) {
      if (runs_.size() == kMostRuns) runs_.erase(runs_.begin());
      runs_[piece->end()] = piece->run + piece->length;
      drop(pieces_.find(piece->offset), dropped);
    }
    drop_unused(dropped);
    // With threads, a read may come after that of a later piece, which is not to be fetched again.
    const uint64_t until = end + 2 * (piece->run + at - piece->offset);
    if (until > piece->end() && !piece->is_passed)
      fetch_ahead(piece->end(), piece->run + piece->length, until - piece->end());
    return piece;
  }

  std::shared_ptr<Piece> find(uint64_t at) const {
    const auto after = pieces_.upper_bound(at);
    if (after == pieces_.begin() || std::prev(after)->second->end() <= at) return nullptr;
    return std::prev(after)->second;
  }

  /// Asks for up to `length` bytes that no piece holds.
  std::shared_ptr<Piece> fetch(uint64_t offset, uint64_t length, uint64_t run) const {
    const auto after = pieces_.upper_bound(offset);
    length = std::min(length, (after == pieces_.end() ? info_.size : after->first) - offset);
    Background<Buffer> bytes([=, this] { return bucket_->get_range(key_, info_, offset, length); });
    held_bytes_ += length;
    return pieces_[offset] = std::make_shared<Piece>(offset, length, run, 0, clock_, std::move(bytes));
  }

  /// Has about `bytes` from `at` on their way, where a run of `run` bytes has come to.
  void fetch_ahead(uint64_t at, uint64_t run, uint64_t bytes) const {
    const uint64_t length = std::clamp(bytes / 2, std::min(kFirstPieceBytes, piece_bytes_), piece_bytes_);
    for (const uint64_t until = std::min(info_.size, at + std::min(bytes, memory_bytes_)); at < until;) {
      std::shared_ptr<Piece> piece = find(at);
      if (!piece && held_bytes_ + length > memory_bytes_) return;
      if (!piece) piece = fetch(at, length, run);
      run += piece->end() - std::exchange(at, piece->end());
    }
  }

  void drop(Pieces::iterator piece, std::vector<std::shared_ptr<Piece>>& dropped) const {
    held_bytes_ -= piece->second->length;
    dropped.push_back(std::move(piece->second));
    pieces_.erase(piece);
  }

  /// Makes room when pieces that were left half read, or fetched in vain, have piled up.
  void drop_unused(std::vector<std::shared_ptr<Piece>>& dropped) const {
    while (held_bytes_ + piece_bytes_ > memory_bytes_ && !pieces_.empty()) {
      const auto oldest = std::ranges::min_element(pieces_, {}, [](const auto& entry) { return entry.second->used; });
      if (held_bytes_ <= memory_bytes_ + piece_bytes_ && clock_ - oldest->second->used < 2 * memory_bytes_) return;
      drop(oldest, dropped);
    }
  }

  const std::shared_ptr<Bucket> bucket_;
  const std::string key_;
  const ObjectInfo info_;
  const Buffer start_;
  const uint64_t memory_bytes_;
  const uint64_t piece_bytes_;

  mutable std::mutex mutex_;
  mutable bool has_started_ = false;
  /// The bytes handed out so far.
  mutable uint64_t clock_ = 0;
  mutable uint64_t held_bytes_ = 0;
  /// The length of each run whose last piece is gone, by its end.
  mutable std::map<uint64_t, uint64_t> runs_;
  /// Last, since its requests use the rest.
  mutable Pieces pieces_;
};

}  // namespace

std::unique_ptr<Input> object_input(Bucket& bucket, std::string key, ObjectPiece start, uint64_t memory_bytes) {
  return std::make_unique<ObjectInput>(bucket, std::move(key), std::move(start), memory_bytes);
}

std::unique_ptr<Input> open_object(Bucket& bucket, const std::string& key, uint64_t memory_bytes) {
  return object_input(bucket, key, bucket.get_start(key, kFirstPieceBytes), memory_bytes);
}

}  // namespace freshet
