#include "engine/discovery/object_batches.h"

#include <algorithm>
#include <ranges>

#include "engine/base/background.h"
#include "engine/io/paths.h"

namespace freshet {
namespace {

/// Clients and stores tidy such names out of a request's path, each in its own way.
bool is_odd(std::string_view name) { return name.empty() || name == "." || name == ".."; }

/// Consoles and Hadoop make empty objects that stand for folders.
bool is_folder_mark(std::string_view path) {
  return path.empty() || path.ends_with('/') || path.ends_with("_$folder$");
}

}  // namespace

class ObjectBatches::Batch final : public ListedBatch {
 public:
  Batch(ObjectBatches& owner, std::string_view path, std::vector<const FoundObject*> objects)
      : owner_(owner), objects_(std::move(objects)) {
    for (const FoundObject* object : objects_) {
      files_.push_back({name_part(object->path), object->info ? version_of(*object->info).inode : 0});
    }
    folder = path;
    files = files_;
    complete = false;
  }

  bool has(std::string_view name) const override { return owner_.exists(join_path(folder, name)); }

  bool has_here_or_above(std::string_view name) const override {
    for (std::string_view above = folder;; above = folder_part(above.substr(0, above.size() - 1))) {
      if (owner_.exists(join_path(above, name))) return true;
      if (above.empty()) return false;
    }
  }

  std::vector<FileStat> stat(std::span<const uint32_t> chosen) const override {
    std::vector<FileStat> stats(chosen.size());
    const bool are_listed =
        std::ranges::all_of(chosen, [&](uint32_t file) { return objects_[file]->info.has_value(); });
    for_each_in_flight(chosen.size(), are_listed ? 1 : kRequestsInFlight, [&](size_t i) {
      const auto& [path, info] = *objects_[chosen[i]];
      stats[i] =
          info ? FileStat{.version = version_of(*info)} : stat_object(*owner_.root_.bucket, owner_.root_.key_of(path));
    });
    return stats;
  }

 private:
  ObjectBatches& owner_;
  std::vector<const FoundObject*> objects_;
  std::vector<ListedFile> files_;
};

std::optional<Place> ObjectBatches::place_of(std::string_view folder, std::string* omitted) const {
  Place place = rules_.top();
  for (size_t start = 0; start < folder.size();) {
    const size_t end = folder.find('/', start);
    const std::string_view name = folder.substr(start, end - start);
    start = end + 1;
    std::expected<Place, Omission> entered = std::unexpected(Omission::odd_key);
    if (!name.empty()) entered = rules_.enter(place, name, join_path(root_.url, folder.substr(0, end)));
    if (!entered || is_odd(name)) {
      omit(folder.substr(0, start), entered.error_or(Omission::odd_key));
      if (omitted != nullptr) *omitted = folder.substr(0, start);
      return std::nullopt;
    }
    place = std::move(*entered);
  }
  return place;
}

void ObjectBatches::deliver(std::vector<FoundObject> objects) {
  std::erase_if(objects, [](const FoundObject& object) { return is_folder_mark(object.path); });
  std::ranges::sort(objects, {}, [](const FoundObject& object) {
    return std::pair(folder_part(object.path), name_part(object.path));
  });
  const auto together = [](const FoundObject& one, const FoundObject& other) {
    return folder_part(one.path) == folder_part(other.path);
  };
  std::vector<std::vector<const FoundObject*>> batches;
  bool are_listed = true;
  for (const auto group : objects | std::views::chunk_by(together)) {
    const std::optional<Place> place = place_of(folder_part(group.front().path));
    if (!place) continue;
    Rules::Files files(rules_, *place);
    std::vector<const FoundObject*> selected;
    for (const FoundObject& object : group) {
      if (const std::optional<Omission> why = files.omission(name_part(object.path))) {
        omit(object.path, *why);
      } else {
        selected.push_back(&object);
        are_listed = are_listed && object.info;
      }
    }
    if (!selected.empty() && visitor_.files) batches.push_back(std::move(selected));
  }
  // The visitor may ask about objects that were only named, and those may be one to a folder.
  constexpr size_t kFoldersAtOnce = 8;
  for_each_in_flight(batches.size(), are_listed ? 1 : kFoldersAtOnce, [&](size_t batch) {
    const std::string_view folder = folder_part(batches[batch].front()->path);
    visitor_.files(Batch(*this, folder, std::move(batches[batch])));
  });
}

void ObjectBatches::omit(std::string_view path, Omission why, int error) const {
  const auto& tell = visitor_.told_of(why);
  if (tell) tell({path, why, error});
}

bool ObjectBatches::exists(const std::string& path) {
  std::unique_lock lock(mutex_);
  if (const auto known = markers_.find(path); known != markers_.end()) return known->second;
  lock.unlock();
  const bool found = stat_object(*root_.bucket, root_.key_of(path)).error == 0;
  lock.lock();
  return markers_.try_emplace(path, found).first->second;
}

}  // namespace freshet
