#include "engine/formats/json/walk.h"

#include "engine/base/text.h"
#include "engine/columns/rows.h"
#include "engine/formats/json/parts.h"
#include "engine/schema/evidence.h"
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

namespace {

class Observer {
 public:
  Observer(RecordParser& parser, std::string_view record, uint64_t offset, const Repeats& repeats, Rows& rows)
      : parser_(parser), record_(record), offset_(offset), repeats_(repeats), rows_(rows) {}

  void object(ondemand::object object, Evidence& seen, size_t depth) {
    seen.object = true;
    std::vector<std::string_view> names;
    for (ondemand::field field : object) {
      const auto repeat = repeats_.find(field.key().raw());
      if (repeat != repeats_.end() && repeat->second.superseded) continue;
      const Position position{rows_.file_index(), offset_, static_cast<uint32_t>(field.key().raw() - record_.data())};
      std::string_view name;
      parser_.unescape(field.key(), name);
      names.push_back(name);
      value(field.value(), seen.add_member(name, 0, position), depth + 1);
    }
    seen.note_rivals(names);
  }

 private:
  void value(ondemand::value value, Evidence& seen, size_t depth) {
    const std::string_view token = without_space(value.raw_json_token());
    if (token.front() == '{') {
      seen.object = true;
      if (depth < kMaxDepth) object(value.get_object(), seen, depth);
    } else if (token.front() == '[') {
      seen.array = true;
      if (depth >= kMaxDepth) return;
      for (ondemand::value element : value.get_array()) this->value(element, seen.add_element(), depth + 1);
    } else if (token.front() == '"') {
      std::string_view text = token.substr(1, token.size() - 2);
      const ondemand::raw_json_string raw = value.get_raw_json_string();
      if (text.contains('\\')) parser_.unescape(raw, text);
      seen.add_value(rows_.values().classify(text, Origin::json_string), rows_.file_index());
    } else if (token != "null") {
      seen.add_value(rows_.values().classify(token, Origin::json_literal), rows_.file_index());
    }
  }

  RecordParser& parser_;
  std::string_view record_;
  uint64_t offset_;
  const Repeats& repeats_;
  Rows& rows_;
};

}  // namespace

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

void observe(RecordParser& parser, std::string_view record, uint64_t offset, const Repeats& repeats, Rows& rows) {
  parser.parse(record, [&](ondemand::object& object) {
    Observer(parser, record, offset, repeats, rows).object(object, rows.learn(), 0);
    return true;
  });
}

}  // namespace freshet
