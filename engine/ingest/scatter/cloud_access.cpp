#include "engine/ingest/scatter/cloud_access.h"

#include <array>

#include "engine/io/cloud/location.h"

namespace freshet {

CloudAccess cloud_access(std::span<const std::string> locations) {
  struct Store {
    Service service;
    std::string_view name;
    std::string_view variables;
  };
  // In the order of Cloud.
  static constexpr auto kStores = std::to_array<Store>(
      {{Service::s3, "s3", "AWS_"}, {Service::azure, "azure", "AZURE_"}, {Service::gcs, "gcs", "GOOGLE_"}});

  const std::shared_ptr<const CloudSettings> settings = cloud_settings();
  CloudAccess access{.timeout = settings->timeout};
  for (const std::string& location : locations) {
    const std::optional<ObjectLocation> place = object_location(location);
    if (!place) continue;
    const Store& store = kStores.at(std::to_underlying(place->cloud));
    if (const std::string url = endpoint_of(store.service, *settings); !url.empty())
      access.endpoints.push_back(std::string(store.name) + "=" + url);
    for (const auto& [name, value] : settings->variables) {
      if (name.starts_with(store.variables) && can_be_given(name) && !value.empty())
        access.variables.emplace(name, value);
    }
  }
  return access;
}

}  // namespace freshet
