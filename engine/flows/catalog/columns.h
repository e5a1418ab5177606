#pragma once

// A Delta table's schema in the catalog's two forms.

#include <string>
#include <vector>

#include "engine/flows/catalog/client.h"

namespace freshet::unity {

class TableColumns {
 public:
  /// From the log's `schemaString`. A column keeps any comment that it has in `entry`, which may be null.
  TableColumns(const std::string& schema_json, std::vector<std::string> partition_columns, const Json& entry);

  /// The API's ColumnInfos.
  Json infos() const;
  /// The `updates` with which the API for Delta clients sets them.
  Json updates() const;
  /// Whether the entry has these names, types, nullability and partitions.
  bool are_in(const Json& entry) const;

 private:
  Json schema_;
  std::vector<std::string> partition_columns_;
};

}  // namespace freshet::unity
