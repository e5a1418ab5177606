#include "datasets/column_spec.h"

#include <algorithm>
#include <array>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "datasets/value_text.h"
#include "engine/base/ascii.h"
#include "engine/base/formatted.h"
#include "engine/base/text.h"
#include "engine/base/toml_table.h"

namespace freshet {
namespace {

constexpr int kMaxDepth = 32;
constexpr uint64_t kMaxColumns = 100'000;
constexpr uint64_t kMaxRowValues = 10'000'000;
constexpr size_t kMaxTextBytes = 200;

constexpr auto kKindNames =
    std::to_array<std::string_view>({"id", "integer", "number", "float", "boolean", "timestamp", "date", "uuid", "code",
                                     "choice", "text", "struct", "array"});

/// The keys that one kind takes, their defaults, and the bounds of `min` and `max`.
struct KindRules {
  std::vector<std::string_view> keys;
  int64_t min = 0;
  int64_t max = 0;
  int64_t least = 0;
  int64_t most = 0;
  int scale = 0;
};

KindRules rules_of(ColumnKind kind) {
  constexpr int64_t kHuge = 1'000'000'000'000'000'000;
  switch (kind) {
    case ColumnKind::id:
      return {{"min"}, 10'000'000, kHuge, 0, kHuge};
    case ColumnKind::integer:
      return {{"min", "max", "skew", "misfits", "turns_text"}, 0, 1'000'000, -kHuge, kHuge};
    // At most 15 digits, so that a double gives them back exactly.
    case ColumnKind::number:
      return {{"min", "max", "skew", "scale"}, 0, 1000, -100'000'000, 100'000'000, 2};
    case ColumnKind::real:
      return {{"min", "max", "skew", "min_exponent", "max_exponent"}, 0, 1, -1'000'000'000, 1'000'000'000};
    case ColumnKind::timestamp:
      return {.keys = {"scale", "max"}, .most = 3'000'000'000, .scale = 3};
    case ColumnKind::date:
      return {{"min", "max", "skew"}, 0, 365, -100'000, 100'000};
    case ColumnKind::code:
      return {{"min", "max", "skew", "prefix"}, 0, 99'999, 0, kHuge};
    case ColumnKind::choice:
      return {{"values", "skew"}};
    case ColumnKind::text:
      return {{"min", "max", "skew", "hard_words"}, 1, 12, 1, 1'000'000};
    case ColumnKind::structure:
      return {{"fields"}};
    case ColumnKind::array:
      return {{"min", "max", "skew", "element"}, 0, 4, 0, 1'000'000};
    case ColumnKind::boolean:
    case ColumnKind::uuid:
      break;
  }
  return {};
}

/// Such a name needs no quoting in any format, and no reader changes it.
bool is_plain_name(std::string_view name) {
  return !name.empty() && name.size() <= kMaxTextBytes && is_letter(name.front()) &&
         std::ranges::all_of(name, [](char c) { return is_alphanumeric(c) || c == '_' || c == '-'; });
}

std::optional<std::string> read_name(const TomlTable& toml, std::string_view key) {
  std::optional<std::string> name = toml.text(key);
  if (name && !is_plain_name(*name)) toml.refuse(key, "must be a letter and then up to 199 letters, digits, _ or -");
  return name;
}

std::optional<double> read_place(const TomlTable& toml, std::string_view key) {
  if (!toml.has_text(key)) return toml.share(key);
  if (toml.text(key) != "last-row") toml.refuse(key, "must be a share of the rows, or \"last-row\"");
  return 1;
}

void read_kind(const TomlTable& toml, bool inherited, ColumnSpec& column) {
  const auto kind = toml.choice<ColumnKind>("type", kKindNames);
  if (!kind && !inherited) toml.refuse("type", "is missing; a new column needs one, such as \"integer\"");
  if (!kind) return;
  const KindRules rules = rules_of(*kind);
  column = {
      .name = column.name, .kind = *kind, .min = rules.min, .max = rules.max, .scale = rules.scale, .prefix = "c"};
}

void read_values(const TomlTable& toml, const KindRules& rules, ColumnSpec& column) {
  column.min = toml.integer("min", rules.least, rules.most).value_or(column.min);
  column.max = toml.integer("max", rules.least, rules.most).value_or(column.max);
  if (column.min > column.max) toml.refuse(toml.has("min") ? "min" : "max", "leaves `min` above `max`");
  column.scale = toml.integer("scale", column.kind == ColumnKind::number ? 1 : 0, 6).value_or(column.scale);
  column.skew = toml.integer("skew", 0, 8).value_or(column.skew);
  column.hard_words = toml.share("hard_words").value_or(column.hard_words);
  column.prefix = read_name(toml, "prefix").value_or(column.prefix);
  column.values = toml.texts("values").value_or(column.values);
  const auto is_unfit = [](const std::string& value) { return value.empty() || value.size() > kMaxTextBytes; };
  if (column.kind == ColumnKind::choice && (column.values.empty() || std::ranges::any_of(column.values, is_unfit))) {
    toml.refuse("values", "must list one or more texts of 1 to 200 bytes");
  }
}

void read_exponents(const TomlTable& toml, ColumnSpec& column) {
  column.min_exponent = toml.integer("min_exponent", -kMaxExponent, kMaxExponent).value_or(column.min_exponent);
  column.max_exponent = toml.integer("max_exponent", -kMaxExponent, kMaxExponent).value_or(column.max_exponent);
  if (column.min_exponent > column.max_exponent) {
    toml.refuse(toml.has("min_exponent") ? "min_exponent" : "max_exponent",
                "leaves `min_exponent` above `max_exponent`");
  }
}

void read_faults(const TomlTable& toml, ColumnSpec& column) {
  column.nulls = toml.share("nulls").value_or(column.nulls);
  column.absent = toml.share("absent").value_or(column.absent);
  column.misfits = toml.share("misfits").value_or(column.misfits);
  column.appears = read_place(toml, "appears").value_or(column.appears);
  if (toml.has("turns_text")) column.turns_text = read_place(toml, "turns_text");
  if (column.misfits > 0 && column.turns_text) toml.refuse("misfits", "cannot go with `turns_text`; keep one");
}

/// Each column counts once, or, `with_lengths`, as often as one row can hold it. Stops counting past the limits.
uint64_t count_values(const ColumnSpec& column, bool with_lengths) {
  uint64_t count = 1;
  for (const ColumnSpec& field : column.fields) count += count_values(field, with_lengths);
  const bool repeats = with_lengths && (column.kind == ColumnKind::array || column.kind == ColumnKind::text);
  return std::min(count * (repeats ? std::max<uint64_t>(column.max, 1) : 1), kMaxRowValues + 1);
}

void read_fields(const TomlTable& parent, std::string_view key, int depth, std::vector<ColumnSpec>& columns);

void read_column(const TomlTable& toml, bool inherited, bool is_element, int depth, ColumnSpec& column) {
  if (depth > kMaxDepth) toml.refuse("type", "is nested more than 32 deep");
  read_kind(toml, inherited, column);
  KindRules rules = rules_of(column.kind);
  rules.keys.insert(rules.keys.end(), {"type", "nulls"});
  if (!is_element) rules.keys.insert(rules.keys.end(), {"name", "repeat", "absent", "appears"});
  toml.allow_only(rules.keys);
  read_values(toml, rules, column);
  read_exponents(toml, column);
  read_faults(toml, column);
  if (column.kind == ColumnKind::structure) read_fields(toml, "fields", depth + 1, column.fields);
  if (const auto element = toml.table("element")) {
    const bool had_element = !column.fields.empty();
    column.fields.resize(1, {.name = "element"});
    read_column(*element, had_element, true, depth + 1, column.fields.front());
  }
  if (column.kind == ColumnKind::array && column.fields.empty()) toml.refuse("element", "is missing from this array");
}

void read_fields(const TomlTable& parent, std::string_view key, int depth, std::vector<ColumnSpec>& columns) {
  std::unordered_map<std::string, size_t> positions;
  for (const ColumnSpec& column : columns) positions.emplace(fold_case(column.name), positions.size());
  std::unordered_set<size_t> seen;
  uint64_t count = 0;
  for (const TomlTable& toml : parent.tables(key)) {
    const std::optional<std::string> name = read_name(toml, "name");
    if (!name) toml.refuse("name", "is missing from this column");
    const std::optional<int64_t> repeat = toml.integer("repeat", 1, kMaxColumns);
    for (int64_t copy = 0; copy < repeat.value_or(1); ++copy) {
      const std::string full_name = repeat ? formatted("{}_{}", *name, copy) : *name;
      const auto [position, is_new] = positions.emplace(fold_case(full_name), columns.size());
      if (!seen.insert(position->second).second) toml.refuse("name", formatted("repeats the column {}", full_name));
      if (is_new) columns.push_back({.name = full_name});
      read_column(toml, !is_new, false, depth, columns[position->second]);
      count += count_values(columns[position->second], false);
      if (count > kMaxColumns) parent.refuse(key, "holds more than 100,000 columns");
    }
  }
  if (columns.empty()) parent.refuse(key, "is missing; list at least one column");
}

}  // namespace

void read_columns(const TomlTable& spec, std::vector<ColumnSpec>& columns) {
  read_fields(spec, "columns", 0, columns);
  uint64_t values = 0;
  for (const ColumnSpec& column : columns) values += count_values(column, true);
  if (values > kMaxRowValues) spec.refuse("columns", "allows over 10,000,000 values and words in a row; lower a `max`");
  if (std::ranges::all_of(columns, [](const ColumnSpec& column) { return column.appears > 0; })) {
    spec.refuse("columns", "needs one column without `appears`");
  }
}

}  // namespace freshet
