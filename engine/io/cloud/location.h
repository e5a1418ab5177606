#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace freshet {

enum class Cloud { s3, azure, gcs };

/// A place in an object store.
struct ObjectLocation {
  Cloud cloud = Cloud::s3;
  /// A container, on Azure.
  std::string bucket;
  /// On Azure: `ACCOUNT.dfs.core.windows.net`, or the like of another Azure cloud.
  std::string host;
  /// With no '/' at either end. Empty for the whole bucket.
  std::string key;

  /// The one spelling of this place: `s3://`, `gs://` or `abfss://`, with no final '/'.
  std::string url() const;
  std::string account() const { return host.substr(0, host.find('.')); }
  bool operator==(const ObjectLocation&) const = default;
};

/// Nothing for a local path. Throws a usage error, which repeats no secret, for a malformed URL.
std::optional<ObjectLocation> object_location(std::string_view location);

/// Whether a location is a URL of an object store.
bool is_remote(std::string_view location);

}  // namespace freshet
