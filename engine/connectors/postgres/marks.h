#pragma once

// Some statements change what a table holds and leave nothing in the log: a column added with a default, a rewrite, a
// partition attached or dropped, a renamed enum label. Each leaves a trace in the catalog, which these marks record.

#include <optional>
#include <string>
#include <vector>

#include "engine/connectors/postgres/source.h"

namespace freshet::postgres {

struct Marks {
  struct OfColumn {
    int64_t number = 0;
    int64_t version = 0;
    /// Hashes of its name, and of its type and expression.
    int64_t name = 0;
    int64_t meaning = 0;
    int64_t label_count = 0;
    int64_t labels_hash = 0;

    bool operator==(const OfColumn&) const = default;
  };
  struct OfMember {
    int64_t oid = 0;
    int64_t file = 0;
    /// 0 for the table itself, and for a partition that so far only the log has shown.
    int64_t link = 0;

    bool operator==(const OfMember&) const = default;
  };

  int64_t table = 0;
  int64_t columns_ever = 0;
  int64_t publication = 0;
  int64_t publication_version = 0;
  int64_t listing = 0;
  std::vector<OfColumn> columns;
  /// In the order of their numbers.
  std::vector<OfMember> members;
  /// As Table::key.
  std::vector<std::string> key;

  bool operator==(const Marks&) const = default;
};

/// The source must have a publication.
Marks marks_of(const Source& source);

/// What the marks know of a table that was dropped. It has no columns, which the log itself describes.
Source source_of(const Marks& marks, const std::string& name);

/// The names of the columns that were added or renamed since `before`.
std::vector<std::string> columns_since(const Marks& before, const Source& now);

/// What may have changed rows without the log since `before`, as a clause for the user. In doubt it says that there
/// was.
std::optional<std::string> unlogged_change(const Marks& before, const Source& now, Connection& connection);

}  // namespace freshet::postgres
