#include "engine/streaming/input_types.h"

#include <algorithm>

#include "engine/ingest/table_rules.h"
#include "engine/schema/names.h"
#include "engine/schema/retyped.h"

namespace freshet {
namespace {

void add_leaves(const Type& type, std::vector<std::string> path, std::vector<Hint>& leaves) {
  if (!is_nested(type.kind)) return leaves.push_back({std::move(path), type});
  path.emplace_back();
  for (const Field& field : type.fields) {
    path.back() = field.name;
    add_leaves(field.type, path, leaves);
  }
}

/// The types that the user gave, leaf by leaf.
std::vector<Hint> given_types(const SchemaSettings& asked) {
  std::vector<Hint> leaves;
  if (asked.schema) add_leaves(*asked.schema, {}, leaves);
  for (const Hint& hint : asked.hints) add_leaves(hint.type, hint.path, leaves);
  return leaves;
}

/// Goes by the best of the values, so that one that is no number or time does not cost the others their rows.
ScalarType roomier_type(Kind was, Traits misfits, bool is_key) {
  if (was == Kind::int64) {
    if (misfits.has_any(Traits::fraction)) return {is_key ? Kind::null : Kind::float64};
    if (misfits.has_any(Traits::past_int64)) return {Kind::decimal, kDecimalDigits, 0};
  }
  if ((was == Kind::date || was == Kind::timestamp_ntz) && misfits.has_any(Traits::zoned_time))
    return {Kind::timestamp};
  return {was == Kind::date && misfits.has_any(Traits::local_time) ? Kind::timestamp_ntz : Kind::null};
}

/// Empty unless it is a column, or a field in one.
std::vector<std::string> column_path(const Expression& value) {
  if (value.form == Expression::Form::column) return {value.text};
  if (value.form != Expression::Form::field) return {};
  std::vector<std::string> path = column_path(value.arguments.front());
  if (!path.empty()) path.push_back(value.text);
  return path;
}

std::optional<Hint> time_without_junk(const SchemaSettings& asked, const ScreenRules& screen, const TimeTexts& texts) {
  if (!texts.has_junk || !asked.infer_types || asked.leaves_as_strings) return std::nullopt;
  const std::vector<std::string> path = column_path(screen.time->expression);
  const ScalarType type = infer_type(texts.traits);
  // A filter that reads the column may be there to drop the junk.
  if (path.empty() || !is_time(type.kind) || screen.filter_uses().reads(path)) return std::nullopt;
  return Hint{path, Type::of(type)};
}

}  // namespace

RowRules stream_row_rules(const LoadSettings& settings, const ScreenRules& screen, Type stored,
                          std::span<const Hint> roomier) {
  // Where types widen by themselves, a hint is only where one starts.
  if (evolution_of(settings.schema) != Evolution::add_and_widen)
    stored = retyped(std::move(stored), given_types(settings.schema));
  RowRules rules = input_rules(settings, retyped(std::move(stored), roomier));
  SchemaRules& schema = rules.schema;
  for (const Hint& hint : roomier) {
    if (!has_column(schema.base, hint.path)) schema.hints.push_back(hint);
  }
  ColumnUses uses = screen.uses();
  const auto leave_out = [&](std::string& own) {
    if (own.empty() || uses.find(own) != nullptr) return;
    std::erase_if(schema.base.fields, [&](const Field& field) { return field.name == own; });
    std::erase(schema.own_columns, own);
    own.clear();
  };
  leave_out(rules.source_column);
  if (!screen.values) return rules;

  leave_out(rules.metadata_column);
  if (rules.rescued_column.empty()) {
    rules.rescued_column = schema.own_columns.emplace_back(kRescuedColumn);
    if (schema.base.find(kRescuedColumn) == nullptr)
      schema.base.fields.push_back({rules.rescued_column, Type::of(Kind::string)});
  }
  uses.add({Expression::Form::column, rules.rescued_column});
  std::erase_if(schema.hints, [&](const Hint& hint) { return !uses.reads(hint.path); });
  Type narrow = schema.base;
  // Keys inside a value that is read whole must not be dropped with the unused columns.
  rules.drops_unknown = uses.narrow(narrow);
  schema.grows = !rules.drops_unknown;
  if (rules.drops_unknown) schema.base = std::move(narrow);
  return rules;
}

std::vector<Hint> roomier_types(const LoadSettings& settings, const ScreenRules& screen, const ColumnUses& keys,
                                const ScreenCounts& counts) {
  const ColumnUses uses = screen.uses();
  std::vector<Hint> roomier;
  for (const auto& [path, misfits] : counts.misfits) {
    const ScalarType wanted = roomier_type(misfits.column_type.kind, misfits.traits, keys.reads(path));
    if (uses.reads(path) && wanted.kind != Kind::null) roomier.push_back({path, Type::of(wanted)});
  }
  if (auto time = time_without_junk(settings.schema, screen, counts.time_texts)) roomier.push_back(std::move(*time));
  for (const Hint& given : given_types(settings.schema)) {
    std::erase_if(roomier, [&](const Hint& hint) {
      return std::ranges::equal(hint.path, given.path, {}, column_key, column_key);
    });
  }
  return roomier;
}

}  // namespace freshet
