#pragma once

// Values as a stream's state holds them. Each says what it is, and a struct's fields go by name, so state that was
// written under one schema can be read under a later one.

#include <span>

#include "engine/columns/column.h"
#include "engine/ledger/wire.h"

namespace freshet {

/// Writes one value of a sealed column.
void write_value(WireWriter& out, const Type& type, const Column& column, size_t row);

/// The same, so that equal values give equal bytes: in any types that `are_comparable`, for both zeros, and for all
/// NaNs.
void write_key(WireWriter& out, const Type& type, const Column& column, size_t row);

/// Writes a key of several columns, which are as the first fields of `type`.
inline void write_keys(WireWriter& out, const Type& type, std::span<const Column* const> columns, size_t row) {
  for (size_t index = 0; index < columns.size(); ++index) write_key(out, type.fields[index].type, *columns[index], row);
}

/// Appends what either wrote. Throws if the value does not survive `type`.
void read_value(WireReader& in, const Type& type, Column& column);

/// Short for one that fits 64 bits.
void write_wide(WireWriter& out, Int128 value);
Int128 read_wide(WireReader& in);

bool are_comparable(const Type& left, const Type& right);

}  // namespace freshet
