#include "engine/delta/merge/file_bounds.h"

#include <algorithm>
#include <cmath>

#include "engine/delta/actions.h"
#include "engine/delta/column_mapping.h"
#include "engine/delta/data_paths.h"
#include "engine/values/value_reader.h"

namespace freshet {
namespace {

enum class Side : bool { low, high };

/// JSON's numbers are read as doubles, so the bound moves outwards by more than those can be off.
std::string decimal_bound(double value, uint8_t scale, Side side) {
  const double unscaled = value * std::pow(10.0, scale);
  const double margin = std::abs(unscaled) * 1e-12 + 1;
  const double bound = side == Side::high ? unscaled + margin : unscaled - margin;
  return std::abs(bound) < 1.5e38 ? cell_of(Kind::decimal, {.decimal = static_cast<Int128>(bound)}) : "";
}

/// Empty if there is none that can be trusted: engines differ on where NaN sorts.
std::string bound_of(const DataFile& file, const std::string& name, ScalarType type, Side side) {
  const std::string_view member = side == Side::high ? "maxValues" : "minValues";
  if (is_integer(type.kind)) {
    const auto number = number_at(file.statistics, {member, name});
    return number ? cell_of(type.kind, {.integer = *number}) : "";
  }
  if (type.kind == Kind::decimal) {
    const auto number = real_at(file.statistics, {member, name});
    return number ? decimal_bound(*number, type.scale, side) : "";
  }
  if (type.kind < Kind::date || type.kind > Kind::string) return {};
  const auto text = text_at(file.statistics, {member, name});
  if (!text) return {};
  // Another engine cuts a maximum to a prefix, or to the millisecond.
  if (type.kind == Kind::string) return text_cell(side == Side::high ? *text + '\xFF' : *text);
  static const ValueReader reader;
  Scalar value{};
  if (!reader.convert(*text, Origin::field, type, {}, value)) return {};
  if (type.kind != Kind::date && side == Side::high) value.integer += 999;
  return cell_of(type.kind, value);
}

ColumnBounds partition_bounds(const Field& field, const std::optional<std::string>& text) {
  if (!text) return {.has_values = false};
  Column value(field.type);
  append_partition_value(field, text, 1, value);
  return {.has_nulls = text->empty(), .min = cell_of(value, 0), .max = cell_of(value, 0)};
}

ColumnBounds file_bounds(const DataFile& file, const Field& field, const std::string& name) {
  if (const auto value = file.partition.find(name); value != file.partition.end()) {
    return partition_bounds(field, value->second);
  }
  ColumnBounds bounds{.min = bound_of(file, name, field.type.scalar(), Side::low),
                      .max = bound_of(file, name, field.type.scalar(), Side::high)};
  if (bounds.min.empty() || bounds.max.empty()) bounds = {};
  if (const auto nulls = number_at(file.statistics, {"nullCount", name})) {
    bounds.has_nulls = *nulls > 0;
    bounds.has_values = *nulls == 0 || std::cmp_not_equal(*nulls, rows_in(file));
  }
  return bounds;
}

}  // namespace

uint64_t rows_in(const DataFile& file) { return number_at(file.statistics, {"numRecords"}).value_or(0); }

std::vector<ColumnBounds> bounds_of(const StoredRows& rows, size_t column) {
  std::vector<ColumnBounds> bounds(rows.files().size());
  if (rows.is_retyped()) return bounds;
  const Field& field = rows.schema().fields[column];
  const std::string name = physical_name(field, rows.table().layout().maps_columns);
  for (size_t file = 0; file < bounds.size(); ++file) bounds[file] = file_bounds(rows.files()[file], field, name);
  return bounds;
}

BoundsSieve::BoundsSieve(Kind kind, std::span<const ColumnBounds> files) : kind_(kind), files_(files) {
  for (const ColumnBounds& file : files) {
    if (file.is_bounded()) points_.insert(points_.end(), {file.min, file.max});
  }
  std::ranges::sort(points_, [&](Cell left, Cell right) { return compare_cells(kind, left, right) < 0; });
  is_hit_.resize(2 * points_.size() + 1);
}

size_t BoundsSieve::slot_of(Cell cell) const {
  const auto point = std::ranges::partition_point(points_, [&](Cell at) { return compare_cells(kind_, at, cell) < 0; });
  return 2 * (point - points_.begin()) + (point != points_.end() && *point == cell ? 1 : 0);
}

void BoundsSieve::add(Cell cell) {
  if (!has_value(cell)) {
    has_null_ = true;
    return;
  }
  const bool is_in_last_gap = (last_gap_ == 0 || compare_cells(kind_, points_[last_gap_ - 1], cell) < 0) &&
                              (last_gap_ == points_.size() || compare_cells(kind_, cell, points_[last_gap_]) < 0);
  const size_t slot = is_in_last_gap ? 2 * last_gap_ : slot_of(cell);
  is_hit_[slot] = true;
  last_gap_ = slot / 2;
}

std::vector<bool> BoundsSieve::may_hold() const {
  std::vector<size_t> hits_before = {0};
  for (const bool is_hit : is_hit_) hits_before.push_back(hits_before.back() + (is_hit ? 1 : 0));
  std::vector<bool> result;
  for (const ColumnBounds& file : files_) {
    const size_t hits =
        file.is_bounded() ? hits_before[slot_of(file.max) + 1] - hits_before[slot_of(file.min)] : hits_before.back();
    result.push_back((file.has_nulls && has_null_) || (file.has_values && hits > 0));
  }
  return result;
}

}  // namespace freshet
