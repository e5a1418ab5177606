#pragma once

#include <cstdint>

namespace freshet {

/// What storage says about one state of a file. Equal versions mean that the file was left alone.
struct FileVersion {
  /// The `birth_ns` of an object in a bucket. Its `inode` is a hash of its ETag or generation, and its times are whole
  /// seconds.
  static constexpr int64_t kObject = -1;

  uint64_t size = 0;
  int64_t mtime_ns = 0;
  int64_t ctime_ns = 0;
  int64_t birth_ns = 0;  // 0 where the filesystem keeps none.
  uint64_t inode = 0;

  bool is_object() const { return birth_ns == kObject; }
  bool operator==(const FileVersion&) const = default;
};

/// Whether two versions are of one file, whatever its name: the same inode, and the same birth time or mtime. So two
/// of an object are if they have one tag.
inline bool is_same_file(const FileVersion& one, const FileVersion& other) {
  return one.inode == other.inode &&
         ((one.birth_ns != 0 && one.birth_ns == other.birth_ns) || one.mtime_ns == other.mtime_ns);
}

/// The answer to a question about a file that may be gone.
struct FileStat {
  int error = 0;  // An errno, ENOENT for a file that is gone; `version` is unset then.
  FileVersion version;
};

}  // namespace freshet
