#include "engine/io/cloud/bucket.h"

#include <xxhash.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <vector>

#include "engine/base/error.h"
#include "engine/base/per_process.h"
#include "engine/base/text.h"
#include "engine/io/paths.h"

namespace freshet {
namespace {

/// The clients of one bucket. The latest is kept for the next call, and the others go with their last user, or
/// credentials that are renewed would leave ever more connections open.
struct BucketClients {
  std::shared_ptr<Bucket> attached;
  std::shared_ptr<Bucket> latest;
  std::vector<std::weak_ptr<Bucket>> all;
};

struct Registry {
  std::mutex mutex;
  std::map<std::string, BucketClients> by_url;
};

ClientSettings bucket_settings(ObjectLocation location) {
  location.key.clear();
  return client_settings(location);
}

}  // namespace

Bucket::Bucket(ClientSettings settings, std::unique_ptr<BucketClient> client)
    : settings_(std::move(settings)),
      url_(settings_.location.url()),
      client_(std::move(client)),
      requests_(settings_.location.cloud, "bucket", settings_.endpoint) {}

std::shared_ptr<Bucket> Bucket::of(const ObjectLocation& location) {
  const ClientSettings settings = bucket_settings(location);
  auto& registry = per_process<Registry>();
  const std::scoped_lock lock(registry.mutex);
  BucketClients& known = registry.by_url[settings.location.url()];
  if (known.attached) return known.attached;
  std::erase_if(known.all, [](const std::weak_ptr<Bucket>& bucket) { return bucket.expired(); });
  for (const std::weak_ptr<Bucket>& candidate : known.all) {
    if (std::shared_ptr<Bucket> bucket = candidate.lock(); bucket && bucket->settings_ == settings) return bucket;
  }
  const auto open = cloud_entry<decltype(freshet_open_bucket)>(location.cloud, "freshet_open_bucket");
  std::unique_ptr<BucketClient> client(open(settings));
  known.latest.reset(new Bucket(settings, std::move(client)));
  known.all.push_back(known.latest);
  return known.latest;
}

Bucket& Bucket::attach(const ObjectLocation& location, std::unique_ptr<BucketClient> client) {
  const std::shared_ptr<Bucket> bucket(new Bucket(bucket_settings(location), std::move(client)));
  auto& registry = per_process<Registry>();
  const std::scoped_lock lock(registry.mutex);
  registry.by_url[bucket->url_].attached = bucket;
  return *bucket;
}

std::string Bucket::url_of(std::string_view key) const { return join_path(url_, key); }

ObjectPage Bucket::list(const ListRequest& request) {
  ObjectPage page;
  requests_.make("list", url_of(request.prefix), [&](bool) { page = client_->list(request); });
  return page;
}

std::optional<ObjectInfo> Bucket::head(const std::string& key) {
  std::optional<ObjectInfo> info;
  requests_.make("examine", url_of(key), [&](bool) {
    try {
      info = client_->head(key);
    } catch (const Refusal& refusal) {
      if (code_of(refusal) == ENOENT) return;
      // The reply to a HEAD has no body to say why. That to a GET does.
      if (refusal.code.empty() && refusal.status >= 400 && refusal.status < 500) client_->get(key, 0, 1, {});
      throw;
    }
  });
  return info;
}

ObjectPiece Bucket::get(const std::string& key, uint64_t offset, uint64_t length, const std::string& tag) {
  ObjectPiece piece;
  try {
    requests_.make("read", url_of(key), [&](bool) {
      try {
        piece = client_->get(key, offset, length, tag);
      } catch (const Refusal& refusal) {
        if (code_of(refusal) != ERANGE || offset != 0) throw;
        piece = {client_->head(key)};  // An empty object has no first byte.
      }
      if (!tag.empty() && piece.info.tag != tag) throw Refusal(412, "", "another version came");
      if (piece.bytes.size() != std::min(length, piece.info.size - std::min(offset, piece.info.size))) {
        throw Refusal(200, "", "the body is not the range that was asked for");
      }
    });
  } catch (const Error& error) {
    if (error.system_code() == ENOTCONN && answers()) throw Error(Exit::failed, error.what(), EIO);
    throw;
  }
  piece.bytes.reserve(1);  // For its padding.
  return piece;
}

/// Tells a store that is down from one object that it cannot serve.
bool Bucket::answers() {
  try {
    client_->head(".freshet-absent");
    return true;
  } catch (const Refusal& refusal) {
    return code_of(refusal) != ENOTCONN;
  }
}

ObjectPiece Bucket::get_start(const std::string& key, uint64_t length) { return get(key, 0, length, {}); }

Buffer Bucket::get_range(const std::string& key, const ObjectInfo& version, uint64_t offset, uint64_t length) {
  try {
    return get(key, offset, length, version.tag).bytes;
  } catch (const Error& error) {
    if (error.system_code() != EEXIST && error.system_code() != ERANGE) throw;
    throw Error(Exit::failed, formatted("{} changed while it was being read", printable(url_of(key))), EAGAIN);
  }
}

std::optional<std::string> Bucket::put(const std::string& key, std::string_view bytes, const Condition& condition) {
  std::optional<std::string> tag;
  bool may_be_ours = false;
  requests_.make("write", url_of(key), [&](bool repeated) {
    try {
      tag = client_->put(key, bytes, condition);
    } catch (const Refusal& refusal) {
      if (code_of(refusal) != EEXIST && (code_of(refusal) != ENOENT || condition.tag.empty())) throw;
      may_be_ours = repeated;
    }
  });
  return may_be_ours ? tag_if_ours(key, bytes) : tag;
}

std::optional<std::string> Bucket::tag_if_ours(const std::string& key, std::string_view bytes) {
  try {
    const ObjectPiece stored = get_start(key, bytes.size() + 1);
    return stored.bytes.view() == bytes ? std::optional(stored.info.tag) : std::nullopt;
  } catch (const Error& error) {
    if (error.system_code() != ENOENT) throw;
    return std::nullopt;
  }
}

bool Bucket::remove(const std::string& key, const std::string& tag) {
  try {
    requests_.make("remove", url_of(key), [&](bool) { client_->remove(key, tag); });
  } catch (const Error& error) {
    if (error.system_code() == EEXIST) return false;
    if (error.system_code() == ENOTSUP && !tag.empty()) return remove(key);
    if (error.system_code() != ENOENT) throw;
  }
  return true;
}

ObjectFolder::ObjectFolder(std::string_view location) {
  const ObjectLocation place = object_location(location).value();
  url = place.url();
  prefix = place.key.empty() ? "" : place.key + '/';
  bucket = Bucket::of(place);
}

FileVersion version_of(const ObjectInfo& info) {
  const int64_t time_ns = Duration(std::chrono::seconds(info.modified_seconds)).count();
  return {.size = info.size,
          .mtime_ns = time_ns,
          .ctime_ns = time_ns,
          .birth_ns = FileVersion::kObject,
          .inode = XXH3_64bits(info.tag.data(), info.tag.size()) | 1};
}

FileStat stat_object(Bucket& bucket, const std::string& key) {
  try {
    const std::optional<ObjectInfo> info = bucket.head(key);
    return info ? FileStat{.version = version_of(*info)} : FileStat{.error = ENOENT};
  } catch (const Error& error) {
    if (is_store_failure(error.system_code())) throw;
    return {.error = error.system_code()};
  }
}

}  // namespace freshet
