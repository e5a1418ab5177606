#pragma once

#include <cmath>
#include <compare>
#include <cstdint>
#include <cstring>
#include <string_view>
#include <vector>

#include "engine/columns/column.h"

namespace freshet::compute {

/// The buffers of an Arrow array, for reading a value at a time.
struct Cells {
  Kind kind = Kind::null;
  /// Null if every value is valid.
  const uint8_t* validity = nullptr;
  const char* values = nullptr;
  const char* bytes = nullptr;
  size_t offset = 0;
  /// 0 for a constant, whose one value serves every row.
  size_t row_mask = SIZE_MAX;
  /// As a Column's.
  std::vector<Cells> children;
};

/// One value.
class Cell {
 public:
  Cell(const Cells& cells, size_t row) : cells_(cells), index_((row & cells.row_mask) + cells.offset) {}

  Kind kind() const { return cells_.kind; }
  bool is_null() const { return kind() == Kind::null || (cells_.validity != nullptr && !bit(cells_.validity)); }
  bool boolean() const { return bit(reinterpret_cast<const uint8_t*>(cells_.values)); }
  /// Of an integer, a date or a timestamp.
  int64_t integer() const {
    if (kind() == Kind::int32 || kind() == Kind::date) return load<int32_t>();
    return kind() == Kind::int8 ? load<int8_t>() : kind() == Kind::int16 ? load<int16_t>() : load<int64_t>();
  }
  double real() const { return kind() == Kind::float32 ? load<float>() : load<double>(); }
  Int128 decimal() const { return load<Int128>(); }
  std::string_view text() const { return {cells_.bytes + load<int32_t>(), size()}; }

  /// The bytes of a text, or the entries of an array or a map.
  size_t size() const { return load<int32_t>(1) - load<int32_t>(); }
  Cell field(size_t child) const { return {cells_.children[child], index_}; }
  /// `child` is 1 for a map's values, and otherwise 0.
  Cell entry(size_t child, size_t entry) const { return {cells_.children[child], load<int32_t>() + entry}; }

  /// Orders two values of one type that is not nested, neither null. As in Spark, NaN equals itself and is the
  /// greatest.
  std::weak_ordering compare(const Cell& other) const;
  /// To a column of the same type.
  void append_to(Column& column) const;

 private:
  bool bit(const uint8_t* bits) const { return ((bits[index_ / 8] >> (index_ % 8)) & 1) != 0; }
  template <typename T>
  T load(size_t ahead = 0) const {
    T value;
    std::memcpy(&value, cells_.values + (index_ + ahead) * sizeof(T), sizeof(T));
    return value;
  }

  const Cells& cells_;
  size_t index_;
};

inline std::weak_ordering Cell::compare(const Cell& other) const {
  switch (kind()) {
    case Kind::boolean:
      return boolean() <=> other.boolean();
    case Kind::float32:
    case Kind::float64:
      if (real() < other.real()) return std::weak_ordering::less;
      return real() > other.real() ? std::weak_ordering::greater : std::isnan(real()) <=> std::isnan(other.real());
    case Kind::decimal:
      return decimal() <=> other.decimal();
    case Kind::string:
    case Kind::binary:
      return text() <=> other.text();
    default:
      return integer() <=> other.integer();
  }
}

}  // namespace freshet::compute
