#include "engine/connectors/changes.h"

#include <algorithm>

#include "engine/base/text.h"

namespace freshet {

void Changes::rescue(size_t row, std::string_view column, std::string_view json) {
  auto place = std::ranges::lower_bound(rescued, row, {}, &Rescued::row);
  if (place == rescued.end() || place->row != row) place = rescued.insert(place, {static_cast<uint32_t>(row)});
  if (!place->members.empty()) place->members += ',';
  append_json_string(place->members, column);
  (place->members += ':') += json;
}

void Changes::rescue_text(size_t row, std::string_view column, std::string_view text) {
  std::string json;
  append_json_string(json, text);
  rescue(row, column, json);
}

}  // namespace freshet
