#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "engine/base/buffer.h"
#include "engine/schema/type.h"

namespace freshet {

/// Bytes of one value of a fixed-width kind; 0 for booleans, which take a bit, and for all other kinds.
size_t value_width(Kind kind);

/// Some rows of one column in Arrow's layout, and the means to append to them. A chunk of a table is a Column of
/// Kind::structure, whose children stand in the order of its Type's fields.
///
/// While rows are appended, a structure's children may be shorter than it is: the rows they lack are null. `seal`
/// fills those in, and only a sealed column may be read.
class Column {
 public:
  explicit Column(const Type& type);

  Kind kind = Kind::null;
  size_t length = 0;
  size_t null_count = 0;
  /// A bit a row, least significant first, set for a value. Meaningful only if null_count > 0.
  Buffer validity;
  /// Fixed-width values (decimals in 16 bytes, booleans in a bit), zero under a null. For strings, binaries, arrays and
  /// maps, length + 1 offsets of int32_t, starting at 0.
  Buffer values;
  /// The contents of strings and binaries.
  Buffer bytes;
  /// A structure's fields, as long as it is and null wherever it is; an array's elements; a map's keys and values.
  std::vector<Column> children;

  bool is_valid(size_t row) const { return null_count == 0 || bit(validity, row); }
  size_t offset(size_t row) const { return static_cast<size_t>(values.as<int32_t>()[row]); }
  std::string_view text(size_t row) const { return {bytes.data() + offset(row), offset(row + 1) - offset(row)}; }
  /// The value of a fixed-width or boolean column.
  Scalar scalar(size_t row) const;
  /// Bytes in use, with the children's.
  size_t used_bytes() const;

  template <typename T>
  [[gnu::always_inline]] void append(T value) {
    ++length;  // First, since the compiler must assume that storing the value changes any member.
    values.push(value);
  }
  [[gnu::always_inline]] void append_boolean(bool value) {
    const size_t row = length++;
    values.resize(row / 8 + 1);
    uint8_t& byte = values.as<uint8_t>()[row / 8];
    byte = static_cast<uint8_t>((byte & ((1U << (row % 8)) - 1)) | static_cast<unsigned>(value) << (row % 8));
  }
  void append_scalar(Scalar value);
  void append_text(std::string_view value) {
    bytes.append(value);
    append(static_cast<int32_t>(bytes.size()));
  }
  /// The same for a value that kPadding readable bytes follow. A short one is copied without a call.
  [[gnu::always_inline]] void append_padded(std::string_view value) {
    constexpr size_t kShort = 48;
    if (value.size() > kShort) return append_text(value);
    char* out = bytes.extend(value.size());
    append(static_cast<int32_t>(bytes.size()));
    std::memcpy(out, value.data(), kShort);
  }
  /// Ends an array or map whose children now hold `entries` rows in all.
  [[gnu::always_inline]] void end_entries(size_t entries) { append(static_cast<int32_t>(entries)); }
  /// Adds a row to a structure. Its children are appended to on their own.
  void append_structure() { ++length; }
  /// Appends nulls until there are `rows` rows.
  [[gnu::always_inline]] void pad_to(size_t rows) {
    if (length < rows) [[unlikely]]
      append_nulls(rows - length);
  }
  void append_nulls(size_t count);
  /// Appends these rows of a sealed column of the same type.
  void append_rows(const Column& from, std::span<const uint32_t> rows);

  /// Cuts back to at most `rows` rows, and drops whatever the children hold past them.
  void truncate(size_t rows);
  /// Makes the column readable. Appending may go on afterwards.
  void seal();

  static bool bit(const Buffer& bits, size_t index) {
    return ((bits.as<uint8_t>()[index / 8] >> (index % 8)) & 1) != 0;
  }

 private:
  void cover_validity(size_t rows);
};

}  // namespace freshet
