#pragma once

#include <cstddef>
#include <string>

#include "engine/columns/column.h"

namespace freshet {

enum class JsonStyle {
  /// Strict JSON with every field: NaN and the infinities are strings.
  display,
  /// The same, but a decimal with a fraction ends in `E0`, as no double does, so that a reader can keep it exact.
  marked,
  /// For reading back by our parser: null fields are left out, and NaN and the infinities are bare.
  compact,
};

/// Appends one value of a sealed column as JSON. Maps are objects and binaries are base64.
void append_json(std::string& out, const Type& type, const Column& column, size_t row, JsonStyle style);

}  // namespace freshet
