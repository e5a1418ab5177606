#include "engine/formats/json/record_parser.h"

#include <utility>

#include "engine/values/plain.h"

namespace freshet {

bool RecordParser::is_literal(std::string_view token) {
  if (is_json_literal(token) && (non_numeric_numbers_ || !(token.ends_with('N') || token.ends_with('y')))) return true;
  bad_token = token;
  return !failed(simdjson::NUMBER_ERROR);
}

bool RecordParser::open(std::string_view json, ondemand::document& document) {
  // Unescaping never lengthens, and a record's strings are each unescaped at most once a walk.
  unescaped_.reserve(json.size() + 1);
  next_unescaped_ = unescaped_.as<uint8_t>();
  error = parser_.iterate(json.data(), json.size(), json.size() + kPadding).get(document);
  return error == simdjson::SUCCESS;
}

bool RecordParser::copy(std::string_view object_or_array, std::string& out, size_t depth) {
  ondemand::document document;
  ondemand::value value;
  return open(object_or_array, document) && !failed(document.get_value().get(value)) && copy(value, out, depth) &&
         document.at_end();
}

bool RecordParser::copy(ondemand::object& object, std::string& out, size_t depth, Repeats* repeats) {
  std::unordered_map<std::string_view, const char*> latest;
  out += '{';
  for (auto entry : object) {
    ondemand::field field;
    std::string_view name;
    if (failed(std::move(entry).get(field)) || !unescape(field.key(), name)) return false;
    if (repeats != nullptr) {
      if (const char* earlier = std::exchange(latest[name], field.key().raw())) {
        (*repeats)[earlier].superseded = true;
        (*repeats)[field.key().raw()] = {(*repeats)[earlier].nth + 1};
      }
    }
    if (out.back() != '{') out += ',';
    ((out += '"') += escaped_key(field.key().raw())) += "\":";
    if (!copy(field.value(), out, depth + 1, repeats)) return false;
  }
  out += '}';
  return true;
}

bool RecordParser::copy(ondemand::value value, std::string& out, size_t depth, Repeats* repeats) {
  const char first = *value.raw_json_token().data();
  if ((first == '{' || first == '[') && depth >= kMaxJsonDepth) return !failed(simdjson::DEPTH_ERROR);
  if (first == '{') {
    ondemand::object object;
    return !failed(value.get_object().get(object)) && copy(object, out, depth, repeats);
  }
  if (first == '[') {
    ondemand::array array;
    if (failed(value.get_array().get(array))) return false;
    out += '[';
    for (auto entry : array) {
      ondemand::value element;
      if (out.back() != '[') out += ',';
      if (failed(std::move(entry).get(element)) || !copy(element, out, depth + 1, repeats)) return false;
    }
    out += ']';
    return true;
  }
  if (first == ',' || first == ':' || first == '}' || first == ']') return !failed(simdjson::TAPE_ERROR);
  const std::string_view token = without_space(value.raw_json_token());
  if (first == '"') {
    ondemand::raw_json_string raw;
    std::string_view text;
    if (failed(value.get_raw_json_string().get(raw)) || (token.contains('\\') && !unescape(raw, text))) return false;
  } else if (token != "null" && !is_literal(token)) {
    return false;
  }
  out += token;
  return true;
}

}  // namespace freshet
