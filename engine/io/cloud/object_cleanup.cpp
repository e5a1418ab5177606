// Taking loaded objects out of a source. A move is a copy through this process, so it may go to another bucket.

#include "engine/base/error.h"
#include "engine/io/cloud/object_input.h"
#include "engine/io/cloud/objects.h"
#include "engine/io/cloud/uploads.h"
#include "engine/io/file_input.h"

namespace freshet {
namespace {

/// Many objects are moved at once.
constexpr uint64_t kMoveBytes = 2 * kMiB;

struct Object {
  explicit Object(std::string_view location) : Object(object_location(location).value()) {}
  explicit Object(const ObjectLocation& place) : bucket(Bucket::of(place)), key(place.key) {}

  std::shared_ptr<Bucket> bucket;
  std::string key;
};

}  // namespace

Cleanup remove_source_object(std::string_view location, const FileVersion& loaded) {
  const Object object(location);
  // Not every store heeds the condition of a removal.
  const std::optional<ObjectInfo> now = object.bucket->head(object.key);
  if (!now) return Cleanup::gone;
  const bool removed = is_same_file(version_of(*now), loaded) && object.bucket->remove(object.key, now->tag);
  return removed ? Cleanup::done : Cleanup::changed;
}

Cleanup move_source_object(std::string_view from, std::string_view to, const FileVersion& loaded) {
  const Object source(from);
  const Object target(to);
  std::unique_ptr<Input> original;
  try {
    original = open_object(*source.bucket, source.key, kMoveBytes);
  } catch (const Error& error) {
    if (error.system_code() != ENOENT) throw;
    return Cleanup::gone;
  }
  if (!is_same_file(original->version(), loaded)) return Cleanup::changed;
  if (target.bucket->head(target.key)) {
    // An interrupted move leaves its copy.
    if (!have_same_bytes(*original, *open_object(*target.bucket, target.key, kMoveBytes)))
      return Cleanup::destination_taken;
  } else {
    Uploads uploads(*target.bucket);
    const std::unique_ptr<Output> copy = uploads.start(target.key);
    for_each_piece(*original, [&](std::string_view piece) { copy->write(piece); });
    copy->finish();
    uploads.await(target.key);
  }
  return remove_source_object(from, loaded);
}

}  // namespace freshet
