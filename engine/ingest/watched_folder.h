#pragma once

#include <cstdint>
#include <string>
#include <tuple>

namespace freshet {

/// Tells when a source's path leads to another folder than before. No event does when a folder above it is moved, or
/// another is mounted on it.
class WatchedFolder {
 public:
  WatchedFolder(std::string root, std::string source_id) : root_(std::move(root)), source_id_(std::move(source_id)) {}

  /// Whether it is not the one that was last accepted. Throws if there is none.
  bool has_changed();
  /// Accepts the folder that `has_changed` saw.
  void accept() { accepted_ = seen_; }

 private:
  /// Device, inode and birth time.
  using Identity = std::tuple<uint64_t, uint64_t, int64_t>;

  std::string root_;
  std::string source_id_;
  Identity accepted_;
  Identity seen_;
};

}  // namespace freshet
