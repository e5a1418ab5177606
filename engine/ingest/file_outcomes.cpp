#include "engine/ingest/file_outcomes.h"

#include "engine/base/pages.h"
#include "engine/ingest/file_feed.h"
#include "engine/io/cloud/requests.h"

namespace freshet {

FileOutcomes::FileOutcomes(size_t files, unsigned threads) : left_open(files), taught_(files), failed_(files) {
  records.reserve(files);
  fill_with_pages(records.data(), files * sizeof(FileRecord), threads);
  records.resize(files);
}

void FileOutcomes::fail(uint32_t file, Failure failure) {
  const std::scoped_lock lock(mutex_);
  failures_.emplace(file, std::move(failure));
  failed_[file] = true;
}

bool FileOutcomes::blame(uint32_t file, const Error& error, const FileVersion& version) {
  using enum Failure::Why;
  const int code = error.system_code();
  const bool is_the_machines = code == EMFILE || code == ENFILE || code == ENOMEM;
  if (error.exit() != Exit::failed || is_the_machines || is_store_failure(code)) return false;
  fail(file, {code == ENOENT ? gone : is_for_now(error) ? waiting : held, error.what(), version});
  return true;
}

void FileOutcomes::forgive(uint32_t file) {
  failures_.erase(file);
  failed_[file] = false;
}

bool FileOutcomes::take_bad_teachers() {
  bool any = false;
  for (const auto& [file, failure] : failures_) any |= taught_[file].exchange(false);
  return any;
}

}  // namespace freshet
