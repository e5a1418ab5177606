#include "engine/columns/json_text.h"

#include <simdutf.h>

#include <cmath>

#include "engine/base/text.h"
#include "engine/values/print.h"

namespace freshet {
namespace {

void append_leaf(std::string& out, const Type& type, const Column& column, size_t row, bool force_quotes,
                 JsonStyle style) {
  if (type.kind == Kind::string) {
    // Another engine's table may hold any bytes in a string.
    const std::string_view text = column.text(row);
    const bool is_utf8 = simdutf::validate_utf8(text.data(), text.size());
    return is_utf8 ? append_json_string(out, text) : append_json_string(out, escape_bytes(text));
  }
  if (type.kind == Kind::binary) {
    const std::string_view bytes = column.text(row);
    std::string encoded(simdutf::base64_length_from_binary(bytes.size()), '\0');
    simdutf::binary_to_base64(bytes.data(), bytes.size(), encoded.data());
    return append_json_string(out, encoded);
  }
  const Scalar value = column.scalar(row);
  const bool quoted = force_quotes || is_time(type.kind) ||
                      (is_real(type.kind) && style != JsonStyle::compact && !std::isfinite(value.real));
  if (quoted) out += '"';
  append_scalar(out, type.scalar(), value);
  if (quoted) out += '"';
  if (!quoted && style == JsonStyle::marked && type.kind == Kind::decimal && type.scale > 0) out += "E0";
}

}  // namespace

void append_json(std::string& out, const Type& type, const Column& column, size_t row, JsonStyle style) {
  if (type.kind == Kind::null || !column.is_valid(row)) {
    out += "null";
    return;
  }
  if (!is_nested(type.kind)) return append_leaf(out, type, column, row, false, style);

  out += type.kind == Kind::array ? '[' : '{';
  const size_t start = out.size();
  const auto separate = [&] {
    if (out.size() > start) out += ',';
  };
  if (type.kind == Kind::structure) {
    for (size_t index = 0; index < type.fields.size(); ++index) {
      if (style == JsonStyle::compact && !column.children[index].is_valid(row)) continue;
      separate();
      append_json_string(out, type.fields[index].name);
      append_json(out += ':', type.fields[index].type, column.children[index], row, style);
    }
  } else {
    for (size_t entry = column.offset(row); entry < column.offset(row + 1); ++entry) {
      separate();
      if (type.kind == Kind::map) {
        if (is_nested(type.fields[0].type.kind)) {
          std::string key;
          append_json(key, type.fields[0].type, column.children[0], entry,
                      style == JsonStyle::marked ? JsonStyle::display : style);
          append_json_string(out, key);
        } else {
          append_leaf(out, type.fields[0].type, column.children[0], entry, true, style);
        }
        out += ':';
      }
      append_json(out, type.fields.back().type, column.children.back(), entry, style);
    }
  }
  out += type.kind == Kind::array ? ']' : '}';
}

}  // namespace freshet
