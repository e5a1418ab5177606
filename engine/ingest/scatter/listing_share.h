#pragma once

#include <atomic>
#include <mutex>
#include <vector>

#include "engine/discovery/listing.h"

namespace freshet {

/// Ends one process's share of a listing once it has seen enough, and keeps the parts that it did not begin. The first
/// part is always read, and a folder on a filesystem is read to its end. Thread-safe.
class ListingShare {
 public:
  /// Reading a folder costs about as much as this many of its files.
  static constexpr uint64_t kFolderFiles = 16;

  explicit ListingShare(uint64_t files) : files_(files) {}

  void saw(const ListedBatch& batch) { seen_ += batch.files.size(); }
  /// For ListVisitor::takes.
  bool takes(const ListingPart& part) {
    if (seen_.fetch_add(kFolderFiles) <= files_) return false;
    const std::scoped_lock lock(mutex_);
    left_.push_back(part);
    return true;
  }

  /// Once the listing has returned.
  std::vector<ListingPart>& left() { return left_; }

 private:
  uint64_t files_;
  std::atomic<uint64_t> seen_ = 0;
  std::mutex mutex_;
  std::vector<ListingPart> left_;
};

}  // namespace freshet
