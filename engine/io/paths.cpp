#include "engine/io/paths.h"

#include <algorithm>
#include <filesystem>

#include "engine/base/ascii.h"
#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/io/cloud/location.h"

namespace freshet {

std::string canonical_path(std::string_view path) {
  std::error_code error;
  std::filesystem::path whole = std::filesystem::absolute(path, error);
  if (!error) whole = std::filesystem::weakly_canonical(whole, error);
  if (error) fail_system("find", path, error.value());
  std::string text = whole.native();
  if (text.size() > 1 && text.ends_with('/')) text.pop_back();
  return text;
}

std::string_view local_path(std::string_view location) {
  if (location.empty()) fail(Exit::usage, "an empty path names nothing; use . for the current folder");
  if (location.starts_with("dbfs:/"))
    fail(Exit::usage, "cannot use {}: DBFS is not supported; give a path or a bucket's URL", printable(location));
  if (location.starts_with("file:/") && !location.starts_with("file://")) return location.substr(location.find('/'));
  constexpr std::string_view kSeparator = "://";
  const size_t end = location.find(kSeparator);
  if (end == std::string_view::npos || end == 0) return location;
  const std::string_view scheme = location.substr(0, end);
  if (!std::ranges::all_of(scheme, is_alphanumeric)) return location;
  if (scheme == "file") return location.substr(end + kSeparator.size());
  if (is_remote(location))
    fail(Exit::usage, "cannot use {} here: give a local or mounted path", printable(canonical_location(location)));
  // The rest may hold a password.
  fail(Exit::usage, "{}:// locations are not supported; give a path, or s3://, gs://, abfss:// or az://", scheme);
}

std::string canonical_location(std::string_view location) {
  const std::optional<ObjectLocation> remote = object_location(location);
  return remote ? remote->url() : canonical_path(local_path(location));
}

std::optional<std::string> location_below(std::string_view location, std::string_view root) {
  const std::string canonical = canonical_location(location);
  return is_within(canonical, root) ? std::optional<std::string>(path_below(canonical, root)) : std::nullopt;
}

std::string join_path(std::string_view folder, std::string_view below) {
  std::string path(folder);
  if (!below.empty() && !path.empty() && !path.ends_with('/')) path += '/';
  path += below;
  return path;
}

}  // namespace freshet
