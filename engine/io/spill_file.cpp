#include "engine/io/spill_file.h"

#include <fcntl.h>

#include <filesystem>
#include <system_error>

#include "engine/base/environment.h"
#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/io/file_input.h"

namespace freshet {
namespace {

Descriptor nameless_file(const std::string& folder) {
  std::error_code ignored;
  std::filesystem::create_directories(folder, ignored);
  std::string path = folder + "/.spill-XXXXXX";
  Descriptor file(::mkostemp(path.data(), O_CLOEXEC));
  if (file) ::unlink(path.c_str());
  return file;
}

/// /tmp is often held in memory.
std::string temporary_folder() {
  const std::string named = environment_value({"TMPDIR"});
  return named.empty() ? "/var/tmp" : named;
}

}  // namespace

void SpillFile::fail_to(std::string_view action, int code) const {
  throw Error(Exit::failed,
              formatted("cannot {} what does not fit in memory in {}: {}; make room there, or raise --memory", action,
                        printable(folder_), std::generic_category().message(code)),
              code);
}

void SpillFile::open() {
  const std::scoped_lock lock(mutex_);
  if (!file_ && !folder_.empty()) file_ = nameless_file(folder_);
  if (!file_) file_ = nameless_file(folder_ = temporary_folder());
  if (!file_) fail_to("keep", errno);
}

uint64_t SpillFile::append(std::string_view bytes) {
  const uint64_t offset = end_.fetch_add(bytes.size());
  write(offset, bytes);
  return offset;
}

void SpillFile::write(uint64_t offset, std::string_view bytes) {
  open();
  for (size_t done = 0; done < bytes.size();) {
    const ssize_t count = pwrite(file_.get(), &bytes[done], bytes.size() - done, static_cast<off_t>(offset + done));
    if (count < 0 && errno != EINTR) fail_to("keep", errno);
    done += std::max<ssize_t>(count, 0);
  }
}

void SpillFile::read(uint64_t offset, std::span<char> into) const {
  const ssize_t bytes = read_fully(file_.get(), offset, into);
  if (bytes != std::ssize(into)) fail_to("read back", bytes < 0 ? static_cast<int>(-bytes) : EIO);
}

}  // namespace freshet
