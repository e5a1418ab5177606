#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace freshet {

/// Absolute, with no link, `.`, `..` or final '/'. The path need not exist.
std::string canonical_path(std::string_view path);

/// A location that the user named, as a path: `file://` is dropped. Throws a usage error for any other URL.
std::string_view local_path(std::string_view location);

/// The one spelling of a location that the user named, local or in a bucket.
std::string canonical_location(std::string_view location);

/// The path below the canonical `root` of a location that the user named, unless it lies elsewhere.
std::optional<std::string> location_below(std::string_view location, std::string_view root);

/// `below` in `folder`, with one '/' between them; `folder` itself if `below` is empty.
std::string join_path(std::string_view folder, std::string_view below);

/// "a/b/" of "a/b/c", and "" of "c".
constexpr std::string_view folder_part(std::string_view path) { return path.substr(0, path.rfind('/') + 1); }
/// "c" of "a/b/c".
constexpr std::string_view name_part(std::string_view path) { return path.substr(path.rfind('/') + 1); }
/// "/a" of "/a/b", "/" of "/a" and of "/", and "" of "a".
constexpr std::string_view parent_of(std::string_view path) {
  const std::string_view folder = folder_part(path);
  return folder.size() > 1 ? folder.substr(0, folder.size() - 1) : folder;
}

/// Whether `path` is `folder` or lies below it. Both are canonical.
constexpr bool is_within(std::string_view path, std::string_view folder) {
  return path.starts_with(folder) && (path.size() == folder.size() || folder == "/" || path[folder.size()] == '/');
}
/// The rest of a `path` that is within `folder`, with no leading '/'.
constexpr std::string_view path_below(std::string_view path, std::string_view folder) {
  path.remove_prefix(folder.size());
  return path.starts_with('/') ? path.substr(1) : path;
}

}  // namespace freshet
