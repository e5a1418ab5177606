#include "engine/formats/json/parts.h"

#include "engine/formats/json/record_parser.h"

namespace freshet {

std::vector<JsonPart> json_parts(std::string_view json) {
  thread_local RecordParser parser(true);
  std::vector<JsonPart> parts;
  const auto members = [&](ondemand::object& object) {
    for (auto entry : object) {
      ondemand::field field;
      std::string_view name;
      if (parser.failed(std::move(entry).get(field)) || !parser.unescape(field.key(), name)) return false;
      if (!parser.copy(field.value(), parts.emplace_back(std::string(name)).json, 0)) return false;
    }
    return true;
  };
  // The parser takes objects, so an array is wrapped in one.
  const auto elements = [&](ondemand::object& wrapper) {
    for (auto only : wrapper) {
      ondemand::array array;
      if (parser.failed(only.value().get(array))) return false;
      for (auto entry : array) {
        ondemand::value element;
        if (parser.failed(std::move(entry).get(element)) || !parser.copy(element, parts.emplace_back().json, 0))
          return false;
      }
    }
    return true;
  };
  const bool valid = json.starts_with('[') ? parser.parse(Buffer("{\"\":" + std::string(json) + "}").view(), elements)
                                           : parser.parse(Buffer(json).view(), members);
  return valid ? parts : std::vector<JsonPart>();
}

}  // namespace freshet
