#include "engine/discovery/folder_scan.h"

#include <array>
#include <climits>
#include <cstdlib>

#include "engine/base/error.h"
#include "engine/base/units.h"
#include "engine/io/paths.h"

namespace freshet {
namespace {

// Stamps are coarse (2 s on FAT), so a folder can change again without a new one. Only an older stamp proves anything.
constexpr int64_t kTrustedAgeNs = 2'000'000'000;
// A folder with this many entries is asked whether it can be cut into parts, which are a little smaller than a slice.
constexpr size_t kEntriesBeforeSplit = 2048;
constexpr size_t kPartEntries = 12'000;

bool is_absent(int error) { return error == ENOENT || error == ENOTDIR; }

class Scan {
 public:
  Scan(const WalkContext& walk, ScannedFolder& folder)
      : walk_(walk),
        folder_(folder),
        visit_(folder.visit),
        files_(walk.rules, visit_.place),
        claims_(walk.links, visit_.real_path, visit_.rank) {}

  bool run(Buffer& scratch) {
    if (visit_.rank != 0 && claims_.include_folder(visit_.place)) {
      walk_.omit(visit_.path, "", false, Omission::link_to_selected);
      return false;
    }
    if (visit_.scope != nullptr) {
      for (const auto& [name, scope] : visit_.scope->children) look_up(name, scope);
      return true;
    }
    if (walk_.visitor.unchanged && visit_.rank == 0 && is_unchanged()) return false;
    const int error = read(scratch, {});
    if (error != 0) walk_.report_unreadable(visit_, error);
    return error == 0 && !walk_.pool.stopped();
  }

  int read(Buffer& scratch, FolderPart part) {
    const int descriptor = folder_.descriptor.get();
    size_t entries = 0;
    const auto take_and_go_on = [&](const FolderEntry& entry) {
      take(entry);
      if (++entries == kEntriesBeforeSplit && part.from == 0) {
        folder_.unread = split_folder(descriptor, entry, entries, kPartEntries);
        if (!folder_.unread.empty()) return false;
      }
      return !walk_.pool.stopped();
    };
    return read_folder(descriptor, scratch, take_and_go_on, part);
  }

 private:
  bool is_unchanged() {
    const FileStatus status = status_of(folder_.descriptor.get());
    if (status.error != 0 || status.version.ctime_ns > now_ns() - kTrustedAgeNs) return false;
    const auto subfolders = walk_.visitor.unchanged(visit_.path, status.version);
    if (!subfolders) {
      folder_.version = status.version;
      return false;
    }
    for (const std::string& name : *subfolders) take_folder(name);
    return true;
  }

  void look_up(const std::string& name, const Scope& scope) {
    const FileStatus status = status_at(folder_.descriptor.get(), name.c_str(), Links::keep);
    if (is_absent(status.error)) return report_gone(visit_.path + name);
    if (status.error != 0) return omit(name, false, Omission::unreadable, status.error);
    if (scope.whole || status_at(folder_.descriptor.get(), name.c_str()).kind == FileKind::folder) {
      return take({name, status.version.inode, status.kind});
    }
    for (const auto& child : scope.children) report_gone(join_path(visit_.path + name, child.first));
  }

  void take(const FolderEntry& entry) {
    if (entry.kind == FileKind::folder) return take_folder(entry.name);
    if (entry.kind == FileKind::link) return take_link(std::string(entry.name));
    if (const auto why = files_.omission(entry.name)) return omit(entry.name, false, *why);
    if (entry.kind != FileKind::regular) return omit(entry.name, false, Omission::not_regular);
    if (claims_.include_file(entry.name)) return omit(entry.name, false, Omission::link_to_selected);
    folder_.add_file(entry.name, entry.inode);
  }

  void take_folder(std::string_view name) {
    if (folder_.version) folder_.subfolder_names.emplace_back(name);
    std::string real_path = join_path(visit_.real_path, name);
    auto place = walk_.rules.enter(visit_.place, name, real_path);
    if (!place) return omit(name, true, place.error());
    folder_.subfolders.push_back({join_path(visit_.path, name) + '/', std::move(real_path), std::move(*place),
                                  visit_.rank, visit_.scope != nullptr ? visit_.scope->within(name) : nullptr});
  }

