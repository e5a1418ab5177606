// CREATE TABLE, ALTER TABLE and CREATE STREAMING TABLE.

#include <algorithm>
#include <array>

#include "engine/base/text.h"
#include "engine/flows/catalog/kept_table.h"
#include "engine/flows/flow_settings.h"
#include "engine/flows/runs.h"
#include "engine/flows/sql/clauses.h"
#include "engine/flows/sql/table_change.h"
#include "engine/flows/summary.h"
#include "engine/schema/names.h"

namespace freshet::sql {
namespace {

/// The properties of Delta's that we honour, or that only advise other engines.
constexpr auto kProperties =
    std::to_array<std::pair<std::string_view, ValueKind>>({{"delta.appendOnly", ValueKind::boolean},
                                                           {"delta.enableChangeDataFeed", ValueKind::boolean},
                                                           {"delta.autoOptimize.optimizeWrite", ValueKind::boolean},
                                                           {"delta.autoOptimize.autoCompact", ValueKind::text},
                                                           {"delta.targetFileSize", ValueKind::text},
                                                           {"delta.checkpointInterval", ValueKind::count},
                                                           {"delta.dataSkippingNumIndexedCols", ValueKind::count},
                                                           {"delta.dataSkippingStatsColumns", ValueKind::text},
                                                           {"delta.deletedFileRetentionDuration", ValueKind::duration},
                                                           {"delta.logRetentionDuration", ValueKind::duration}});

std::pair<std::string, std::string> property_of(const Setting& setting) {
  const std::string key = fold_case(setting.key);
  if (!key.starts_with("delta.") && !key.starts_with("freshet.")) return {setting.key, setting.value};
  for (const auto& [name, kind] : kProperties) {
    if (!equals_ignoring_case(name, key)) continue;
    try {
      if (name.ends_with("StatsColumns")) parse_paths(setting.value);
      const bool indexes_all = name.ends_with("IndexedCols") && setting.value == "-1";
      const OptionValue value = parse_value(indexes_all ? ValueKind::text : kind, setting.value);
      return {std::string(name), kind == ValueKind::boolean ? value.text : setting.value};
    } catch (const Error& error) {
      fail_at(setting.offset, "{}: {}", name, error.what());
    }
  }
  fail_at(setting.offset, "the property {} is not supported", excerpt(setting.key));
}

void add_checks(TableChange& change, const Syntax& parent) {
  for (const Syntax& member : parent.children) {
    if (member.tag == "check") change.add_check(member);
    if (member.tag == "column" || member.tag == "PARTITIONED BY") add_checks(change, member);
  }
}

/// What both CREATE statements say of their table.
struct Definition {
  Definition(const Syntax& given, Catalog& catalog) : statement(given), unity(catalog.unity) {
    refuse_repeats(statement, {"USING", "PARTITIONED BY", "COMMENT", "TBLPROPERTIES", "LOCATION"});
    const Syntax& table = *statement.find("table");
    if (const Syntax* clause = statement.find("LOCATION")) {
      const std::optional<std::string> name = catalog_name(table);
      if (!name) fail_at(clause->offset, "the table is given by its location already");
      (is_unity_name(table, catalog) ? unity.location : catalog.declared[*name]) =
          folder_of(clause->children.front(), catalog);
    }
    place = given_table(table, catalog);
    const Syntax* format = statement.find("USING");
    if (format != nullptr && !equals_ignoring_case(format->children.front().text, "delta")) {
      fail_at(format->children.front().offset, "only USING DELTA is supported");
    }
    for (const Setting& setting : settings_in(statement.find("TBLPROPERTIES"))) {
      auto [name, value] = property_of(setting);
      properties[name] = std::move(value);
    }
    if (const Syntax* clause = statement.find("COMMENT")) comment = clause->children.front().text;
    for (const Syntax& member : statement.children) {
      if (member.tag == "column") columns.push_back(&member);
      if (member.tag != "PARTITIONED BY") continue;
      for (const Syntax& part : member.children) {
        if (part.tag == "column") columns.push_back(&part);
        partitions.push_back(column_name(part.tag == "column" ? field_of(part).name : part.text));
      }
    }
    const Syntax* check = statement.find("check");
    if (check != nullptr && columns.empty())
      fail_at(check->offset, "CHECK needs the table's columns to be listed; EXPECT does not");
  }

  void create(TableChange& change) const {
    Transaction& transaction = change.transaction;
    transaction.operation = "CREATE TABLE";
    transaction.partition_columns = partitions;
    transaction.properties = properties;
    transaction.comment = comment;
    for (const Syntax* column : columns) change.add_column(*column);
    add_checks(change, statement);
    if (columns.empty()) {
      // Readers refuse a table without any column.
      for (const auto name : {kRescuedColumn, kSourceColumn})
        change.schema().fields.push_back({std::string(name), Type::of(Kind::string)});
    } else {
      transaction.properties.emplace(kDeclaredProperty, "true");
    }
  }

  /// Gives a table that exists what it lacks of the definition.
  void refresh(TableChange& change) const {
    change.transaction.operation = "CREATE OR REFRESH";
    for (const Syntax* column : columns) {
      const Field field = field_of(*column);
      const Field* known = change.schema().find(field.name);
      if (known == nullptr) {
        change.add_column(*column);
      } else if (known->type.scalar() != field.type.scalar()) {
        fail_at(column->offset, "in the table this column is {}; `freshet reload --hints` retypes it",
                type_text(known->type));
      } else if (!field.nullable) {
        change.set_nullable(column->children.front(), false);
      }
    }
    for (const Syntax* parent : columns) refresh_checks(change, *parent);
    refresh_checks(change, statement);
    const auto& stored = change.table().configuration();
    for (const auto& [name, value] : properties) {
      if (!stored.contains(name) || stored.at(name) != value) change.transaction.properties[name] = value;
    }
  }

