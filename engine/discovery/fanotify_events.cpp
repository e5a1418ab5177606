// One fanotify mark covers a whole filesystem, however many folders it has. An event gives a name and the handle of its
// folder. Turning a handle into a path takes three system calls, so the answers are kept until some folder moves.

#include <fcntl.h>
#include <sys/fanotify.h>

#include <array>
#include <climits>
#include <cstring>
#include <system_error>
#include <unordered_map>

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/discovery/events.h"
#include "engine/io/folder_reader.h"
#include "engine/io/paths.h"

namespace freshet {
namespace {

constexpr uint64_t kFanotifyUnfinished = FAN_CREATE | FAN_MODIFY;
constexpr uint64_t kFanotifyFinished = FAN_CLOSE_WRITE | FAN_MOVE | FAN_DELETE | FAN_ATTRIB;
constexpr size_t kMaxKnownFolders = 65'536;

class FanotifyEvents final : public Events {
 public:
  FanotifyEvents(const std::string& root, const Rules& rules)
      : root_(root),
        rules_(rules),
        queue_(::fanotify_init(FAN_CLASS_NOTIF | FAN_REPORT_DFID_NAME | FAN_NONBLOCK | FAN_CLOEXEC, O_RDONLY)) {
    if (!queue_) refuse();
    mount_ = open_folder(root_.c_str());
    if (!mount_) fail_system("watch", root_);
    if (::fanotify_mark(queue_.get(), FAN_MARK_ADD | FAN_MARK_FILESYSTEM,
                        kFanotifyUnfinished | kFanotifyFinished | FAN_ONDIR, mount_.get(), nullptr) != 0) {
      refuse();
    }
    check_handles();
    events_.reserve(kReadBytes);
  }

  int descriptor() const override { return queue_.get(); }

  bool read(HintSet& hints) override {
    const ssize_t bytes = ::read(queue_.get(), events_.data(), kReadBytes);
    if (bytes < 0 && errno != EAGAIN && errno != EINTR) fail_system("read the events of", root_);
    for (ssize_t at = 0; at < bytes;) {
      fanotify_event_metadata event;  // Copied, since the kernel aligns events to four bytes only.
      std::memcpy(&event, events_.data() + at, sizeof event);
      auto* info = reinterpret_cast<fanotify_event_info_fid*>(events_.data() + at + event.metadata_len);
      at += event.event_len;
      if ((event.mask & FAN_Q_OVERFLOW) != 0) return false;
      if (event.event_len == event.metadata_len || info->hdr.info_type != FAN_EVENT_INFO_TYPE_DFID_NAME) continue;
      if (!handle(event.mask, *reinterpret_cast<file_handle*>(info->handle), hints)) return false;
    }
    return true;
  }

 private:
  struct Folder {
    /// Empty if it is gone.
    std::string real_path;
    /// Below the source, as "" or "a/b/", if a listing enters it.
    std::optional<std::string> path;
  };

  [[noreturn]] void refuse() const {
    const int code = errno;
    throw Error(Exit::failed,
                formatted("cannot use fanotify on {}: {}; it needs Linux 5.9, CAP_SYS_ADMIN, CAP_DAC_READ_SEARCH and "
                          "a filesystem with file handles, so try --discovery inotify",
                          printable(root_), std::generic_category().message(code)),
                code);
  }

  // Marking and opening by handle are separate privileges.
  void check_handles() const {
    alignas(file_handle) std::array<char, sizeof(file_handle) + MAX_HANDLE_SZ> space{};
    auto& own = *reinterpret_cast<file_handle*>(space.data());
    own.handle_bytes = MAX_HANDLE_SZ;
    int mount_id = 0;
    if (::name_to_handle_at(mount_.get(), "", &own, &mount_id, AT_EMPTY_PATH) != 0) refuse();
    if (real_path_of(own) != root_) refuse();
  }

  bool handle(uint64_t mask, file_handle& parent, HintSet& hints) {
    const std::string_view name = reinterpret_cast<const char*>(parent.f_handle) + parent.handle_bytes;
    const bool is_folder = (mask & FAN_ONDIR) != 0;
    const bool folder_left = is_folder && (mask & (FAN_MOVE | FAN_DELETE)) != 0;
    if (is_folder && !folder_left && (mask & FAN_CREATE) == 0) return true;
    if (folder_left || folders_.size() > kMaxKnownFolders) folders_.clear();

    const Folder& folder = folder_of(parent);
    if (folder_left && !folder.real_path.empty() && is_within(root_, join_path(folder.real_path, name))) return false;
    if (folder.path) hints.add(*folder.path, name, !is_folder && (mask & kFanotifyFinished) == 0);
    return true;
  }

  const Folder& folder_of(file_handle& handle) {
    const std::string_view key(reinterpret_cast<const char*>(&handle), sizeof handle + handle.handle_bytes);
    if (const auto known = folders_.find(key); known != folders_.end()) return known->second;
    Folder folder{real_path_of(handle)};
    if (!folder.real_path.empty() && is_within(folder.real_path, root_)) {
      const std::string below(path_below(folder.real_path, root_));
      if (rules_.descend(rules_.top(), root_, below)) folder.path = below.empty() ? below : below + '/';
    }
    return folders_.emplace(key, std::move(folder)).first->second;
  }

  // Empty for a folder that is gone, or too deep to be listed.
  std::string real_path_of(file_handle& handle) const {
    const Descriptor folder(::open_by_handle_at(mount_.get(), &handle, O_PATH | O_CLOEXEC));
    if (!folder && (errno == ESTALE || errno == ENOENT)) return {};
    if (!folder) refuse();
    std::array<char, PATH_MAX> path;
    const ssize_t bytes = ::readlink(formatted("/proc/self/fd/{}", folder.get()).c_str(), path.data(), path.size());
    if (bytes < 0 && errno == ENAMETOOLONG) return {};
    if (bytes < 0) refuse();
    return {path.data(), static_cast<size_t>(bytes)};
  }

  const std::string& root_;
  const Rules& rules_;
  Descriptor queue_;
  Descriptor mount_;
  std::unordered_map<std::string, Folder, TextHash, std::equal_to<>> folders_;
  Buffer events_;
};

}  // namespace

std::unique_ptr<Events> open_fanotify(const std::string& root, const Rules& rules) {
  return std::make_unique<FanotifyEvents>(root, rules);
}

}  // namespace freshet
