#pragma once

#include <functional>
#include <map>
#include <string>

#include "engine/expr/syntax.h"
#include "engine/flows/sql/script.h"

namespace freshet::sql {

/// A statement that has been checked, and is ready to run. Its session outlives it.
using Step = std::function<Exit()>;

/// Where a script's names are looked up.
struct Catalog {
  /// Unity Catalog, which has the names of three parts if there is one.
  CatalogSettings unity;
  /// The other tables that the script has named with `CREATE TABLE name … LOCATION`, by their folded names.
  std::map<std::string, std::string> declared;
};

// Each takes a node from `parse_script`, and throws a PlacedError for what cannot be honoured.
Step copy_into(const Syntax& statement, const Catalog& catalog, const Session& session);
Step streaming_table(const Syntax& statement, Catalog& catalog, const Session& session);
Step create_table(const Syntax& statement, Catalog& catalog, const Session& session);
Step alter_table(const Syntax& statement, const Catalog& catalog, const Session& session);
Step select_rows(const Syntax& statement, const Catalog& catalog, const Session& session);

}  // namespace freshet::sql
