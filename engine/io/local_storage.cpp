// Storage on a POSIX filesystem. A file is published by writing and syncing it under a temporary name, renaming it
// without replacing, and syncing its folder; so after any fault its name is either absent or holds all of it.

#include <fcntl.h>
#include <sys/file.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <set>

#include "engine/base/error.h"
#include "engine/base/stages.h"
#include "engine/io/cloud/location.h"
#include "engine/io/cloud/objects.h"
#include "engine/io/disk.h"
#include "engine/io/durable_files.h"
#include "engine/io/file_input.h"
#include "engine/io/folder_reader.h"
#include "engine/io/paths.h"
#include "engine/io/storage.h"

namespace freshet {
namespace {

class LocalOutput final : public Output {
 public:
  LocalOutput(Disk& disk, std::string path) : file_(disk, std::move(path)) {}

  void write(std::string_view bytes) override {
    const InStage stage(Stage::write);
    file_.write(bytes);
  }
  void finish() override {
    file_.sync();
    file_.keep();
  }

 private:
  FileInProgress file_;
};

class LocalLock final : public Lock {
 public:
  explicit LocalLock(Descriptor file) : file_(std::move(file)) {}
  /// Closing is not enough: the child of a fork shares the open file, and would keep it locked.
  ~LocalLock() override {
    if (::getpid() == holder_) ::flock(file_.get(), LOCK_UN);
  }

 private:
  Descriptor file_;
  pid_t holder_ = ::getpid();
};

class LocalStorage final : public Storage {
 public:
  LocalStorage(std::string root, Disk& disk) : root_(std::move(root)), disk_(disk) {}

  const std::string& location() const override { return root_; }

  std::unique_ptr<Input> open(std::string_view path) const override {
    std::unique_ptr<Input> input = open_if_present(path);
    if (!input) fail_system("open", absolute(path), ENOENT);
    return input;
  }

  std::optional<std::string> read(std::string_view path) const override {
    const std::unique_ptr<Input> input = open_if_present(path);
    return input ? std::optional(read_all(*input)) : std::nullopt;
  }

  std::optional<FileVersion> stat(std::string_view path) const override {
    count_requests();
    const FileStatus status = status_at(AT_FDCWD, absolute(path).c_str());
    if (status.error == ENOENT) return std::nullopt;
    if (status.error != 0) fail_system("examine", absolute(path), status.error);
    return status.version;
  }

  std::vector<StoredFile> list(std::string_view folder) const override {
    const std::string path = absolute(folder);
    const Descriptor opened = open_folder(path.c_str());
    if (!opened && errno == ENOENT) return {};
    if (!opened) fail_system("list", path);
    std::vector<StoredFile> files;
    Buffer scratch;
    const int error = read_folder(opened.get(), scratch, [&](const FolderEntry& entry) {
      files.push_back({std::string(entry.name), entry.kind == FileKind::folder});
      return true;
    });
    if (error != 0) fail_system("list", path, error);
    std::ranges::sort(files, {}, &StoredFile::name);
    return files;
  }

  std::unique_ptr<Output> create(std::string_view path) override {
    return std::make_unique<LocalOutput>(disk_, absolute(path));
  }

  void sync_names(std::span<const std::string> paths) override {
    std::set<std::string_view> folders;
    for (std::string_view path : paths) {
      do {
        path = parent_of(path);
      } while (folders.insert(path).second && !path.empty());
    }
    for (const std::string_view folder : folders) sync_folder(disk_, absolute(folder));
    if (!folders.empty()) anchor(root_);
  }

  bool put_if_absent(std::string_view path, std::string_view bytes) override {
    const std::string target = absolute(path);
    FileInProgress file(disk_, temporary_beside(target));
    file.write(bytes);
    file.sync();
    anchor(std::string(parent_of(target)));
    if (!file.keep_as_new(target)) return false;
    sync_folder(disk_, parent_of(target));
    return true;
  }

  void put(std::string_view path, std::string_view bytes) override {
    const std::string target = absolute(path);
    FileInProgress file(disk_, temporary_beside(target));
    file.write(bytes);
    file.keep_as(target);
  }

  void remove(std::string_view path) override {
    count_requests();
    const int result = disk_.remove(absolute(path));
    if (result < 0 && result != -ENOENT) fail_system("remove", absolute(path), -result);
  }

  std::unique_ptr<Lock> try_lock(std::string_view path) override {
    const std::string target = absolute(path);
    make_folders(disk_, parent_of(target));
    Descriptor file(::open(target.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666));
    if (!file) fail_system("create", target);
    if (::flock(file.get(), LOCK_EX | LOCK_NB) == 0) return std::make_unique<LocalLock>(std::move(file));
    if (errno != EWOULDBLOCK) fail_system("lock", target);
    return nullptr;
  }

 private:
  std::string absolute(std::string_view path) const { return join_path(root_, path); }

  std::unique_ptr<Input> open_if_present(std::string_view path) const {
    std::string target = absolute(path);
    Descriptor file(::open(target.c_str(), O_RDONLY | O_CLOEXEC));
    if (file) return file_input(std::move(file), std::move(target));
    if (errno != ENOENT) fail_system("open", target);
    return nullptr;
  }

  // Makes the way to a folder durable, once for each time that the folder is made.
  void anchor(const std::string& folder) {
    const FileVersion version = status_at(AT_FDCWD, folder.c_str()).version;
    const std::pair identity(version.inode, version.birth_ns);
    const std::scoped_lock lock(mutex_);
    if (const auto known = anchored_.find(folder); known != anchored_.end() && known->second == identity) return;
    sync_folders_above(disk_, folder);
    anchored_[folder] = identity;
  }

  std::string root_;
  Disk& disk_;
  std::mutex mutex_;
  std::map<std::string, std::pair<uint64_t, int64_t>> anchored_;
};

}  // namespace

std::unique_ptr<Storage> open_storage(std::string_view location, Disk& disk) {
  return std::make_unique<LocalStorage>(canonical_path(local_path(location)), disk);
}

std::unique_ptr<Storage> open_storage(std::string_view location) {
  return is_remote(location) ? open_object_storage(location) : open_storage(location, system_disk());
}

}  // namespace freshet
