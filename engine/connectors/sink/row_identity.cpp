#include "engine/connectors/sink/row_identity.h"

#include <xxhash.h>

#include <algorithm>

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/columns/json_text.h"
#include "engine/formats/json/parts.h"
#include "engine/schema/names.h"

namespace freshet {

// A column that the table did not have yet says nothing of whether it has a row.
RowIdentity::RowIdentity(const SyncSchema& schema, bool is_scan) : schema_(schema) {
  if (schema.keeping != Keeping::append) {
    ordered_ = schema.key;
    return;
  }
  if (!is_scan && (schema.key.empty() || !schema.sequence)) return;
  const auto counts = [&](size_t column) { return !std::ranges::contains(schema.gained, column); };
  if (schema.sequence && counts(*schema.sequence)) ordered_.push_back(*schema.sequence);
  for (const size_t column : schema.active) {
    if (!counts(column) || std::ranges::contains(ordered_, column)) continue;
    (std::ranges::contains(schema.key, column) ? ordered_ : hashed_).push_back(column);
  }
}

// Keys such as infinity and -infinity are both null in their column.
void RowIdentity::append_rescued(Buffer& key, size_t column, std::span<const Cell> cells) const {
  std::string text;
  if (schema_.rescued && has_value(cells[*schema_.rescued])) {
    for (const JsonPart& part : json_parts(value_of(cells[*schema_.rescued]))) {
      if (part.name == source_name(schema_.type.fields[column])) text = part.json;
    }
  }
  append_key(key, Kind::string, text_cell(text));
}

void RowIdentity::append(Buffer& key, std::span<const Cell> cells) const {
  for (const size_t column : ordered_) {
    append_key(key, schema_.kind_of(column), cells[column]);
    if (!has_value(cells[column])) append_rescued(key, column, cells);
  }
  if (hashed_.empty()) return;
  const size_t start = key.size();
  for (const size_t column : hashed_) key.append(cells[column]);
  const XXH128_hash_t hash = XXH3_128bits(key.data() + start, key.size() - start);
  key.resize(start);
  key.push(hash);
}

void fail_repeated_key(const SyncSchema& schema, std::span<const Cell> key) {
  std::string values;
  for (size_t part = 0; part < key.size(); ++part) {
    const Field& field = schema.type.fields[schema.key[part]];
    Column value(field.type);
    append_to_column(key[part], value);
    value.seal();
    values += formatted("{}{} = ", part == 0 ? "" : ", ", source_name(field));
    append_json(values, field.type, value, 0, JsonStyle::display);
  }
  fail(
      "the key is not unique: the source has several rows with {}. Nothing was stored; name columns that tell the rows "
      "apart with --key, or keep every row with --scd append",
      excerpt(values, 300));
}

}  // namespace freshet
