#pragma once

// Which texts name a table in Unity Catalog, rather than a folder.

#include <optional>
#include <string>
#include <string_view>

#include "engine/ingest/settings.h"

namespace freshet {

/// Before a name, says that it is no folder.
inline constexpr std::string_view kCatalogScheme = "uc://";

struct FullName {
  std::string catalog;
  std::string schema;
  std::string table;

  std::string text() const { return catalog + '.' + schema + '.' + table; }
};

/// The server that the settings or the environment name, or "".
std::string catalog_url(const CatalogSettings& settings);

/// The parts of `a.b.c`, each of which may be in backticks, in lower case. Nothing for any other text.
std::optional<FullName> parse_full_name(std::string_view text);

/// The name that a table or a source is given by; nothing if it is a path, as `a.b.c` is without a catalog. Throws a
/// usage error if it could be either. Reaches no server.
std::optional<FullName> full_name_in(const std::string& text, const CatalogSettings& settings);

/// A text that is equal for all the spellings of one name, or of one location.
std::string table_key(const std::string& text, const CatalogSettings& settings);

}  // namespace freshet
