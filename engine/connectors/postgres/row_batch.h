#pragma once

#include <string>
#include <string_view>

#include "engine/base/units.h"
#include "engine/connectors/changes.h"
#include "engine/connectors/postgres/array_value.h"
#include "engine/connectors/postgres/scalar_decoder.h"

namespace freshet::postgres {

/// Fills Changes with the server's values, and rescues those that their columns cannot hold.
class RowBatch {
 public:
  RowBatch(Type columns, bool text_is_unchecked)
      : columns_(std::move(columns)), changes_(columns_), scalars_(text_is_unchecked) {}

  Changes& changes() { return changes_; }

  /// Adds a row of nulls, for which the server sent so many bytes, and gives its number.
  uint32_t add_row(size_t bytes) {
    // A null takes a byte of the log, and up to 16 in its column.
    bytes_ += bytes + 4 * columns_.fields.size();
    changes_.rows.append_structure();
    return static_cast<uint32_t>(changes_.rows.length - 1);
  }
  /// Each column takes its rows in order.
  void put(uint32_t row, size_t index, const ValueType& type, Format format, std::string_view value) {
    Column& column = changes_.rows.children[index];
    column.pad_to(row);
    if (type.dimensions > 0) return put_array(row, index, type, format, value);
    if (!scalars_.append(type, format, value, column)) [[unlikely]]
      rescue_misfit(row, index);
  }

  bool is_full() const { return bytes_ >= kFullBytes; }
  /// Gives the rows to `take`, if there are any, and starts over.
  void flush(const auto& take) {
    changes_.hand_to(take);
    bytes_ = 0;
  }

 private:
  static constexpr size_t kFullBytes = 768 * kKiB;

  void put_array(uint32_t row, size_t index, const ValueType& type, Format format, std::string_view value);
  bool append_array(const ValueType& type, Format format, Column& column);
  std::string array_json(const ValueType& type, Format format);
  void rescue_misfit(uint32_t row, size_t index);

  Type columns_;
  Changes changes_;
  ScalarDecoder scalars_;
  ArrayValue array_;
  size_t bytes_ = 0;
};

}  // namespace freshet::postgres
