#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "engine/io/cloud/clients.h"
#include "engine/io/cloud/requests.h"
#include "engine/io/file_version.h"

namespace freshet {

/// As many small requests as are worth having on their way at once, for one task.
inline constexpr size_t kRequestsInFlight = 64;

/// A bucket whose requests are retried. Thread-safe. Failures throw Error as requests.h says.
class Bucket : public std::enable_shared_from_this<Bucket> {
 public:
  /// This location's bucket. All who have the same endpoint and credentials share one, and its connections.
  static std::shared_ptr<Bucket> of(const ObjectLocation& location);
  /// Makes `of` give a bucket over `client` from now on, under any settings.
  static Bucket& attach(const ObjectLocation& location, std::unique_ptr<BucketClient> client);

  std::string url_of(std::string_view key) const;
  BucketClient& client() const { return *client_; }
  Requests& requests() { return requests_; }

  ObjectPage list(const ListRequest& request);
  std::optional<ObjectInfo> head(const std::string& key);
  /// The object's first bytes, up to `length`.
  ObjectPiece get_start(const std::string& key, uint64_t length);
  /// Throws EAGAIN if the object is no longer that version.
  Buffer get_range(const std::string& key, const ObjectInfo& version, uint64_t offset, uint64_t length);

  /// The new tag, or nothing if the condition failed. A write whose reply was lost is known by its contents, so those
  /// of two writers must differ.
  std::optional<std::string> put(const std::string& key, std::string_view bytes, const Condition& condition = {});
  /// The object's tag, if these are its contents.
  std::optional<std::string> tag_if_ours(const std::string& key, std::string_view bytes);
  /// With a `tag`, returns false if the object is another version. An absent one is no error.
  bool remove(const std::string& key, const std::string& tag = {});

 private:
  Bucket(ClientSettings settings, std::unique_ptr<BucketClient> client);
  ObjectPiece get(const std::string& key, uint64_t offset, uint64_t length, const std::string& tag);
  bool answers();

  ClientSettings settings_;
  std::string url_;
  std::unique_ptr<BucketClient> client_;
  Requests requests_;
};

/// A folder in a bucket.
struct ObjectFolder {
  /// `location` is remote.
  explicit ObjectFolder(std::string_view location);

  std::string key_of(std::string_view path) const { return prefix + std::string(path); }

  std::string url;
  /// Empty, or ending in '/'.
  std::string prefix;
  std::shared_ptr<Bucket> bucket;
};

FileVersion version_of(const ObjectInfo& info);

/// What a request for one object's state gives. Throws if the whole store fails.
FileStat stat_object(Bucket& bucket, const std::string& key);

}  // namespace freshet
