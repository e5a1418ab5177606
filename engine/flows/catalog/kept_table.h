#pragma once

// The one way from what the user gave as a table, a path or `catalog.schema.table`, to its location. A path costs
// nothing here.

#include <memory>
#include <string>

#include "engine/base/progress.h"
#include "engine/flows/catalog/lookup.h"

namespace freshet {

/// For a job that commits nothing. A path comes back as it is. Throws for a name that the catalog lacks, unless the use
/// is `make`.
std::string locate_table(const std::string& table, const CatalogSettings& settings, TableUse use, Progress& progress);

/// The same for a reader, but nothing for a name that the catalog lacks.
std::optional<std::string> find_table(const std::string& table, const CatalogSettings& settings, Progress& progress);

/// The table of a job that may commit. If it was given by name, it is registered once it exists, and its columns are
/// kept current from a thread of its own, so that the catalog holds no row up.
class KeptTable {
 public:
  /// Throws as `locate_table` does. First mends what an earlier run left undone. `progress` outlives it.
  KeptTable(const std::string& table, const CatalogSettings& settings, TableUse use, Progress& progress);
  /// Does what `finish` does, if that was not called, and only says what fails.
  ~KeptTable();

  const std::string& location() const { return location_; }

  /// Returns at once. Any thread may call it.
  void note_commit();
  /// Waits for the catalog to have the table's columns. Throws if the name is left unregistered, and otherwise only
  /// says what fails.
  void finish();

 private:
  class Keeper;
  std::string location_;
  std::unique_ptr<Keeper> keeper_;
};

}  // namespace freshet
