#include "engine/connectors/postgres/row_batch.h"

#include <algorithm>

#include "engine/base/text.h"
#include "engine/columns/json_text.h"

namespace freshet::postgres {

void RowBatch::rescue_misfit(uint32_t row, size_t index) {
  changes_.rescue_text(row, columns_.fields[index].name, scalars_.misfit());
}

void RowBatch::put_array(uint32_t row, size_t index, const ValueType& type, Format format, std::string_view value) {
  format == Format::binary ? array_.read_binary(value) : array_.read_text(value, type.delimiter);
  if (append_array(type, format, changes_.rows.children[index])) return;
  changes_.rescue(row, columns_.fields[index].name, array_json(type, format));
}

bool RowBatch::append_array(const ValueType& type, Format format, Column& column) {
  if (array_.dimensions.empty()) {
    column.end_entries(column.offset(column.length));
    return true;
  }
  if (array_.dimensions.size() != type.dimensions || !array_.starts_at_one()) return false;

  Column* leaves = &column;
  while (leaves->kind == Kind::array) leaves = &leaves->children[0];
  const size_t start = leaves->length;
  for (const std::optional<std::string_view>& element : array_.elements) {
    if (!element) {
      leaves->append_nulls(1);
    } else if (!scalars_.append(type, format, *element, *leaves)) {
      leaves->truncate(start);
      return false;
    }
  }
  Column* level = &column;
  size_t count = 1;
  for (const ArrayValue::Dimension& dimension : array_.dimensions) {
    for (size_t done = 0; done < count; ++done) level->end_entries(level->offset(level->length) + dimension.size);
    count *= dimension.size;
    level = &level->children[0];
  }
  return true;
}

std::string RowBatch::array_json(const ValueType& type, Format format) {
  const Type element_type = Type::of(type.scalar);
  Column scratch(element_type);
  const auto edges_at = [&](size_t index) {
    size_t edges = 0;
    for (auto level = array_.dimensions.rbegin(); level != array_.dimensions.rend() && index % level->size == 0;
         ++level) {
      index /= level->size;
      ++edges;
    }
    return edges;
  };
  std::string json;
  for (size_t index = 0; const std::optional<std::string_view>& element : array_.elements) {
    json.append(index == 0 ? "" : ",").append(edges_at(index), '[');
    scratch.truncate(0);
    if (!element) {
      json += "null";
    } else if (scalars_.append(type, format, *element, scratch)) {
      append_json(json, element_type, scratch, 0, JsonStyle::display);
    } else {
      append_json_string(json, scalars_.misfit());
    }
    json.append(edges_at(++index), ']');
  }
  if (array_.starts_at_one()) return json;
  std::string bounds;
  for (const ArrayValue::Dimension& dimension : array_.dimensions) {
    bounds.append(bounds.empty() ? "" : ",").append(std::to_string(dimension.lower_bound));
  }
  return R"({"lower_bounds":[)" + bounds + R"(],"values":)" + json + '}';
}

}  // namespace freshet::postgres
