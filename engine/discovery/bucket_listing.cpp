// A request gives up to a thousand keys from any number of folders, and is paid for. So a bucket is listed flat, not a
// folder at a time, except as far down as a glob rules folders out.
//
// One listing's pages come one after another. To have several at once it is cut into ranges of keys. Each cut wastes up
// to one request, so cuts are earned by full pages: the number of ranges then grows exponentially, and requests stay
// within a sixth of the least. Where keys do not come in order, a long listing is shared out by subfolder instead.

#include "engine/discovery/bucket_listing.h"

#include <algorithm>
#include <condition_variable>
#include <deque>

#include "engine/base/background.h"
#include "engine/base/error.h"
#include "engine/discovery/key_ranges.h"
#include "engine/discovery/object_batches.h"
#include "engine/io/paths.h"

namespace freshet {
namespace {

constexpr size_t kMostListings = 32;
constexpr size_t kKeysPerCut = 8000;

struct Range : ListingPart {
  /// The first key that it gave.
  std::string first;
};

class BucketWalk {
 public:
  BucketWalk(const Source& source, const ListSettings& settings, const ListVisitor& visitor)
      : root_(source.root), rules_(source), batches_(root_, rules_, visitor), settings_(settings), visitor_(visitor) {}

  /// The paths are distinct, and none lies in another.
  void run(std::span<const ListingPart> parts, std::vector<FoundObject> named) {
    if (visitor_.gone || visitor_.skipped) examine(named);
    batches_.deliver(std::move(named));
    for (const ListingPart& part : parts) add(part);
    std::unique_lock lock(mutex_);
    idle_.wait(lock, [&] { return listers_ == 0; });
    if (failure_) std::rethrow_exception(failure_);
    const bool lists_all = std::ranges::contains(parts, "", &ListingPart::folder);
    if (keys_seen_ == 0 && lists_all && visitor_.vacant && !stopped()) visitor_.vacant();
  }

  bool stopped() const { return settings_.stop != nullptr && *settings_.stop; }

 private:
  void examine(std::vector<FoundObject>& named) const {
    for_each_in_flight(named.size(), kRequestsInFlight,
                       [&](size_t i) { named[i].info = root_.bucket->head(root_.key_of(named[i].path)); });
    std::erase_if(named, [&](const FoundObject& object) {
      if (!object.info && visitor_.gone) visitor_.gone(object.path);
      return !object.info;
    });
  }

  void add(ListingPart part) {
    const std::scoped_lock lock(mutex_);
    waiting_.push_back({std::move(part)});
    if (listers_ == kMostListings) return;
    start_in_background([this] { take_ranges(); });
    ++listers_;
  }

  void take_ranges() {
    std::unique_lock lock(mutex_);
    while (!waiting_.empty() && !failed_ && !stopped()) {
      const Range range = std::move(waiting_.front());
      waiting_.pop_front();
      lock.unlock();
      std::exception_ptr failure;
      try {
        list_unless_denied(range);
      } catch (...) {
        failure = std::current_exception();
      }
      lock.lock();
      if (failure && !failed_.exchange(true)) failure_ = failure;
    }
    --listers_;
    idle_.notify_all();
  }

  bool is_taken(const ListingPart& part) const { return visitor_.takes && visitor_.takes(part); }

  void list_unless_denied(Range range) {
    const bool is_start = range.folder.empty();
    const std::optional<Place> place = batches_.place_of(range.folder);
    if (!place || is_taken(range)) return;
    // Folders that the glob spells out need no request.
    const std::string lead = range.folder + rules_.lead(*place);
    range.folder = folder_part(lead);
    if (!batches_.place_of(range.folder)) return;
    const auto depth = static_cast<size_t>(std::ranges::count(range.folder, '/'));
    try {
      list({.prefix = root_.key_of(lead), .by_folder = depth < rules_.narrowing_depth(), .after = range.after}, range);
    } catch (const Error& error) {
      if (error.system_code() != EACCES || is_start) throw;
      batches_.omit(range.folder, Omission::unreadable, EACCES);
    }
  }

  void list(ListRequest request, Range& range) {
    const bool in_order = root_.bucket->client().lists_in_order();
    for (bool goes_on = true; goes_on && !failed_ && !stopped();) {
      ObjectPage page = root_.bucket->list(request);
      if (!in_order && !request.by_folder && request.token.empty() && !page.token.empty()) share_out(request, page);
      keys_seen_ += page.objects.size() + page.folders.size();
      request.token = std::move(page.token);
      const auto is_past = [&](const ObjectEntry& object) { return !range.until.empty() && object.key > range.until; };
      goes_on = std::erase_if(page.objects, is_past) == 0 && !request.token.empty();
      if (goes_on && in_order && !request.by_folder && !page.objects.empty()) {
        goes_on = !is_taken({range.folder, page.objects.back().key, range.until});
        if (goes_on) look_ahead(page, request, range);
      }

      for (const std::string& folder : page.folders) add({folder.substr(root_.prefix.size())});
      std::vector<FoundObject> objects;
      objects.reserve(page.objects.size());
      for (ObjectEntry& object : page.objects)
        objects.push_back({object.key.substr(root_.prefix.size()), std::move(object.info)});
      batches_.deliver(std::move(objects));
    }
  }

