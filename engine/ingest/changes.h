#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/base/buffer.h"
#include "engine/io/cloud/location.h"
#include "engine/io/source_reader.h"
#include "engine/ledger/file_record.h"

namespace freshet {

/// How a file's decompressed bytes stand to those that a record says were consumed.
enum class Likeness {
  same,
  grown,    // By whole records.
  went_on,  // It starts with them, but what was its last record is longer now.
  differs,
};

/// Compares source files with records. For one thread. Its methods throw Error for a file that cannot be read.
class ContentCheck {
 public:
  explicit ContentCheck(std::string root) : root_(std::move(root)), is_remote_(freshet::is_remote(root_)) {}

  bool is_remote() const { return is_remote_; }
  OpenSourceFile open(std::string_view path);
  /// Reads no more of the file than the records need. Each has hashes.
  std::vector<Likeness> compare(const OpenSourceFile& file, std::span<const FileRecord> records);
  Likeness compare(const OpenSourceFile& file, const FileRecord& record) { return compare(file, {&record, 1}).front(); }
  /// Sets the record's bytes and hashes to those of the whole file.
  void hash(const OpenSourceFile& file, FileRecord& record);
  FileStat stat(std::string_view path) const;

 private:
  std::string root_;
  bool is_remote_;
  std::unique_ptr<SourceReader> reader_;
  Buffer window_;
};

/// Whether the table holds, or another tool took, any of the file.
bool holds_content(const FileRecord& record);
/// Whether the versions alone show that the contents are the same. An object's tag does, whatever its time.
bool is_unchanged(const FileVersion& known, const FileVersion& now);
/// Whether an adopted or skipped record stands for this version. A new owner, mode or place is no change.
bool still_dismisses(const FileRecord& record, const FileVersion& version);

/// The generation of the next file to take this record's name.
inline uint32_t next_generation(const FileRecord& record) { return record.generation + 1; }
/// What is left under a name once its file has gone elsewhere.
FileRecord freed(const FileRecord& record);
/// The record of a file that is not to be loaded at this version. What was loaded of it stays known.
FileRecord dismissed(FileRecord record, const FileVersion& version);

/// The clock that the kernel stamps files with. It moves in ticks of some milliseconds.
int64_t file_clock_ns();
/// A file that was read after the file clock showed `since_ns` may have changed again within its ctime's tick, unseen.
/// Such a version loses its ctime, so that no later one equals it and the contents are compared.
FileVersion trusted_part(FileVersion version, int64_t since_ns);

}  // namespace freshet
