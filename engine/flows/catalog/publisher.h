#pragma once

#include <memory>
#include <optional>
#include <string>

#include "engine/delta/delta_table.h"
#include "engine/flows/catalog/lookup.h"

namespace freshet {

/// Makes one name's entry in the catalog agree with its table's log. One thread uses it at a time.
class Publisher {
 public:
  Publisher(CatalogPlace place, CatalogSettings settings);

  /// Registers the table or updates its columns, if it exists and they have changed since the last call. Says why if
  /// the catalog will not have that. Throws what another call may get past.
  void publish(Progress& progress);

  /// As far as is known: an entry that may have been deleted does not count as registered.
  const CatalogPlace& place() const { return place_; }

 private:
  CatalogPlace place_;
  CatalogSettings settings_;
  std::unique_ptr<Storage> storage_;
  std::optional<DeltaTable> table_;
  std::string published_schema_;
};

}  // namespace freshet
