// Statistics must hide no row from any reader, and the readers differ. delta-rs takes an indexed column that has no
// bounds, in a file that bounds others, to match nothing. Polars takes a timestamp's maximum literally, though the
// protocol floors it. Engines disagree on where NaN sorts. So the set of indexed columns never grows, bounds are
// rounded outwards, and a file with a value that cannot be bounded gets counts alone.

#include "engine/delta/statistics.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <span>

#include "engine/base/ascii.h"
#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/delta/column_mapping.h"
#include "engine/delta/features.h"
#include "engine/delta/json_object.h"
#include "engine/delta/readable_days.h"
#include "engine/schema/type_text.h"
#include "engine/values/print.h"

namespace freshet {
namespace {

constexpr std::string_view kNamesProperty = "delta.dataSkippingStatsColumns";
constexpr std::string_view kCountProperty = "delta.dataSkippingNumIndexedCols";
constexpr size_t kDefaultCount = 32;

constexpr size_t kPrefixBytes = 32;
/// Paths often differ only at their ends. This leaves room to see the character after the cut.
constexpr size_t kSourcePrefixBytes = LeafStatistics::kBoundBytes - 8;
constexpr std::string_view kLastCharacter = "\U0010FFFF";

enum class StandIns : bool { skip, keep };

void collect_leaves(const TableSnapshot& table, const Type& type, const IndexedColumn& above, StandIns stand_ins,
                    std::vector<IndexedColumn>& leaves) {
  for (const Field& field : type.fields) {
    if (above.path.empty() && std::ranges::contains(table.metadata.partition_columns, field.name)) continue;
    if (field.type.untyped && stand_ins == StandIns::skip) continue;
    IndexedColumn column{above.path, above.physical_path, field.type.scalar()};
    column.path.push_back(field.name);
    column.physical_path.push_back(physical_name(field, maps_columns(table)));
    if (field.type.kind == Kind::structure) {
      collect_leaves(table, field.type, column, stand_ins, leaves);
    } else {
      leaves.push_back(std::move(column));
    }
  }
}

std::vector<IndexedColumn> leaves_of(const TableSnapshot& table, StandIns stand_ins) {
  std::vector<IndexedColumn> leaves;
  collect_leaves(table, table.schema, {}, stand_ins, leaves);
  return leaves;
}

/// Spark refuses to index the rest by name.
bool has_order(const IndexedColumn& column) {
  const Kind kind = column.type.kind;
  return !is_nested(kind) && kind != Kind::null && kind != Kind::boolean && kind != Kind::binary;
}

bool is_source(const IndexedColumn& column) { return column.path.size() == 1 && column.path[0] == kSourceColumn; }

std::string name_in_property(const IndexedColumn& column) {
  std::string text;
  for (const std::string& name : column.path) {
    const bool plain =
        !is_digit(name[0]) && std::ranges::all_of(name, [](char c) { return is_alphanumeric(c) || c == '_'; });
    text += formatted("{0}{1}{2}{1}", text.empty() ? "" : ".", plain ? "" : "`", name);
  }
  return text;
}

/// delta-rs splits the property at every comma, quoted or not.
bool can_be_named(const IndexedColumn& column) {
  return has_order(column) && std::ranges::none_of(column.path, [](const std::string& name) {
           return name.empty() || name.find_first_of(",`") != std::string::npos;
         });
}

void name_columns(TableSnapshot& table, const std::vector<IndexedColumn>& columns) {
  std::string names;
  for (const IndexedColumn& column : columns) {
    if (can_be_named(column)) names += (names.empty() ? "" : ",") + name_in_property(column);
  }
  Configuration& configuration = table.metadata.configuration;
  if (names.empty()) {
    configuration.erase(std::string(kNamesProperty));
    configuration[std::string(kCountProperty)] = "0";
  } else {
    configuration[std::string(kNamesProperty)] = names;
  }
}

std::vector<IndexedColumn> first_columns(const TableSnapshot& table, const std::vector<std::string>& also = {}) {
  std::vector<IndexedColumn> columns;
  for (IndexedColumn& leaf : leaves_of(table, StandIns::skip)) {
    const bool is_wanted = is_source(leaf) || std::ranges::contains(also, leaf.path.front());
    if (can_be_named(leaf) && (columns.size() < kDefaultCount || is_wanted)) columns.push_back(std::move(leaf));
  }
  return columns;
}

struct Bounds {
  std::string min;
  std::string max;
};

std::string_view whole_characters(std::string_view text, size_t limit) {
  if (text.size() <= limit) return text;
  while (limit > 0 && !starts_character(text[limit])) --limit;
  return text.substr(0, limit);
}

std::optional<Bounds> text_bounds(const LeafStatistics& leaf, size_t limit) {
  std::string max(whole_characters(leaf.max_text, limit));
  if (max.size() < leaf.max_text.size()) {
    if (std::string_view(leaf.max_text).substr(max.size()).starts_with(kLastCharacter)) return std::nullopt;
    max += kLastCharacter;
  }
  Bounds bounds{json_string(whole_characters(leaf.min_text, limit)), json_string(max)};
  // Another engine's file may hold strings that are not UTF-8, which JSON cannot.
  return text_at(bounds.min, {}) && text_at(bounds.max, {}) ? std::optional(bounds) : std::nullopt;
}

std::string scalar_json(ScalarType type, Scalar value, bool quoted) {
  std::string text;
  append_scalar(text, type, value);
  return quoted ? json_string(text) : text;
}

std::optional<Bounds> time_bounds(const LeafStatistics& leaf) {
  const int64_t day = leaf.type.kind == Kind::date ? 1 : kMicrosPerDay;
  const int64_t step = leaf.type.kind == Kind::date ? 1 : 1000;
  if (leaf.min.integer < kFirstDay * day || leaf.max.integer > (kLastDay + 1) * day - step) return std::nullopt;
  const auto floor = [&](int64_t value) { return value - (value % step + step) % step; };
  return Bounds{scalar_json(leaf.type, {.integer = floor(leaf.min.integer)}, true),
                scalar_json(leaf.type, {.integer = -floor(-leaf.max.integer)}, true)};
}

std::optional<Bounds> real_bounds(const LeafStatistics& leaf) {
  if (leaf.has_nan) return std::nullopt;
  // Some readers sort -0 below 0. A float is spelled as the double that it equals, for those that read it as one.
  const auto spell = [](double value, double zero) {
    return scalar_json({Kind::float64}, {.real = value == 0 ? zero : value}, std::isinf(value));
  };
  return Bounds{spell(leaf.min.real, -0.0), spell(leaf.max.real, 0.0)};
}

/// Empty bounds where readers expect none, and nothing where they expect some and there are none.
std::optional<Bounds> bounds_of(const IndexedColumn& column, const LeafStatistics* leaf, uint64_t rows) {
  if (leaf == nullptr || leaf->null_count == rows || column.type.kind == Kind::binary) return Bounds{};
  if (!leaf->bounded || leaf->type != column.type) return std::nullopt;
  switch (column.type.kind) {
    case Kind::string:
      return text_bounds(*leaf, is_source(column) ? kSourcePrefixBytes : kPrefixBytes);
    case Kind::date:
    case Kind::timestamp:
    case Kind::timestamp_ntz:
      return time_bounds(*leaf);
    case Kind::float32:
    case Kind::float64:
      return real_bounds(*leaf);
    default:
      return Bounds{scalar_json(leaf->type, leaf->min, false), scalar_json(leaf->type, leaf->max, false)};
  }
}

struct Entry {
  const std::vector<std::string>* path = nullptr;
  std::string json;
};

/// Entries of one structure are adjacent.
JsonObject nest(std::span<const Entry> entries, size_t depth = 0) {
  JsonObject object;
  while (!entries.empty()) {
    const Entry& first = entries.front();
    const std::string& name = (*first.path)[depth];
    const auto end = std::ranges::find_if(entries, [&](const Entry& entry) { return (*entry.path)[depth] != name; });
    if (first.path->size() == depth + 1) {
      object.raw(name, first.json);
    } else if (const JsonObject inner = nest({entries.begin(), end}, depth + 1); !inner.empty()) {
      object.object(name, inner);
    }
    entries = {end, entries.end()};
  }
  return object;
}

}  // namespace

std::vector<IndexedColumn> indexed_columns(const TableSnapshot& table) {
  std::vector<IndexedColumn> leaves = leaves_of(table, StandIns::keep);
  if (const std::string_view names = table.property(kNamesProperty); !names.empty()) {
    const auto paths = parse_paths(names);
    std::erase_if(leaves, [&](const IndexedColumn& leaf) {
      return std::ranges::none_of(paths, [&](const std::vector<std::string>& path) {
        return std::ranges::mismatch(path, leaf.path, equals_ignoring_case).in1 == path.end();
      });
    });
    return leaves;
  }
  const std::string_view text = table.property(kCountProperty);
  int64_t count = kDefaultCount;
  std::from_chars(text.begin(), text.end(), count);
  if (count >= 0) leaves.resize(std::min(leaves.size(), static_cast<size_t>(count)));
  return leaves;
}

void choose_indexed_columns(const TableSnapshot& before, TableSnapshot& after) {
  if (before.version < 0) return name_columns(after, first_columns(after));
  // A table's owner who indexes by count has said what new columns get.
  if (before.property(kNamesProperty).empty() && !before.property(kCountProperty).empty()) return;
  std::vector<IndexedColumn> kept = indexed_columns(before);
  const size_t known = kept.size();
  const std::vector<IndexedColumn> leaves = leaves_of(after, StandIns::keep);
  std::erase_if(kept, [&](const IndexedColumn& column) { return !std::ranges::contains(leaves, column); });
  if (kept.size() < known || indexed_columns(after) != kept) name_columns(after, kept);
}

std::map<std::string, std::optional<std::string>> indexing_properties(const Type& schema,
                                                                      const std::vector<std::string>& partition_columns,
                                                                      const std::vector<std::string>& also) {
  TableSnapshot table{.metadata = {.partition_columns = partition_columns}, .schema = schema};
  name_columns(table, first_columns(table, also));
  std::map<std::string, std::optional<std::string>> properties = {{std::string(kNamesProperty), std::nullopt},
                                                                  {std::string(kCountProperty), std::nullopt}};
  for (const auto& [name, value] : table.metadata.configuration) properties[name] = value;
  return properties;
}

std::string statistics_json(const std::vector<IndexedColumn>& columns, const ParquetSummary& file) {
  std::vector<Entry> mins;
  std::vector<Entry> maxes;
  std::vector<Entry> nulls;
  bool bounded = true;
  for (const IndexedColumn& column : columns) {
    if (is_nested(column.type.kind)) continue;
    const auto found = std::ranges::find(file.leaves, column.physical_path, &LeafStatistics::path);
    const LeafStatistics* leaf = found == file.leaves.end() ? nullptr : &*found;
    nulls.push_back({&column.physical_path, std::to_string(leaf != nullptr ? leaf->null_count : file.rows)});
    if (auto bounds = bounds_of(column, leaf, file.rows)) {
      mins.push_back({&column.physical_path, std::move(bounds->min)});
      maxes.push_back({&column.physical_path, std::move(bounds->max)});
    } else {
      bounded = false;
    }
  }
  JsonObject statistics;
  statistics.number("numRecords", static_cast<int64_t>(file.rows));
  if (nulls.empty()) return statistics.json();
  if (bounded) statistics.object("minValues", nest(mins)).object("maxValues", nest(maxes));
  return statistics.object("nullCount", nest(nulls)).json();
}

}  // namespace freshet
