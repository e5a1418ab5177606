#include "engine/delta/merge/cells.h"

#include <array>
#include <bit>
#include <limits>
#include <utility>

#include "engine/columns/bulk.h"

namespace freshet {
namespace {

/// `value_width` without a call.
const auto kWidths = [] {
  std::array<uint8_t, std::to_underlying(Kind::map) + 1> widths{};
  for (size_t kind = 0; kind < widths.size(); ++kind) widths[kind] = value_width(static_cast<Kind>(kind));
  return widths;
}();

template <typename T>
T load(std::string_view bytes) {
  T value;
  std::memcpy(&value, bytes.data(), sizeof value);  // NOLINT(bugprone-suspicious-stringview-data-usage)
  return value;
}

void append_value(Buffer& out, std::string_view value) {
  if (value.size() < kLongCell - kEmptyCell) {
    out.push(static_cast<uint8_t>(value.size() + kEmptyCell));
  } else {
    out.push(kLongCell);
    out.push(static_cast<uint32_t>(value.size()));
  }
  out.append(value);
}

/// The value is the cells of the fields, of the elements, or of each key and value.
void append_nested(Buffer& out, const Column& column, size_t row) {
  out.push(kLongCell);
  out.push(uint32_t{0});
  const size_t start = out.size();
  if (column.kind == Kind::structure) {
    append_cells(out, column, row);
  } else {
    for (size_t entry = column.offset(row); entry < column.offset(row + 1); ++entry) append_cells(out, column, entry);
  }
  check_offset_range(out.size() - start);
  const auto size = static_cast<uint32_t>(out.size() - start);
  std::memcpy(out.data() + start - sizeof size, &size, sizeof size);
}

template <typename T>
T ordered(std::string_view value, bool is_real) {
  const T bits = load<T>(value);
  return is_real && bits < 0 ? bits ^ std::numeric_limits<T>::max() : bits;
}

/// A number of the value's own width that sorts as it does.
Int128 rank_of(Kind kind, std::string_view value) {
  switch (value.size()) {
    case 8:
      return ordered<int64_t>(value, kind == Kind::float64);
    case 4:
      return ordered<int32_t>(value, kind == Kind::float32);
    case 2:
      return load<int16_t>(value);
    case 1:
      return load<int8_t>(value);
    default:
      return load<Int128>(value);
  }
}

void append_text_key(Buffer& out, std::string_view text) {
  for (size_t zero = 0; (zero = text.find('\0')) != std::string_view::npos; text.remove_prefix(zero + 1)) {
    out.append(text.substr(0, zero + 1));
    out.push(uint8_t{1});
  }
  out.append(text);
  out.push(uint16_t{0});
}

}  // namespace

void split_cells(std::string_view row, std::vector<Cell>& cells) {
  cells.clear();
  while (!row.empty()) cells.push_back(take_cell(row));
}

std::string_view value_at(const Column& column, size_t row) {
  if (!column.is_valid(row)) return {};
  if (const size_t width = kWidths[std::to_underlying(column.kind)]) return {column.values.data() + row * width, width};
  if (column.kind != Kind::boolean) return column.text(row);
  return {Column::bit(column.values, row) ? "\1" : "\0", 1};
}

void append_cell(Buffer& out, const Column& column, size_t row) {
  if (!column.is_valid(row)) return out.push(kNullCell[0]);
  if (const size_t width = kWidths[std::to_underlying(column.kind)]) {
    char* cell = out.extend(1 + width);
    cell[0] = static_cast<char>(width + kEmptyCell);
    std::memcpy(cell + 1, column.values.data() + row * width, sizeof(Int128));  // Both are padded.
  } else if (is_nested(column.kind)) {
    append_nested(out, column, row);
  } else {
    append_value(out, value_at(column, row));
  }
}

void append_cells(Buffer& out, const Column& chunk, size_t row) {
  for (const Column& column : chunk.children) append_cell(out, column, row);
}

std::string cell_of(const Column& column, size_t row) {
  Buffer cell;
  append_cell(cell, column, row);
  return std::string(cell.view());
}

std::string cell_of(Kind kind, Scalar value) {
  Column column(Type::of(kind));
  column.append_scalar(value);
  return cell_of(column, 0);
}

std::string text_cell(std::string_view text) {
  Buffer cell;
  append_value(cell, text);
  return std::string(cell.view());
}

void append_to_column(Cell cell, Column& column) {
  if (!has_value(cell)) return column.append_nulls(1);
  std::string_view value = value_of(cell);
  switch (kWidths[std::to_underlying(column.kind)]) {
    case 8:
      return column.append(load<int64_t>(value));
    case 4:
      return column.append(load<int32_t>(value));
    case 2:
      return column.append(load<int16_t>(value));
    case 1:
      return column.append(load<int8_t>(value));
    case 16:
      return column.append(load<Int128>(value));
    default:
      break;
  }
  if (is_text(column.kind)) return column.append_text(value);
  if (column.kind == Kind::boolean) return column.append_boolean(value[0] != 0);
  if (column.kind == Kind::structure) return append_to_chunk(value, column);
  while (!value.empty()) {
    for (Column& child : column.children) append_to_column(take_cell(value), child);
  }
  column.end_entries(column.children.front().length);
}

void append_to_chunk(std::string_view row, Column& chunk) {
  for (Column& column : chunk.children) {
    column.pad_to(chunk.length);
    append_to_column(take_cell(row), column);
  }
  chunk.append_structure();
}

int compare_cells(Kind kind, Cell left, Cell right) {
  if (!has_value(left) || !has_value(right)) return int{has_value(left)} - int{has_value(right)};
  if (is_text(kind)) return value_of(left).compare(value_of(right));
  const Int128 first = rank_of(kind, value_of(left));
  const Int128 second = rank_of(kind, value_of(right));
  return int{first > second} - int{first < second};
}

void append_key(Buffer& out, Kind kind, Cell cell) {
  out.push(has_value(cell));
  if (!has_value(cell)) return;
  const std::string_view value = value_of(cell);
  if (is_text(kind)) return append_text_key(out, value);
  __extension__ using Bits = unsigned __int128;
  const Bits bits = (static_cast<Bits>(rank_of(kind, value)) << (128 - 8 * value.size())) ^ (Bits{1} << 127);
  const std::array words = {std::byteswap(static_cast<uint64_t>(bits >> 64)),
                            std::byteswap(static_cast<uint64_t>(bits))};
  std::memcpy(out.extend(value.size()), words.data(), sizeof words);
}

}  // namespace freshet
