#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "engine/connectors/changes.h"
#include "engine/connectors/odbc/source_column.h"

namespace freshet::odbc {

/// A date or time in microseconds since 1970: in UTC if its text names an offset.
struct ReadTime {
  int64_t micros;
  /// False if digits past the microsecond were cut off.
  bool is_exact;
};

/// Reads `2024-01-31`, `2024-01-31 12:00:00.1234567` and the same with ` +01:00` or `+01`.
std::optional<ReadTime> read_time(std::string_view text);

/// Turns fetched rows into Changes. A value that its column cannot hold whole is rescued.
class RowDecoder {
 public:
  explicit RowDecoder(std::vector<SourceColumn> columns);

  const std::vector<SourceColumn>& columns() const { return columns_; }
  const Type& type() const { return type_; }
  std::vector<Binding> bindings() const;
  /// The columns of the table whose alias is `t`.
  std::string select_list(const Connection& connection) const;

  Changes& changes() { return changes_; }
  void append(std::span<const Cell> cells);
  /// Whether the changes are as large as a sink likes them.
  bool is_full() const;
  /// Gives any rows to `take`, sealed, and starts anew.
  template <typename Take>
  void flush(const Take& take) {
    changes_.hand_to(take);
    bytes_ = 0;
  }

 private:
  void append_value(const SourceColumn& source, std::string_view cell, Column& column);
  void append_string(const SourceColumn& source, std::string_view cell, Column& column);
  void rescue(const SourceColumn& source, std::string_view text);

  std::vector<SourceColumn> columns_;
  Type type_;
  Changes changes_;
  size_t bytes_ = 0;
  std::string text_;
};

}  // namespace freshet::odbc