  static void refresh_checks(TableChange& change, const Syntax& parent) {
    for (const Syntax& check : parent.children) {
      if (check.tag == "check" && !change.has_check(check)) change.add_check(check);
    }
  }

  /// Whether the statement goes on, when its table exists.
  bool allows_existing(const std::string& location) const {
    if (statement.find("OR REFRESH") != nullptr) return true;
    if (statement.find("IF NOT EXISTS") != nullptr) return false;
    fail("there is a table at {} already; write {} to go on with it", printable(location),
         statement.tag == "stream" ? "CREATE OR REFRESH" : "IF NOT EXISTS");
  }

  const Syntax& statement;
  /// With the LOCATION, if the name is in it.
  CatalogSettings unity;
  /// As `given_table` has it.
  std::string place;
  std::vector<const Syntax*> columns;
  std::vector<std::string> partitions;
  std::map<std::string, std::optional<std::string>> properties;
  std::optional<std::string> comment;
};

void alter(TableChange& change, const Syntax& action) {
  if (action.tag == "check") {
    change.transaction.operation = "ADD CONSTRAINT";
    change.add_check(action);
  } else if (action.tag == "nulls") {
    change.transaction.operation = "CHANGE COLUMN";
    change.set_nullable(action.children.front(), action.find("DROP NOT NULL") != nullptr);
  } else if (action.tag == "drop") {
    change.transaction.operation = "DROP CONSTRAINT";
    const Syntax& name = action.children.back();
    if (const std::string property = change.property_of(name.text); !property.empty()) {
      change.transaction.properties[property] = std::nullopt;
    } else if (action.find("IF EXISTS") == nullptr) {
      throw PlacedError(name.offset, formatted("the table has no constraint {}", excerpt(name.text)), Exit::failed);
    }
  } else {
    change.transaction.operation = "ADD COLUMNS";
    for (const Syntax& column : action.children) change.add_column(column);
    add_checks(change, action);
  }
}

}  // namespace

Step create_table(const Syntax& statement, Catalog& catalog, const Session& session) {
  const Definition definition(statement, catalog);
  if (const Syntax* expectation = statement.find("expect"))
    fail_at(expectation->offset, "EXPECT is for streaming tables; use CHECK");
  return [definition, &session] {
    bool exists = false;
    KeptTable table(definition.place, definition.unity, TableUse::make, session.progress);
    change_table(table.location(), session.progress, [&](TableChange& change) {
      exists = change.table().exists();
      exists ? void(definition.allows_existing(table.location())) : definition.create(change);
    });
    table.finish();
    session.progress.say(formatted("{} {}", exists ? "Kept" : "Created", table.location()));
    return Exit::done;
  };
}

Step alter_table(const Syntax& statement, const Catalog& catalog, const Session& session) {
  return [place = given_table(statement.children.front(), catalog), unity = catalog.unity, &statement, &session] {
    KeptTable table(place, unity, TableUse::change, session.progress);
    const std::string& location = table.location();
    change_table(location, session.progress, [&](TableChange& change) {
      if (!change.table().exists()) fail("there is no Delta table at {} to alter", printable(location));
      alter(change, statement.children.back());
    });
    table.finish();
    session.progress.say(formatted("Altered {}", location));
    return Exit::done;
  };
}

Step streaming_table(const Syntax& statement, Catalog& catalog, const Session& session) {
  const Definition definition(statement, catalog);
  if (const Syntax* clause = statement.find("IF NOT EXISTS");
      clause != nullptr && statement.find("OR REFRESH") != nullptr) {
    fail_at(clause->offset, "give OR REFRESH or IF NOT EXISTS, not both");
  }
  LoadOptions options(statement, session);
  for (const Setting& setting : settings_in(&statement)) options.add(setting);
  LoadSettings settings = options.settings(statement.find("select"));
  settings.table = definition.place;
  settings.catalog = definition.unity;
  if (!definition.partitions.empty()) settings.partition_by = definition.partitions;
  settings.statement.properties = definition.properties;
  settings.statement.comment = definition.comment;

  return [definition, settings, &session] {
    bool goes_on = true;
    KeptTable table(definition.place, definition.unity, TableUse::make, session.progress);
    const std::unique_ptr<Storage> storage = open_storage(table.location());
    if (!definition.columns.empty() || DeltaTable(*storage).exists()) {
      change_table(table.location(), session.progress, [&](TableChange& change) {
        if (!change.table().exists()) return definition.create(change);
        goes_on = definition.allows_existing(table.location());
        if (goes_on) definition.refresh(change);
      });
    }
    table.finish();
    if (!goes_on) {
      session.progress.say(formatted("Kept {}", table.location()));
      return Exit::done;
    }
    LoadSummary summary;
    session.showing_progress([&] { summary = run_flow({settings}, session.progress, session.hooks); });
    if (session.as_json) session.printer(summary_json(summary).line());
    session.progress.say(summary_line(summary, "Loaded"));
    return summary.files_held > 0 ? Exit::files_held : Exit::done;
  };
}

}  // namespace freshet::sql
