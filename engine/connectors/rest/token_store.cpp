#include "engine/connectors/rest/token_store.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "engine/base/environment.h"
#include "engine/base/retry.h"
#include "engine/io/durable_files.h"
#include "engine/io/file_input.h"
#include "engine/io/paths.h"
#include "engine/ledger/wire.h"

namespace freshet::rest {
namespace {

constexpr std::string_view kFirstLine = "freshet refresh token 1\n";

/// Not the state folder, which is a cache that the user may delete.
std::string token_folder() {
  std::string home = environment_value({"XDG_STATE_HOME"});
  if (home.empty()) {
    home = environment_value({"HOME"});
    home += home.empty() ? "/var/lib" : "/.local/state";
  }
  return canonical_path(home + "/freshet/tokens");
}

}  // namespace

TokenStore::TokenStore(std::string given_token, std::string_view client, const std::atomic<bool>& stop)
    : given_token_(std::move(given_token)),
      path_(formatted("{}/{:016x}", token_folder(), checksum(given_token_, checksum(client)))) {
  try {
    const std::string folder(parent_of(path_));
    make_folders(system_disk(), parent_of(folder));
    if (::mkdir(folder.c_str(), S_IRWXU) != 0 && errno != EEXIST) fail_system("make the folder", folder);
    lock_ = Descriptor(::open((path_ + ".lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR));
    if (!lock_) fail_system("write in", folder);
  } catch (const Error& error) {
    fail("{}. A server may replace a refresh token, which must then be kept: set XDG_STATE_HOME to a folder that lasts",
         error.what());
  }
  while (::flock(lock_.get(), LOCK_EX | LOCK_NB) != 0) {
    if (errno != EWOULDBLOCK) fail_system("lock", path_);
    if (!sleep_unless_stopped(kStopCheckInterval, stop)) fail_system("lock", path_, EINTR);
  }
}

// Closing would leave the lock with a child that was forked meanwhile.
TokenStore::~TokenStore() { ::flock(lock_.get(), LOCK_UN); }

std::string TokenStore::newest() const {
  if (::access(path_.c_str(), F_OK) != 0 && errno == ENOENT) return given_token_;
  const std::string text = read_whole_file(path_);
  if (!text.starts_with(kFirstLine))
    fail("{} is damaged, or a newer Freshet wrote it; upgrade, or give a new refresh token", path_);
  return text.substr(kFirstLine.size());
}

void TokenStore::keep(std::string_view token) const {
  FileInProgress file(system_disk(), temporary_beside(path_));
  if (::fchmod(file.descriptor(), S_IRUSR | S_IWUSR) != 0) fail_system("protect", path_);
  file.write(formatted("{}{}", kFirstLine, token));
  file.sync();
  file.keep_as(path_);
  sync_folder(system_disk(), parent_of(path_));
  sync_folders_above(system_disk(), parent_of(path_));
}

}  // namespace freshet::rest
