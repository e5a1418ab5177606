#include "engine/flows/sql/table_change.h"

#include <mutex>

#include "engine/base/parallel.h"
#include "engine/base/retry.h"
#include "engine/base/text.h"
#include "engine/columns/required.h"
#include "engine/delta/scan.h"
#include "engine/expr/stored_condition.h"
#include "engine/ingest/contract.h"
#include "engine/ingest/execute.h"
#include "engine/schema/names.h"

namespace freshet::sql {
namespace {

Field& field_at(Type& schema, std::span<const Syntax> path) {
  Type* parent = &schema;
  Field* field = nullptr;
  for (const Syntax& step : path) {
    const Field* found = parent->find(column_name(step.text));
    if (found == nullptr) fail_at(step.offset, "the table has no column or field {}", excerpt(step.text));
    field = &parent->fields[found - parent->fields.data()];
    parent = &field->type;
  }
  return *field;
}

/// Throws unless all the table's rows meet the checks, and the NOT NULLs that `schema` has brought.
void check_rows(const DeltaTable& table, const Type& schema, std::span<const Check> checks, Progress& progress) {
  std::vector<RowCondition> conditions;
  std::vector<const Field*> read;
  for (const Check& check : checks) {
    read.append_range(fields_read(conditions.emplace_back(condition_of(check, schema)).condition, schema));
  }
  Type wanted = Type::structure({});
  for (const Field& field : schema.fields) {
    const Field* old = table.schema().find(field.name);
    const bool is_stricter = (!field.nullable || has_required(field.type)) && (old == nullptr || *old != field);
    if (is_stricter || std::ranges::contains(read, &field)) wanted.fields.push_back(field);
  }
  if (wanted.fields.empty()) wanted.fields.push_back(schema.fields.front());
  const Contract contract(conditions, wanted, {.now_us = now_ns() / 1000});

  const std::vector<DataFile> files = table.files();
  std::mutex mutex;
  uint64_t broken_rows = 0;
  std::pair<size_t, std::string> first{SIZE_MAX, ""};
  for_each_index(files.size(), 0, [&](size_t file) {
    scan_file(table, files[file], wanted, [&](const Column& chunk) {
      if (progress.stop) throw Stopped();
      std::vector<bool> is_broken(chunk.length);
      contract.check(chunk, [&](uint32_t row, const RowCondition*, const auto& reason) {
        const std::scoped_lock lock(mutex);
        broken_rows += is_broken[row] ? 0 : 1;
        is_broken[row] = true;
        if (file < first.first) first = {file, reason()};
      });
      return true;
    });
  });
  if (broken_rows == 0) return;
  fail("cannot change {}: it has {} that the new rule forbids; in one, {}", printable(table.storage().location()),
       counted(broken_rows, "row"), first.second);
}

}  // namespace

Field field_of(const Syntax& column) {
  const Syntax& name = column.children.front().children.back();
  if (name.text.empty()) fail_at(name.offset, "a column's name cannot be empty");
  Field field{name.text, type_of(*column.find("type")), column.find("NOT NULL") == nullptr};
  if (const Syntax* comment = column.find("COMMENT"))
    append_json_string(field.metadata["comment"], comment->children.front().text);
  return with_column_names(Type::structure({std::move(field)})).fields.front();
}

TableChange::TableChange(DeltaTable& table)
    : transaction{.schema = table.schema(), .changes_data = false}, table_(table) {}

void TableChange::add_column(const Syntax& column) {
  if (table_.layout().maps_columns) {
    fail_at(column.offset, "the table uses columnMapping; add the column with the engine that made the table");
  }
  const std::span path(column.children.front().children);
  Type& parent = path.size() == 1 ? schema() : field_at(schema(), path.first(path.size() - 1)).type;
  Field field = field_of(column);
  if (parent.kind != Kind::structure) fail_at(column.offset, "only a struct can be given a field");
  if (parent.find(field.name) != nullptr)
    fail_at(path.back().offset, "there is a column {} already", excerpt(field.name));
  size_t place = parent.fields.size();
  if (const Syntax* position = column.find("position")) {
    place = position->children.empty() ? 0 : &field_at(parent, position->children) - parent.fields.data() + 1;
  }
  transaction.judged_all_rows |= !field.nullable;
  parent.fields.insert(parent.fields.begin() + place, std::move(field));
}

void TableChange::set_nullable(const Syntax& path, bool nullable) {
  Field& field = field_at(schema(), path.children);
  if (path.children.size() > 1 &&
      field_at(schema(), std::span(path.children).first(path.children.size() - 1)).type.kind != Kind::structure) {
    fail_at(path.offset, "only a column or a struct's field can be changed so");
  }
  transaction.judged_all_rows |= !nullable && field.nullable;
  field.nullable = nullable;
}

std::string TableChange::property_of(std::string_view constraint) const {
  const std::string wanted = fold_case(formatted("{}{}", kConstraintPrefix, constraint));
  for (const auto& [name, value] : table_.configuration()) {
    if (fold_case(name) == wanted) return name;
  }
  return transaction.properties.contains(wanted) ? wanted : "";
}

bool TableChange::has_check(const Syntax& check) {
  const Syntax* named = check.find("name");
  const std::string condition = stored_condition(check.find("condition")->source, schema());
  return std::ranges::any_of(table_.checks(), [&](const Check& known) {
    return known.condition == condition && (named == nullptr || fold_case(known.name) == fold_case(named->text));
  });
}

void TableChange::add_check(const Syntax& check) {
  const Syntax& condition = *check.find("condition");
  const Syntax* named = check.find("name");
  std::string name = named != nullptr ? fold_case(named->text) : "";
  if (named != nullptr && (name.empty() || !property_of(name).empty())) {
    fail_at(named->offset, "the table has a constraint of this name already; drop that first");
  }
  for (int number = 1; name.empty() || !property_of(name).empty(); ++number) name = formatted("check_{}", number);
  bind_expression(expression_of(condition.children.front()), schema(), {.is_condition = true});
  const Check& added = added_checks_.emplace_back(name, stored_condition(condition.source, schema()));
  transaction.properties[formatted("{}{}", kConstraintPrefix, name)] = added.condition;
  transaction.judged_all_rows = true;
}

bool TableChange::commit(Progress& progress) {
  if (table_.exists() && schema() == table_.schema() && transaction.properties.empty() && !transaction.comment)
    return true;
  if (table_.exists() && transaction.judged_all_rows) check_rows(table_, schema(), added_checks_, progress);
  return table_.commit(transaction);
}

void change_table(const std::string& location, Progress& progress, const std::function<void(TableChange&)>& describe) {
  const std::unique_ptr<Storage> storage = open_storage(location);
  DeltaTable table(*storage);
  for (int conflicts = 0; conflicts <= kMostConflicts; ++conflicts) {
    TableChange change(table);
    describe(change);
    if (change.commit(progress)) return;
  }
  fail_busy("other writers changed {} during each of {} tries; stop them, and run the statement again",
            printable(location), kMostConflicts);
}

}  // namespace freshet::sql
