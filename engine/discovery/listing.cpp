// A walk is a task for each folder, and for a huge folder one for each part that is read and each slice that is
// visited.
//
// Links are the hard part, because which of several is followed must not depend on timing. A folder with a link that
// cannot be judged on its own is set aside. When all else is done, those links are admitted oldest first, so that a new
// link never takes over a loaded file. Then their folders are visited, and the folders that they lead to, in a new
// round.

#include "engine/discovery/listing.h"

#include <fcntl.h>

#include <algorithm>
#include <cstring>
#include <mutex>
#include <numeric>
#include <ranges>
#include <system_error>

#include "engine/base/parallel.h"
#include "engine/discovery/bucket_listing.h"
#include "engine/discovery/file_order.h"
#include "engine/discovery/folder_scan.h"
#include "engine/io/cloud/location.h"
#include "engine/io/file_status.h"
#include "engine/io/paths.h"

namespace freshet {
namespace {

using Worker = TaskPool::Worker;
using SharedFolder = std::shared_ptr<ScannedFolder>;

constexpr size_t kSliceFiles = 16'384;

class Slice final : public ListedBatch {
 public:
  Slice(const ScannedFolder& scanned, size_t begin, FileOrder order, const std::string& root, Ring* ring)
      : descriptor_(scanned.descriptor.get()),
        is_shared_(scanned.files.size() > kSliceFiles),
        root_(root),
        ring_(ring) {
    const size_t end = std::min(begin + kSliceFiles, scanned.files.size());
    folder = scanned.visit.path;
    files = std::span(scanned.files).subspan(begin, end - begin);
    if (is_shared_) gather_names();
    complete = scanned.visit.scope == nullptr;
    if (order == FileOrder::name && begin > 0) from = scanned.files[begin].name;
    if (order == FileOrder::name && end < scanned.files.size()) until = scanned.files[end].name;
    version = scanned.version;
    if (version) subfolders = scanned.subfolder_names;
  }

  bool has(std::string_view name) const override {
    return status_at(descriptor_, std::string(name).c_str(), Links::keep).error == 0;
  }

  bool has_here_or_above(std::string_view name) const override {
    if (has(name)) return true;
    for (std::string_view above = folder; !above.empty();) {
      above = folder_part(above.substr(0, above.size() - 1));
      if (status_at(AT_FDCWD, join_path(join_path(root_, above), name).c_str(), Links::keep).error == 0) return true;
    }
    return false;
  }

  std::vector<FileStat> stat(std::span<const uint32_t> chosen) const override {
    const std::vector<uint32_t> order = inode_order(files, chosen);
    std::vector<const char*> names(order.size());
    for (size_t i = 0; i < order.size(); ++i) names[i] = files[chosen[order[i]]].name.data();
    // Threads that use one descriptor contend for its count of references at every call.
    const Descriptor own = is_shared_ ? reopen_folder(descriptor_) : Descriptor();
    const std::vector<FileStat> found = stat_many(own ? own.get() : descriptor_, names, ring_);
    std::vector<FileStat> stats(order.size());
    for (size_t i = 0; i < order.size(); ++i) stats[order[i]] = found[i];
    return stats;
  }

 private:
  // Sorting scatters a huge folder's names over memory. Fetched here in one loop, their cache misses overlap.
  void gather_names() {
    constexpr size_t kAhead = 16;
    size_t bytes = 0;
    for (const ListedFile& file : files) bytes += file.name.size() + 1;
    names_.reserve(bytes);
    gathered_.assign_range(files);
    for (size_t i = 0; i < files.size(); ++i) {
      if (i + kAhead < files.size()) __builtin_prefetch(files[i + kAhead].name.data());
      const std::string_view name = files[i].name;
      char* copy = names_.extend(name.size() + 1);
      std::memcpy(copy, name.data(), name.size() + 1);
      gathered_[i].name = {copy, name.size()};
    }
    files = gathered_;
  }

  int descriptor_;
  /// Whether the folder has other slices.
  bool is_shared_;
  Buffer names_;
  std::vector<ListedFile> gathered_;
  const std::string& root_;
  Ring* ring_;
};

class Walk {
 public:
  Walk(const Source& source, const Rules& rules, LinkTable& links, const ListSettings& settings,
       const ListVisitor& visitor)
      : settings_(settings),
        links_(links),
        pool_(settings.threads != 0 ? settings.threads : available_threads(), settings.stop),
        context_{source, rules, links, visitor, pool_} {}

