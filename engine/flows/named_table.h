#pragma once

#include <memory>
#include <string_view>

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/delta/delta_table.h"

namespace freshet {

/// The table at a location that the user named, with its storage.
struct NamedTable {
  /// Throws unless there is a table.
  explicit NamedTable(std::string_view location) : storage(open_storage(location)), table(*storage) {
    if (!table.exists())
      fail("there is no Delta table at {}: `freshet load SOURCE TABLE` makes one", printable(location));
  }

  std::unique_ptr<Storage> storage;
  DeltaTable table;
};

}  // namespace freshet
