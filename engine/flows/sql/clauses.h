#pragma once

// The meanings of the clauses that several statements have. All of these throw PlacedErrors.

#include <optional>
#include <string>
#include <vector>

#include "engine/flows/sql/statements.h"

namespace freshet::sql {

/// The location in a string. Refuses one with a password or a signature in it.
std::string location_of(const Syntax& string);
/// The same, but such that it cannot be taken for a name in Unity Catalog.
std::string folder_of(const Syntax& string, const Catalog& catalog);
/// A "table" node as `locate_table` takes it: a location, or a name in Unity Catalog.
std::string given_table(const Syntax& table, const Catalog& catalog);
/// A "table" node's key in Catalog::declared, if it is a name rather than a location.
std::optional<std::string> catalog_name(const Syntax& table);
bool is_unity_name(const Syntax& table, const Catalog& catalog);

/// A number that must be whole, and at least `least`.
uint64_t count_of(const Syntax& number, uint64_t least);
/// Refuses a second child with one of these tags.
void refuse_repeats(const Syntax& statement, std::initializer_list<std::string_view> tags);

/// An "option" node.
struct Setting {
  std::string key;
  std::string value;
  size_t offset = 0;
};
/// Those among the children of `clause`, which may be null.
std::vector<Setting> settings_in(const Syntax* clause);

/// Gathers the options of a statement that loads, and makes settings of them through the option table.
class LoadOptions {
 public:
  LoadOptions(const Syntax& statement, const Session& session) : statement_(statement), given_(session.options) {}

  /// One that the user wrote.
  OptionValue add(const Setting& setting);
  /// One that a clause stands for.
  void imply(std::string key, std::string value) { given_.emplace_back(std::move(key), std::move(value)); }
  void otherwise(std::string key, std::string value) { defaults_.emplace_back(std::move(key), std::move(value)); }

  /// With the statement's source, format, WHERE and expectations, and this select list; but without the table.
  LoadSettings settings(const Syntax* select, const std::vector<std::string>& names = {});

 private:
  const Syntax& statement_;
  GivenOptions given_;
  GivenOptions defaults_;
};

/// Whether a "select" node is just `*`, or there is none.
bool selects_all(const Syntax* select);

/// The meaning of an "expect" node.
RowCondition expectation_of(const Syntax& syntax);

}  // namespace freshet::sql