  // `scope` is null for everything.
  bool run(const Scope* scope) {
    std::vector<TaskPool::Task> tasks;
    tasks.push_back(scan_task({"", context_.source.root, context_.rules.top(), 0, scope}));
    sees_every_link_ = scope == nullptr;
    while (pool_.run(std::move(tasks))) {
      if (set_aside_.empty()) return true;
      if (!sees_every_link_.exchange(true) && !admit_every_link()) break;
      tasks = next_round();
    }
    return false;
  }

 private:
  /// A folder whose parts are being read.
  struct Split {
    SharedFolder whole;
    std::atomic<size_t> parts_left;
    std::atomic<bool> failed = false;
  };

  TaskPool::Task scan_task(Visit visit) {
    return [this, visit = std::move(visit)](Worker& worker) mutable { scan(worker, std::move(visit)); };
  }

  void scan(Worker& worker, Visit visit) {
    const auto& takes = context_.visitor.takes;
    if (takes && visit.rank == 0 && visit.scope == nullptr && takes({visit.path})) {
      sees_every_link_ = false;
      return;
    }
    const auto folder = std::make_shared<ScannedFolder>(std::move(visit));
    if (!context_.open(*folder)) return;
    const bool has_files = scan_folder(context_, *folder, worker.scratch);
    enter_subfolders(worker, *folder);
    if (!has_files) return;
    if (folder->unread.empty()) return finish(worker, folder);

    const auto split = std::make_shared<Split>(folder, folder->unread.size());
    folder->parts.resize(folder->unread.size());
    for (size_t index = 0; index < folder->unread.size(); ++index) {
      pool_.add_urgent(worker, [this, split, index](Worker& other) { read_part(other, *split, index); });
    }
  }

  // Where order matters, whoever reads the last part puts the folder together.
  void read_part(Worker& worker, Split& split, size_t index) {
    ScannedFolder& whole = *split.whole;
    const auto part = std::make_shared<ScannedFolder>(whole.visit);
    const int error = scan_part(context_, whole, index, *part, worker.scratch);
    if (error != 0 && !split.failed.exchange(true)) context_.report_unreadable(whole.visit, error);
    enter_subfolders(worker, *part);
    if (split.failed || pool_.stopped()) return;
    if (settings_.order == FileOrder::any && !whole.version) {
      if (!part->files.empty() || !part->links.empty()) finish(worker, part);
    } else {
      part->descriptor.reset();
      whole.parts[index] = part;
    }
    if (--split.parts_left > 0) return;
    std::erase(whole.parts, nullptr);
    whole.absorb_parts();
    finish(worker, split.whole);
  }

  void enter_subfolders(Worker& worker, ScannedFolder& folder) {
    for (Visit& subfolder : std::exchange(folder.subfolders, {})) pool_.add(worker, scan_task(std::move(subfolder)));
  }

  void finish(Worker& worker, const SharedFolder& folder) {
    if (folder->links.empty()) return deliver(worker, folder);
    folder->descriptor.reset();
    const std::scoped_lock lock(mutex_);
    set_aside_.push_back(folder);
  }

  void deliver(Worker& worker, const SharedFolder& folder) {
    if (!context_.visitor.files || (folder->visit.scope != nullptr && folder->files.empty())) return;
    if (settings_.order == FileOrder::name) sort_by_name(folder->files);
    visit_slices(worker, folder, 0, folder->files.size());
  }

  // Halves the files until a slice is left, so that threads share the work of putting them in inode order.
  void visit_slices(Worker& worker, const SharedFolder& folder, size_t begin, size_t end) {
    while (end - begin > kSliceFiles) {
      const size_t middle = begin + ((end - begin - 1) / kSliceFiles + 1) / 2 * kSliceFiles;
      if (settings_.order == FileOrder::inode) {
        divide_by_inode(std::span(folder->files).subspan(begin, end - begin), middle - begin);
      }
      pool_.add_urgent(worker, [=, this](Worker& other) { visit_slices(other, folder, middle, end); });
      end = middle;
    }
    if (settings_.io == IoMode::uring && !worker.ring) worker.ring = std::make_unique<Ring>();
    context_.visitor.files(Slice(*folder, begin, settings_.order, context_.source.root, worker.ring.get()));
  }