  /// Passes over the rest of a folder that is not selected, or hands later keys to another lister.
  void look_ahead(const ObjectPage& page, ListRequest& request, Range& range) {
    const std::string& last = page.objects.back().key;
    if (std::string omitted;
        !batches_.place_of(folder_part(std::string_view(last).substr(root_.prefix.size())), &omitted)) {
      if (std::string past = past_folder(root_.key_of(omitted)); past > last)
        request = {.prefix = request.prefix, .after = std::move(past)};
      return;
    }
    // One page may lie in one folder, and then says nothing of how keys go on.
    if (range.first.empty()) {
      range.first = page.objects.front().key;
      return;
    }
    const std::optional<std::string> cut = cut_ahead(range.first, last, range.until, request.prefix.size());
    if (!cut || !std::ranges::is_sorted(page.objects, {}, &ObjectEntry::key) || !may_cut()) return;
    add({range.folder, *cut, std::exchange(range.until, *cut)});
  }

  bool may_cut() {
    const std::scoped_lock lock(mutex_);
    const bool may = listers_ < kMostListings && (cuts_ + 1) * kKeysPerCut + kKeysPerCut / 4 <= keys_seen_;
    cuts_ += may ? 1 : 0;
    return may;
  }

  /// Replaces the first page of a long listing by the folder's own, if it has a few subfolders.
  void share_out(ListRequest& request, ObjectPage& page) {
    if (cuts_ >= 2 * kMostListings) return;
    ObjectPage own = root_.bucket->list({.prefix = request.prefix, .by_folder = true});
    if (!own.token.empty() || own.folders.size() > kMostListings) return;
    cuts_ += own.folders.size();
    page = std::move(own);
  }

  const ObjectFolder root_;
  const Rules rules_;
  ObjectBatches batches_;
  const ListSettings& settings_;
  const ListVisitor& visitor_;

  std::atomic<size_t> keys_seen_ = 0;
  std::atomic<size_t> cuts_ = 0;
  std::atomic<bool> failed_ = false;
  std::mutex mutex_;
  std::condition_variable idle_;
  std::deque<Range> waiting_;
  size_t listers_ = 0;
  std::exception_ptr failure_;
};

}  // namespace

Source resolve_bucket_source(std::string_view source, Selection selection) {
  ObjectLocation place = object_location(source).value();
  const std::shared_ptr<Bucket> bucket = Bucket::of(place);
  // An empty object may stand for a folder. If this is denied, the listing will say so or do without it.
  const bool is_object =
      !place.key.empty() && !source.ends_with('/') && stat_object(*bucket, place.key).version.size > 0;
  const size_t special = find_glob_character(place.key);
  if (is_object || special != std::string::npos) {
    const size_t start =
        folder_part(std::string_view(place.key).substr(0, is_object ? std::string::npos : special)).size();
    (is_object ? selection.only_file : selection.source_glob) = place.key.substr(start);
    place.key.resize(start == 0 ? 0 : start - 1);
  }
  return {place.url(), std::move(selection)};
}

bool list_bucket(const Source& source, std::span<const std::string> paths, const ListSettings& settings,
                 const ListVisitor& visitor) {
  std::vector<std::string> sorted(paths.begin(), paths.end());
  if (const std::string& only = source.selection.only_file; !only.empty())
    std::ranges::replace(sorted, std::string(), only);
  std::ranges::sort(sorted);
  std::vector<ListingPart> folders;
  std::vector<FoundObject> named;
  for (std::string& path : sorted) {
    if ((!folders.empty() && path.starts_with(folders.back().folder)) || (!named.empty() && path == named.back().path))
      continue;
    path.empty() || path.ends_with('/') ? folders.push_back({std::move(path)}) : named.push_back({std::move(path)});
  }
  BucketWalk walk(source, settings, visitor);
  walk.run(folders, std::move(named));
  return !walk.stopped();
}

bool list_bucket_parts(const Source& source, std::span<const ListingPart> parts, const ListSettings& settings,
                       const ListVisitor& visitor) {
  BucketWalk walk(source, settings, visitor);
  walk.run(parts, {});
  return !walk.stopped();
}

}  // namespace freshet
