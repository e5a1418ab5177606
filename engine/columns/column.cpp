#include "engine/columns/column.h"

#include <algorithm>
#include <bit>
#include <cstring>

namespace freshet {
namespace {

bool has_offsets(Kind kind) { return is_text(kind) || is_collection(kind); }

size_t bytes_for_bits(size_t bits) { return (bits + 7) / 8; }

/// A few values are written as a fixed number, into the padding, which takes neither a call nor a loop.
template <typename T>
[[gnu::always_inline]] inline void extend_with(Buffer& buffer, size_t size, T value) {
  if (size <= buffer.size()) return;
  const size_t added = size - buffer.size();
  char* out = buffer.extend(added);
  if (added > kPadding) return void(std::fill_n(reinterpret_cast<T*>(out), added / sizeof(T), value));
  using Lanes [[gnu::vector_size(16)]] = T;
  const Lanes lanes = Lanes{} + value;
#pragma GCC unroll 8
  for (size_t at = 0; at < kPadding; at += sizeof lanes) std::memcpy(out + at, &lanes, sizeof lanes);
}

/// The bits are padded.
[[gnu::always_inline]] inline void clear_bits(uint8_t* bits, size_t from, size_t to) {
  constexpr size_t kWordBits = 64;
  for (size_t count = 0; from < to; from += count) {
    count = std::min(to - from, kWordBits - from % kWordBits);
    uint8_t* at = bits + from / kWordBits * sizeof(uint64_t);
    uint64_t word = 0;
    std::memcpy(&word, at, sizeof word);
    word &= ~(UINT64_MAX >> (kWordBits - count) << from % kWordBits);
    std::memcpy(at, &word, sizeof word);
  }
}

template <typename T>
T load(const Buffer& values, size_t row) {
  T value;
  std::memcpy(&value, values.data() + row * sizeof(T), sizeof(T));
  return value;
}

template <typename T>
void gather(Buffer& to, const Buffer& from, std::span<const uint32_t> rows) {
  char* out = to.extend(rows.size() * sizeof(T));
  for (const uint32_t row : rows) {
    std::memcpy(out, from.data() + row * sizeof(T), sizeof(T));
    out += sizeof(T);
  }
}

void gather_texts(Column& to, const Column& from, std::span<const uint32_t> rows) {
  constexpr size_t kShort = 64;
  const auto* offsets = from.values.as<int32_t>();
  auto* ends = reinterpret_cast<int32_t*>(to.values.extend(rows.size() * sizeof(int32_t)));
  const size_t start = to.bytes.size();
  size_t end = start;
  for (const uint32_t row : rows) *ends++ = static_cast<int32_t>(end += offsets[row + 1] - offsets[row]);
  char* out = to.bytes.extend(end - start);
  const char* bytes = from.bytes.data();
  for (const uint32_t row : rows) {
    const size_t size = offsets[row + 1] - offsets[row];
    size <= kShort ? std::memcpy(out, bytes + offsets[row], kShort) : std::memcpy(out, bytes + offsets[row], size);
    out += size;
  }
}

}  // namespace

size_t value_width(Kind kind) {
  switch (kind) {
    case Kind::int8:
      return 1;
    case Kind::int16:
      return 2;
    case Kind::int32:
    case Kind::float32:
    case Kind::date:
      return 4;
    case Kind::int64:
    case Kind::float64:
    case Kind::timestamp:
    case Kind::timestamp_ntz:
      return 8;
    case Kind::decimal:
      return 16;
    default:
      return 0;
  }
}

Column::Column(const Type& type) : kind(type.kind) {
  if (has_offsets(kind)) values.push(int32_t{0});
  if (is_text(kind)) bytes.reserve(1);
  children.reserve(type.fields.size());
  for (const Field& field : type.fields) children.emplace_back(field.type);
}

Scalar Column::scalar(size_t row) const {
  switch (kind) {
    case Kind::boolean:
      return {.integer = bit(values, row) ? 1 : 0};
    case Kind::int8:
      return {.integer = load<int8_t>(values, row)};
    case Kind::int16:
      return {.integer = load<int16_t>(values, row)};
    case Kind::int32:
    case Kind::date:
      return {.integer = load<int32_t>(values, row)};
    case Kind::float32:
      return {.real = load<float>(values, row)};
    case Kind::float64:
      return {.real = load<double>(values, row)};
    case Kind::decimal:
      return {.decimal = load<Int128>(values, row)};
    default:
      return {.integer = load<int64_t>(values, row)};
  }
}

size_t Column::used_bytes() const {
  size_t total = validity.size() + values.size() + bytes.size();
  for (const Column& child : children) total += child.used_bytes();
  return total;
}

void Column::append_scalar(Scalar value) {
  switch (kind) {
    case Kind::boolean:
      return append_boolean(value.integer != 0);
    case Kind::int8:
      return append(static_cast<int8_t>(value.integer));
    case Kind::int16:
      return append(static_cast<int16_t>(value.integer));
    case Kind::int32:
    case Kind::date:
      return append(static_cast<int32_t>(value.integer));
    case Kind::float32:
      return append(static_cast<float>(value.real));
    case Kind::float64:
      return append(value.real);
    case Kind::decimal:
      return append(value.decimal);
    default:
      return append(value.integer);
  }
}

// Appending a value leaves the bitmap alone: it is extended with ones only when a null, or `seal`, needs it.
[[gnu::always_inline]] inline void Column::cover_validity(size_t rows) {
  constexpr size_t kAheadBytes = 32;
  if (rows > validity.size() * 8) extend_with(validity, bytes_for_bits(rows) + kAheadBytes, uint8_t{0xFF});
}

void Column::append_nulls(size_t count) {
  const size_t rows = length + count;
  cover_validity(rows);
  clear_bits(validity.as<uint8_t>(), length, rows);
  if (has_offsets(kind)) {
    extend_with(values, (rows + 1) * sizeof(int32_t), values.as<int32_t>()[length]);
  } else {
    extend_with(values, kind == Kind::boolean ? bytes_for_bits(rows) : rows * value_width(kind), uint8_t{0});
  }
  null_count += count;
  length = rows;
}

void Column::append_rows(const Column& from, std::span<const uint32_t> rows) {
  const size_t first = length;
  if (kind == Kind::structure) {
    for (size_t child = 0; child < children.size(); ++child) {
      children[child].pad_to(first);
      children[child].append_rows(from.children[child], rows);
    }
  } else if (is_collection(kind)) {
    std::vector<uint32_t> entries;
    for (const uint32_t row : rows) {
      for (size_t entry = from.offset(row); entry < from.offset(row + 1); ++entry) entries.push_back(entry);
      end_entries(offset(first) + entries.size());
    }
    for (size_t child = 0; child < children.size(); ++child) children[child].append_rows(from.children[child], entries);
  } else if (has_offsets(kind)) {
    gather_texts(*this, from, rows);
  } else if (kind == Kind::boolean) {
    for (const uint32_t row : rows) append_boolean(bit(from.values, row));
  } else if (const size_t width = value_width(kind); width == 8) {
    gather<int64_t>(values, from.values, rows);
  } else if (width == 4) {
    gather<int32_t>(values, from.values, rows);
  } else if (width != 0) {
    for (const uint32_t row : rows) values.append({from.values.data() + row * width, width});
  }
  length = first + rows.size();

  if (from.null_count == 0) return;
  cover_validity(length);
  auto* bits = validity.as<uint8_t>();
  size_t nulls = 0;
  for (size_t at = first; const uint32_t row : rows) {
    const unsigned is_null = bit(from.validity, row) ? 0 : 1;
    bits[at / 8] &= static_cast<uint8_t>(~(is_null << at % 8));
    nulls += is_null;
    ++at;
  }
  null_count += nulls;
}

void Column::truncate(size_t rows) {
  rows = std::min(rows, length);
  if (rows == 0) null_count = 0;
  for (size_t row = rows; null_count > 0 && row < std::min(length, validity.size() * 8); ++row) {
    null_count -= bit(validity, row) ? 0 : 1;
  }
  length = rows;

  // Bits past the last row go back to what appending expects: valid, and false.
  const auto spare_bits = static_cast<uint8_t>(0xFF << (rows % 8));
  validity.resize(std::min(validity.size(), bytes_for_bits(rows)));
  if (validity.size() * 8 > rows) validity.as<uint8_t>()[rows / 8] |= spare_bits;
  if (kind == Kind::boolean) {
    values.resize(bytes_for_bits(rows));
    if (rows % 8 != 0) values.as<uint8_t>()[rows / 8] &= ~spare_bits;
  } else {
    values.resize(has_offsets(kind) ? (rows + 1) * sizeof(int32_t) : rows * value_width(kind));
  }
  if (is_text(kind)) bytes.resize(offset(rows));
  for (Column& child : children) child.truncate(kind == Kind::structure ? rows : offset(rows));
}

void Column::seal() {
  if (null_count > 0) cover_validity(length);
  for (Column& child : children) {
    child.pad_to(kind == Kind::structure ? length : offset(length));
    child.seal();
  }
}

}  // namespace freshet
