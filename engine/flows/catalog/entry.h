#pragma once

// What the catalog holds of one table: the API's TableInfo.

#include <optional>
#include <string>

#include "engine/flows/catalog/client.h"

namespace freshet::unity {

/// Canonical. Throws unless the entry is a Delta table with a location, and for a writer an external one.
std::string delta_location(const Json& entry, const FullName& name, bool writes);
/// A canonical location as an entry spells it, and the reverse.
std::string location_uri(const std::string& location);
std::string uri_location(const std::string& uri);

/// While an entry is deleted and made anew, a copy stands beside it under this name, and says in this property which
/// id it replaces.
FullName spare_name(FullName name);
inline constexpr const char* kReplacesProperty = "freshet.replaces";
/// Nothing also if that name is somebody's own table.
std::optional<Json> find_spare(const Client& client, const FullName& name);

}  // namespace freshet::unity