  void take_link(const std::string& name) {
    folder_.version.reset();  // What a link leads to can change while its folder does not.
    FileStatus target = status_at(folder_.descriptor.get(), name.c_str());
    const bool is_folder = target.kind == FileKind::folder;
    if (const auto why = is_folder ? std::nullopt : files_.omission(name)) return omit(name, false, *why);

    std::array<char, PATH_MAX> real_path;
    if (target.error == 0 && ::realpath(join_path(visit_.real_path, name).c_str(), real_path.data()) == nullptr) {
      target = {{.error = errno}};
    }
    if (target.error != 0 && !is_absent(target.error) && target.error != ELOOP) {
      return omit(name, false, Omission::unreadable, target.error);
    }
    if (target.kind == FileKind::other) return omit(name, false, Omission::not_regular);

    Link link{.path = join_path(visit_.path, name), .target = real_path.data(), .target_inode = target.version.inode};
    if (const auto why = judge(link, is_folder)) return omit(name, is_folder, *why);
    const FileVersion own = status_at(folder_.descriptor.get(), name.c_str(), Links::keep).version;
    link.made_ns = own.birth_ns != 0 ? own.birth_ns : own.ctime_ns;
    folder_.links.push_back(std::move(link));
  }

  // Sets the place of a link to a folder.
  std::optional<Omission> judge(Link& link, bool is_folder) const {
    if (walk_.rules.is_excluded(link.target)) return Omission::excluded_folder;
    if (is_folder) {
      auto place = walk_.rules.enter(visit_.place, name_part(link.path), link.target);
      if (!place) return place.error();
      link.place = std::move(*place);
    }
    if (!walk_.source.selection.follow_links && !is_within(link.target, walk_.source.root)) {
      return Omission::link_leaves_source;
    }
    return walk_.links.is_redundant(link) ? std::optional(Omission::link_to_selected) : std::nullopt;
  }

  void omit(std::string_view name, bool is_folder, Omission why, int error = 0) const {
    walk_.omit(visit_.path, name, is_folder, why, error);
  }
  void report_gone(std::string_view path) const {
    if (walk_.visitor.gone) walk_.visitor.gone(path);
  }

  const WalkContext& walk_;
  ScannedFolder& folder_;
  const Visit& visit_;
  Rules::Files files_;
  LinkTable::Claims claims_;
};

}  // namespace

const Scope* Scope::within(std::string_view name) const {
  const Scope& child = children.find(name)->second;
  return child.whole ? nullptr : &child;
}

void ScannedFolder::add_file(std::string_view name, uint64_t inode) {
  auto* copy = static_cast<char*>(names.allocate(name.size() + 1, 1));
  copy[name.copy(copy, name.size())] = '\0';
  files.push_back({{copy, name.size()}, inode});
}

void ScannedFolder::absorb_parts() {
  size_t count = files.size();
  for (const auto& part : parts) count += part->files.size();
  files.reserve(count);
  for (const auto& part : parts) {
    files.append_range(std::exchange(part->files, {}));
    links.append_range(part->links);
    subfolder_names.append_range(part->subfolder_names);
    if (!part->version) version.reset();
  }
}

void WalkContext::omit(std::string_view folder, std::string_view name, bool is_folder, Omission why, int error) const {
  const auto& tell = visitor.told_of(why);
  if (tell) tell({join_path(folder, name) + (is_folder ? "/" : ""), why, error});
}

bool WalkContext::open(ScannedFolder& folder) const {
  // By the path that its files will be read by, so that one which is too long is reported here, once.
  const std::string path = join_path(source.root, folder.visit.path);
  folder.descriptor = open_folder(path.c_str());
  if (!folder.descriptor) report_unreadable(folder.visit, errno);
  return static_cast<bool>(folder.descriptor);
}

void WalkContext::report_unreadable(const Visit& visit, int error) const {
  if (visit.path.empty()) fail_system("read the source", source.root, error);
  if (!is_absent(error)) omit(visit.path, "", false, Omission::unreadable, error);
}

bool scan_folder(const WalkContext& walk, ScannedFolder& folder, Buffer& scratch) {
  return Scan(walk, folder).run(scratch);
}

int scan_part(const WalkContext& walk, const ScannedFolder& whole, size_t index, ScannedFolder& part, Buffer& scratch) {
  part.descriptor = reopen_folder(whole.descriptor.get());
  if (!part.descriptor) return errno;
  part.version = whole.version;
  return Scan(walk, part).read(scratch, whole.unread[index]);
}

}  // namespace freshet