  // A link's rivals can be anywhere, so a look at some paths needs a silent walk of everything once it meets one.
  bool admit_every_link() {
    const ListVisitor nobody;
    return Walk(context_.source, context_.rules, links_, settings_, nobody).run(nullptr);
  }

  std::vector<TaskPool::Task> next_round() {
    std::vector<std::pair<const Link*, ScannedFolder*>> waiting;
    for (const SharedFolder& folder : set_aside_) {
      for (const Link& link : folder->links) waiting.emplace_back(&link, folder.get());
    }
    std::ranges::sort(waiting, {}, [](const auto& item) { return std::tie(item.first->made_ns, item.first->path); });

    std::vector<TaskPool::Task> tasks;
    for (const auto& [link, folder] : waiting) {
      const std::string_view name = name_part(link->path);
      const Scope* scope = folder->visit.scope;
      const std::optional<size_t> rank = links_.admit(*link);
      if (!rank) {
        context_.omit(folder->visit.path, name, link->place.has_value(), Omission::link_to_selected);
      } else if (link->place) {
        tasks.push_back(scan_task(
            {link->path + '/', link->target, *link->place, *rank, scope != nullptr ? scope->within(name) : nullptr}));
      } else {
        folder->add_file(name, link->target_inode);
      }
    }
    for (SharedFolder& folder : std::exchange(set_aside_, {})) {
      tasks.emplace_back([this, folder = std::move(folder)](Worker& worker) {
        if (context_.open(*folder)) deliver(worker, folder);
      });
    }
    return tasks;
  }

  const ListSettings& settings_;
  LinkTable& links_;
  TaskPool pool_;
  WalkContext context_;
  std::atomic<bool> sees_every_link_ = true;
  std::mutex mutex_;
  std::vector<SharedFolder> set_aside_;
};

bool walk(const Source& source, const Scope* scope, const ListSettings& settings, const ListVisitor& visitor) {
  const Rules rules(source);
  LinkTable links(rules, source.root);
  return Walk(source, rules, links, settings, visitor).run(scope);
}

void add_path(Scope& top, std::string_view path) {
  Scope* scope = &top;
  for (const auto piece : std::views::split(path, '/')) {
    const std::string name(piece.begin(), piece.end());
    if (name == "..") return;  // No listing has such a path.
    if (!name.empty() && name != ".") scope = &scope->children[name];
  }
  scope->whole = true;
}

}  // namespace

std::vector<FileStat> ListedBatch::stat_all() const {
  std::vector<uint32_t> all(files.size());
  std::ranges::iota(all, 0);
  return stat(all);
}

std::string Omitted::reason() const {
  switch (why) {
    case Omission::skipped_name:
      return "its name marks it as hidden, unfinished, or a companion such as a README or a checksum";
    case Omission::no_glob_match:
      return "it does not match the source's path or --glob";
    case Omission::excluded_folder:
      return "it is where Freshet itself writes";
    case Omission::not_recursive:
      return "it is a subfolder, and recursiveFileLookup is false";
    case Omission::link_to_selected:
      return "a link leads here, and the same data is selected under another path";
    case Omission::not_regular:
      return "it is a pipe, a socket, a device, or a link to nothing";
    case Omission::link_leaves_source:
      return "it is a link that leaves the source; use --follow-links to load it";
    case Omission::unreadable:
      return "it cannot be read: " + std::generic_category().message(error);
    case Omission::odd_key:
      return "its key has `//`, `.` or `..` for a folder, which no request can name safely; copy it to another key";
  }
  std::unreachable();
}

bool list_source(const Source& source, const ListSettings& settings, const ListVisitor& visitor) {
  if (is_remote(source.root)) return list_bucket(source, {{std::string()}}, settings, visitor);
  return walk(source, nullptr, settings, visitor);
}

bool list_paths(const Source& source, std::span<const std::string> paths, const ListSettings& settings,
                const ListVisitor& visitor) {
  if (is_remote(source.root)) return list_bucket(source, paths, settings, visitor);
  Scope top;
  for (const std::string& path : paths) add_path(top, path);
  return walk(source, top.whole ? nullptr : &top, settings, visitor);
}

bool list_parts(const Source& source, std::span<const ListingPart> parts, const ListSettings& settings,
                const ListVisitor& visitor) {
  if (is_remote(source.root)) return list_bucket_parts(source, parts, settings, visitor);
  return list_paths(source, parts | std::views::transform(&ListingPart::folder) | std::ranges::to<std::vector>(),
                    settings, visitor);
}

}  // namespace freshet
