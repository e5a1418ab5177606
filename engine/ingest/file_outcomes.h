#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "engine/base/error.h"
#include "engine/ledger/file_record.h"

namespace freshet {

/// What has become of each of a job's files, over all passes.
class FileOutcomes {
 public:
  FileOutcomes(size_t files, unsigned threads);

  /// A file's record is written by the thread that opens it, and by the one that parses its end.
  std::vector<FileRecord> records;
  /// Whether each had a writer when it was first read.
  std::vector<uint8_t> left_open;

  struct Failure {
    enum class Why { gone, held, waiting, too_fresh };
    Why why;
    std::string reason;
    FileVersion version;
  };
  /// The first failure of a file stands. Thread-safe.
  void fail(uint32_t file, Failure failure);
  /// Runs a step whose failure is the file's alone, and returns whether it succeeded. Thread-safe.
  bool attempt(uint32_t file, const FileVersion& version, auto&& step) {
    try {
      step();
      return true;
    } catch (const Error& error) {
      if (!blame(file, error, version)) throw;
      return false;
    }
  }
  bool has_failed(uint32_t file) const { return failed_[file]; }
  /// Notes that the file may have added to the evidence. Thread-safe.
  void note_taught(uint32_t file) { taught_[file] = true; }

  // Between passes only.
  const std::map<uint32_t, Failure>& failures() const { return failures_; }
  void forgive(uint32_t file);
  /// Whether a failed file has added to the evidence. Forgets that it did.
  bool take_bad_teachers();

 private:
  /// Fails the file, unless the error is no fault of its.
  bool blame(uint32_t file, const Error& error, const FileVersion& version);

  std::vector<std::atomic<bool>> taught_;
  std::vector<std::atomic<bool>> failed_;
  std::mutex mutex_;
  std::map<uint32_t, Failure> failures_;
};

}  // namespace freshet
