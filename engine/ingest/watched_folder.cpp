#include "engine/ingest/watched_folder.h"

#include <fcntl.h>

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/io/cloud/location.h"
#include "engine/io/file_status.h"

namespace freshet {

bool WatchedFolder::has_changed() {
  if (is_remote(root_)) return false;
  const FileStatus status = status_at(AT_FDCWD, root_.c_str());
  if (status.error == ENOENT || status.error == ENOTDIR || (status.error == 0 && status.kind != FileKind::folder)) {
    fail("the source {} is gone; put it back and start the watch again, or give its new place with --source-id {}",
         printable(root_), shell_word(source_id_));
  }
  seen_ = {status.device, status.version.inode, status.version.birth_ns};
  return status.error == 0 && seen_ != accepted_;
}

}  // namespace freshet
