#include "engine/ingest/query_rules.h"

#include <algorithm>
#include <map>

#include "engine/base/text.h"
#include "engine/ingest/file_facts.h"
#include "engine/ingest/table_rules.h"
#include "engine/ingest/text_uses.h"
#include "engine/schema/names.h"

namespace freshet {
namespace {

struct Use {
  std::string name;
  /// What it is read as if nothing else says: see text_types.
  Type type;
  /// The table's column that it goes to unchanged.
  const Field* stored = nullptr;
};

bool names_file(const Expression& expression) {
  return (expression.form == Expression::Form::call && expression.text == "input_file_name") ||
         std::ranges::any_of(expression.arguments, names_file);
}

/// By column_key.
std::map<std::string, Use> uses_of(const Query& query, FormatName format, const Type& table) {
  std::map<std::string, Use> uses;
  const auto note = [&](const Expression& expression) {
    if (names_file(expression)) uses[std::string(kMetadataColumn)].name = kMetadataColumn;
    for_each_column(expression, [&](const Expression& column, const Expression*) {
      uses.try_emplace(column_key(column.text), column.text);
    });
  };
  if (query.where) note(*query.where);
  for (const SelectItem& item : query.select) {
    if (item.value) note(*item.value);
    const Field* stored = item.is_bare() ? field_named(table, item.name) : nullptr;
    if (stored != nullptr && !is_stand_in(stored->type)) uses[column_key(item.value->text)].stored = stored;
    for (const Expression& name : item.except) {
      if (!item.value && !has_own_name(name.text)) uses.try_emplace(column_key(name.text), name.text);
    }
  }
  for (Field& field : text_types(query, format, table).fields)
    uses[column_key(field.name)].type = std::move(field.type);
  return uses;
}

/// NOT NULL is judged after the select list.
Type nullable(Type type) {
  for (Field& field : type.fields) {
    field.type = nullable(std::move(field.type));
    field.nullable = type.kind != Kind::map || &field != type.fields.data();
  }
  return type;
}

bool is_hinted(const SchemaSettings& asked, std::string_view name) {
  return std::ranges::any_of(asked.hints,
                             [&](const Hint& hint) { return column_key(hint.path[0]) == column_key(name); });
}

/// The table's columns that a star gave it.
void add_starred(Type& base, const Query& query, const RowRules& table) {
  for (const Field& field : table.schema.base.fields) {
    const auto makes_it = [&](const SelectItem& item) { return column_key(item.name) == column_key(field.name); };
    if (std::ranges::contains(table.schema.own_columns, field.name) || std::ranges::any_of(query.select, makes_it))
      continue;
    base.fields.push_back({field.name, nullable(field.type), true, field.metadata});
  }
}

void add_own(RowRules& rules, std::string& role, std::string_view name, Type type) {
  if (name.empty()) return;
  std::erase_if(rules.schema.base.fields,
                [&](const Field& field) { return column_key(field.name) == column_key(name); });
  rules.schema.base.fields.push_back({std::string(name), std::move(type)});
  role = rules.schema.own_columns.emplace_back(name);
}

void add_own_columns(RowRules& rules, const SchemaSettings& asked, const RowRules& table,
                     const std::map<std::string, Use>& uses) {
  const auto name_for = [&](const std::string& in_table, std::string_view usual) {
    return !in_table.empty() ? std::string_view(in_table) : uses.contains(column_key(usual)) ? usual : "";
  };
  const std::string_view rescue = asked.rescued_column.empty() ? kRescuedColumn : asked.rescued_column;
  add_own(rules, rules.metadata_column, name_for(table.metadata_column, kMetadataColumn),
          metadata_type({{"file_path", "file_name", "file_size", "file_block_start", "file_block_length",
                          "file_modification_time"}}));
  add_own(rules, rules.rescued_column, name_for(table.rescued_column, rescue), Type::of(Kind::string));
  add_own(rules, rules.source_column, name_for(table.source_column, kSourceColumn), Type::of(Kind::string));
}

/// Which of a structure's fields some record had.
std::vector<bool> seen_fields(const Type& type, const Shape& shape) {
  std::vector<bool> seen(type.fields.size());
  for (const Route& route : shape.routes) {
    if (route.field) seen[*route.field] = true;
  }
  return seen;
}

void keep_seen(Type& type, const Shape& shape) {
  if (type.kind != Kind::structure || shape.routes.empty()) return;
  const std::vector<bool> seen = seen_fields(type, shape);
  for (size_t index = seen.size(); index-- > 0;) {
    seen[index] ? keep_seen(type.fields[index].type, shape.children[index])
                : void(type.fields.erase(type.fields.begin() + index));
  }
}

}  // namespace

RowRules query_rules(const LoadSettings& settings, FormatName format, const RowRules& table) {
  const Query& query = settings.statement.query;
  const SchemaSettings& asked = settings.schema;
  const bool has_star = std::ranges::any_of(query.select, [](const SelectItem& item) { return !item.value; });
  const std::map<std::string, Use> uses = uses_of(query, format, table.schema.base);

  RowRules rules;
  rules.schema = table.schema;
  rules.schema.own_columns.clear();
  rules.schema.partition_columns.clear();
  rules.schema.hints = asked.hints;
  Type& base = rules.schema.base = asked.schema ? with_column_names(*asked.schema) : Type::structure({});
  if (has_star && !asked.schema) add_starred(base, query, table);

  bool has_nested = false;
  for (const auto& [key, use] : uses) {
    if (asked.schema || field_named(base, use.name) != nullptr) continue;
    if (use.stored != nullptr && !is_hinted(asked, use.name)) {
      base.fields.push_back({column_name(use.name), nullable(use.stored->type)});
      has_nested |= is_nested(use.stored->type.kind);
      if (column_key(use.stored->name) == key) base.fields.back().metadata = use.stored->metadata;
    } else if (!passes_column(query, use.name)) {
      base.fields.push_back({column_name(use.name), is_hinted(asked, use.name) ? Type() : use.type});
    }
  }
  for (const Hint& hint : asked.hints) has_nested |= is_nested(hint.type.kind);
  add_own_columns(rules, asked, table, uses);

  // Where a struct's type is given, the keys inside it that it lacks must not be dropped with the unused columns.
  const bool reads_all = has_star || (has_nested && !asked.schema);
  rules.schema.grows = reads_all && (!has_star || schema_grows(asked, table));
  rules.drops_unknown = has_star ? table.drops_unknown : !reads_all && !(asked.schema && !rules.rescued_column.empty());
  return rules;
}

Type known_columns(const LoadSettings& settings, const RowRules& source, const Plan& plan, const Type& earlier) {
  if (settings.schema.schema) return plan.type;
  const std::vector<bool> seen = seen_fields(plan.type, plan.shape);
  const Query& query = settings.statement.query;
  Type known = Type::structure({});
  for (size_t index = 0; index < seen.size(); ++index) {
    const Field& field = plan.type.fields[index];
    const auto stores_it = [&](const SelectItem& item) {
      return !item.value || (item.is_bare() && column_key(item.value->text) == column_key(field.name));
    };
    if (is_hinted(settings.schema, field.name) || std::ranges::contains(source.schema.own_columns, field.name) ||
        earlier.find(field.name) != nullptr) {
      known.fields.push_back(field);
    } else if (seen[index]) {
      known.fields.push_back(field);
      if (std::ranges::none_of(query.select, stores_it))
        keep_seen(known.fields.back().type, plan.shape.children[index]);
    }
  }
  return known;
}

bool add_query(Job& job, const LoadSettings& settings, std::vector<RowCondition> conditions) {
  const Query& query = settings.statement.query;
  const bool is_copy = settings.statement.copy.has_value();
  conditions.append_range(query.expectations);
  if (conditions.empty() && !query.reshapes() && !query.where && !is_copy) return false;

  if (query.reshapes()) {
    job.table_rules = std::move(job.rules);
    const bool goes_by_name = settings.read.format == FormatName::unknown && !job.files.empty();
    job.rules = query_rules(settings, goes_by_name ? format_of(job.files.front().path) : settings.read.format,
                            *job.table_rules);
  }
  // No later copy would load the rest of a file that gave its finished records while it was open.
  if (is_copy) job.read.open_file_wait = Duration::max();
  job.rules.is_sifted = true;
  job.rules.keeps_records = !is_copy;
  const bool diverts = settings.read.mode == ParseMode::drop_malformed || !settings.bad_records_path.empty();
  job.sieve = {query, std::move(conditions), !diverts, now_ns() / 1000};
  return true;
}

void check_query_names(Job& job, const LoadSettings& settings, Type earlier) {
  job.known_columns = [&settings, earlier = std::move(earlier)](const Job& done, const Plan& plan) {
    return done.table_rules ? known_columns(settings, done.rules, plan, earlier) : plan.type;
  };
}

bool has_own_name(std::string_view column) {
  const std::string key = column_key(column);
  return key == kRescuedColumn || key == kSourceColumn || key == kMetadataColumn;
}

}  // namespace freshet
