#pragma once

// From a name to a location.

#include <optional>
#include <string>

#include "engine/base/progress.h"
#include "engine/flows/catalog/full_name.h"

namespace freshet {

enum class TableUse {
  read,    // It may be a managed table.
  change,  // It must be an external one.
  make,    // The same, or its name may be new.
};

/// Where a name leads.
struct CatalogPlace {
  /// As the server spells it.
  FullName name;
  std::string location;
  bool is_registered = false;
};

/// Nothing for a name that is new, unless the use is `make`. Throws for what the use forbids. Changes nothing.
std::optional<CatalogPlace> look_up(const FullName& name, const CatalogSettings& settings, TableUse use,
                                    Progress& progress);

/// A table is registered after its first commit. Until then this machine remembers where it lies, in case the run is
/// killed and the next is not told. Failures are passed over.
void remember_place(const CatalogPlace& place, const CatalogSettings& settings);

}  // namespace freshet
