#include "engine/io/cloud/location.h"

#include <algorithm>
#include <array>
#include <ranges>

#include "engine/base/ascii.h"
#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/io/cloud/cloud_settings.h"
#include "engine/io/paths.h"

namespace freshet {
namespace {

constexpr std::string_view kSeparator = "://";
constexpr auto kSchemes = std::to_array<std::pair<std::string_view, Cloud>>({{"s3", Cloud::s3},
                                                                             {"s3a", Cloud::s3},
                                                                             {"s3n", Cloud::s3},
                                                                             {"gs", Cloud::gcs},
                                                                             {"gcs", Cloud::gcs},
                                                                             {"abfss", Cloud::azure},
                                                                             {"abfs", Cloud::azure},
                                                                             {"wasbs", Cloud::azure},
                                                                             {"wasb", Cloud::azure},
                                                                             {"az", Cloud::azure},
                                                                             {"azure", Cloud::azure}});

std::optional<Cloud> cloud_of(std::string_view location) {
  const size_t end = location.find(':');
  if (end == std::string_view::npos || !location.substr(end).starts_with(kSeparator)) return std::nullopt;
  for (const auto& [scheme, cloud] : kSchemes) {
    if (equals_ignoring_case(scheme, location.substr(0, end))) return cloud;
  }
  return std::nullopt;
}

bool is_name(std::string_view name) {
  return !name.empty() && std::ranges::all_of(name, [](char letter) {
    return is_alphanumeric(letter) || std::string_view("-._$").contains(letter);
  });
}

std::string azure_host(std::string host) {
  if (host.empty()) host = azure_account_of(cloud_settings()->variables);
  if (host.empty()) {
    fail(Exit::usage,
         "an Azure location needs its account: write abfss://CONTAINER@ACCOUNT.dfs.core.windows.net/PATH, or set "
         "AZURE_STORAGE_ACCOUNT_NAME");
  }
  if (!host.contains('.')) return host + ".dfs.core.windows.net";
  constexpr std::string_view kBlob = ".blob.";
  if (const size_t dot = host.find('.'); host.compare(dot, kBlob.size(), kBlob) == 0)
    host.replace(dot, kBlob.size(), ".dfs.");
  return host;
}

}  // namespace

std::string ObjectLocation::url() const {
  if (cloud == Cloud::azure) return join_path(formatted("abfss://{}@{}", bucket, host), key);
  return join_path(formatted("{}://{}", cloud == Cloud::s3 ? "s3" : "gs", bucket), key);
}

bool is_remote(std::string_view location) { return cloud_of(location).has_value(); }

std::optional<ObjectLocation> object_location(std::string_view location) {
  const std::optional<Cloud> cloud = cloud_of(location);
  if (!cloud) return std::nullopt;
  const std::string_view rest = location.substr(location.find(kSeparator) + kSeparator.size());
  const std::string_view authority = rest.substr(0, rest.find('/'));
  const size_t at = *cloud == Cloud::azure ? authority.find('@') : std::string_view::npos;
  const bool is_signed = rest.contains('?') && (rest.contains("sig=") || rest.contains("Signature="));
  ObjectLocation found{*cloud, std::string(authority.substr(0, at))};
  if (at != std::string_view::npos) found.host = authority.substr(at + 1);
  if (is_signed || !is_name(found.bucket) || (at != std::string_view::npos && !is_name(found.host))) {
    fail(Exit::usage,
         "a {} location is a bucket's name and a path, with no credentials, port or query; those go in the environment "
         "and --endpoint",
         location.substr(0, location.size() - rest.size()));
  }
  if (*cloud == Cloud::azure) found.host = azure_host(std::move(found.host));
  for (const auto part : std::views::split(rest.substr(authority.size()), '/')) {
    const std::string_view name(part);
    if (name == "..") fail(Exit::usage, "cannot use {}: a bucket has no `..`", printable(location));
    if (name != ".") found.key = join_path(found.key, name);
  }
  return found;
}

}  // namespace freshet
