// inotify watches one folder at a time. A folder that appears is watched first and hinted at as a whole afterwards, so
// each of its files is either seen by the listing or raises an event. Events are read later than they happen, so a
// path may mean another folder by then; that heals, as every later move drops the watches and sets them anew.

#include <sys/inotify.h>

#include <map>
#include <unordered_map>

#include "engine/base/error.h"
#include "engine/discovery/events.h"
#include "engine/io/folder_reader.h"
#include "engine/io/paths.h"

namespace freshet {
namespace {

// link() raises only IN_CREATE, a growing log only IN_MODIFY, and a file that becomes readable only IN_ATTRIB.
constexpr uint32_t kInotifyUnfinished = IN_CREATE | IN_MODIFY;
constexpr uint32_t kInotifyWatched = kInotifyUnfinished | IN_CLOSE_WRITE | IN_MOVE | IN_DELETE | IN_ATTRIB |
                                     IN_MOVE_SELF | IN_ONLYDIR | IN_DONT_FOLLOW | IN_EXCL_UNLINK;

[[noreturn]] void fail_limit(std::string_view limit, int code) {
  throw Error(Exit::failed, formatted("inotify has reached its limit; raise the sysctl fs.inotify.{}", limit), code);
}

class InotifyEvents final : public Events {
 public:
  InotifyEvents(const std::string& root, const Rules& rules)
      : root_(root), rules_(rules), queue_(::inotify_init1(IN_NONBLOCK | IN_CLOEXEC)) {
    if (!queue_ && errno == EMFILE) fail_limit("max_user_instances", EMFILE);
    if (!queue_) fail_system("use inotify on", root_);
    events_.reserve(kReadBytes);
    watch_tree("", rules_.top());
  }

  int descriptor() const override { return queue_.get(); }

  bool read(HintSet& hints) override {
    const ssize_t bytes = ::read(queue_.get(), events_.data(), kReadBytes);
    if (bytes < 0 && errno != EAGAIN && errno != EINTR) fail_system("read the events of", root_);
    for (ssize_t at = 0; at < bytes;) {
      const auto& event = *reinterpret_cast<const inotify_event*>(events_.data() + at);
      at += static_cast<ssize_t>(sizeof event + event.len);
      if (!handle(event, hints)) return false;
    }
    return true;
  }

 private:
  struct Folder {
    std::string path;  // "" or "a/b/".
    Place place;
  };

  bool handle(const inotify_event& event, HintSet& hints) {
    if ((event.mask & (IN_Q_OVERFLOW | IN_UNMOUNT)) != 0) return false;
    const auto watched = folders_.find(event.wd);
    if (watched == folders_.end()) return true;
    const Folder& folder = watched->second;
    if (event.len == 0) {
      if (folder.path.empty()) return (event.mask & (IN_MOVE_SELF | IN_IGNORED)) == 0;
      if ((event.mask & IN_IGNORED) != 0) forget(event.wd);
    } else if ((event.mask & IN_ISDIR) != 0) {
      handle_subfolder(Folder(folder), event.name, event.mask, hints);
    } else {
      hints.add(folder.path, event.name, (event.mask & kInotifyUnfinished) != 0);
    }
    return true;
  }

  void handle_subfolder(const Folder& parent, std::string_view name, uint32_t mask, HintSet& hints) {
    std::optional<Folder> folder = enter(parent, name);
    // A change of attributes matters only to a folder that we could not read before.
    if (!folder || ((mask & IN_ATTRIB) != 0 && watches_.contains(folder->path))) return;
    unwatch_tree(folder->path);
    if ((mask & (IN_MOVED_FROM | IN_DELETE)) == 0) watch_tree(std::move(folder->path), std::move(folder->place));
    hints.add(parent.path, name, false);
  }

  std::optional<Folder> enter(const Folder& parent, std::string_view name) const {
    const std::string path = join_path(parent.path, name);
    auto place = rules_.enter(parent.place, name, join_path(root_, path));
    return place ? std::optional(Folder{path + '/', std::move(*place)}) : std::nullopt;
  }

  void watch_tree(std::string path, Place place) {
    std::vector<Folder> pending = {{std::move(path), std::move(place)}};
    while (!pending.empty()) {
      const Folder folder = std::move(pending.back());
      pending.pop_back();
      const std::string absolute = join_path(root_, parent_of(folder.path));
      if (!watch(folder, absolute)) continue;
      const Descriptor opened = open_folder(absolute.c_str());
      const int error = !opened ? errno : read_folder(opened.get(), entries_, [&](const FolderEntry& entry) {
        if (entry.kind != FileKind::folder) return true;
        if (std::optional<Folder> child = enter(folder, entry.name)) pending.push_back(std::move(*child));
        return true;
      });
      if (error != 0) check_harmless(error, folder, absolute);
    }
  }

  bool watch(const Folder& folder, const std::string& absolute) {
    const int number = ::inotify_add_watch(queue_.get(), absolute.c_str(), kInotifyWatched);
    if (number < 0) {
      check_harmless(errno, folder, absolute);
      return false;
    }
    forget(number);  // The folder may be watched under the name that it had before.
    folders_[number] = folder;
    watches_[folder.path] = number;
    return true;
  }

  // The listing reports a subfolder that is gone or cannot be read. Any other fault would leave us blind.
  static void check_harmless(int error, const Folder& folder, const std::string& absolute) {
    if (error == ENOSPC) fail_limit("max_user_watches", error);
    const bool harmless = error == ENOENT || error == ENOTDIR || error == EACCES || error == ENAMETOOLONG;
    if (!harmless || folder.path.empty()) fail_system("watch", absolute, error);
  }

  void unwatch_tree(const std::string& path) {
    for (auto at = watches_.lower_bound(path); at != watches_.end() && at->first.starts_with(path);) {
      const int number = (at++)->second;
      ::inotify_rm_watch(queue_.get(), number);
      forget(number);
    }
  }

  void forget(int number) {
    if (const auto folder = folders_.extract(number)) watches_.erase(folder.mapped().path);
  }

  const std::string& root_;
  const Rules& rules_;
  Descriptor queue_;
  std::unordered_map<int, Folder> folders_;
  std::map<std::string, int> watches_;
  Buffer events_;
  Buffer entries_;
};

}  // namespace

std::unique_ptr<Events> open_inotify(const std::string& root, const Rules& rules) {
  return std::make_unique<InotifyEvents>(root, rules);
}

}  // namespace freshet
