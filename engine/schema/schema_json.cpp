// Delta's JSON form of a schema.

#include <algorithm>
#include <nlohmann/json.hpp>

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/schema/type_names.h"
#include "engine/schema/type_text.h"

namespace freshet {
namespace {

using Json = nlohmann::ordered_json;

/// Its value says how many arrays and maps lie between the field and its stand-in type.
constexpr const char* kUntypedKey = "freshet.untyped";

Json type_to_json(const Type& type);

Json field_to_json(const Field& field) {
  Json metadata = Json::object();
  for (const auto& [key, value] : field.metadata) metadata[key] = Json::parse(value);
  int steps = 0;
  const Type* inner = &field.type;
  for (; !inner->untyped && is_collection(inner->kind); ++steps) inner = &inner->fields.back().type;
  if (inner->untyped || inner->kind == Kind::null) metadata[kUntypedKey] = steps;
  return {
      {"name", field.name}, {"type", type_to_json(field.type)}, {"nullable", field.nullable}, {"metadata", metadata}};
}

Json type_to_json(const Type& type) {
  switch (type.kind) {
    case Kind::decimal:
      return formatted("decimal({},{})", type.precision, type.scale);
    case Kind::array:
      return {{"type", "array"},
              {"elementType", type_to_json(type.fields[0].type)},
              {"containsNull", type.fields[0].nullable}};
    case Kind::map:
      return {{"type", "map"},
              {"keyType", type_to_json(type.fields[0].type)},
              {"valueType", type_to_json(type.fields[1].type)},
              {"valueContainsNull", type.fields[1].nullable}};
    case Kind::structure: {
      Json fields = Json::array();
      for (const Field& field : type.fields) fields.push_back(field_to_json(field));
      return {{"type", "struct"}, {"fields", std::move(fields)}};
    }
    default:
      return std::ranges::find(kTypeNames, type.kind, &TypeName::kind)->delta;
  }
}

Type type_from_json(const Json& json, const std::string& column, size_t depth);

Field field_from_json(const Json& json, size_t depth) {
  Field field{json.at("name").get<std::string>()};
  field.type = type_from_json(json.at("type"), field.name, depth);
  field.nullable = json.value("nullable", true);
  const Json metadata = json.value("metadata", Json::object());
  for (const auto& [key, value] : metadata.items()) {
    if (key != kUntypedKey) {
      field.metadata[key] = value.dump();
      continue;
    }
    Type* inner = &field.type;
    for (int steps = value.get<int>(); steps > 0 && is_collection(inner->kind); --steps)
      inner = &inner->fields.back().type;
    inner->untyped = inner->kind == Kind::string || inner->kind == Kind::map;
  }
  return field;
}

Type scalar_from_name(const std::string& name, const std::string& column) {
  if (name.starts_with("decimal")) return parse_hints("x " + name).front().type;
  const auto* known = std::ranges::find(kTypeNames, name, &TypeName::delta);
  if (known == kTypeNames.end()) {
    fail("the column '{}' has the type {}, which Freshet cannot write", printable(column), excerpt(name));
  }
  return Type::of(known->kind);
}

Type type_from_json(const Json& json, const std::string& column, size_t depth) {
  constexpr size_t kDeepest = 256;
  if (depth > kDeepest) fail("the column '{}' is nested more than {} levels deep", printable(column), kDeepest);
  if (json.is_string()) return scalar_from_name(json.get<std::string>(), column);
  const auto kind = json.at("type").get<std::string>();
  const auto inner = [&](const char* key) { return type_from_json(json.at(key), column, depth + 1); };
  Type type = Type::structure({});
  if (kind == "array") {
    type = Type::array(inner("elementType"));
    type.fields[0].nullable = json.value("containsNull", true);
  } else if (kind == "map") {
    type = Type::map(inner("keyType"), inner("valueType"));
    type.fields[1].nullable = json.value("valueContainsNull", true);
  } else {
    for (const Json& field : json.at("fields")) type.fields.push_back(field_from_json(field, depth + 1));
  }
  return type;
}

}  // namespace

std::string schema_to_json(const Type& schema) { return type_to_json(schema).dump(); }

Type schema_from_json(std::string_view json) {
  try {
    Type schema = type_from_json(Json::parse(json), "", 0);
    if (schema.kind != Kind::structure) fail("cannot read the schema: it is not a struct");
    return schema;
  } catch (const Json::exception& error) {
    fail("cannot read the schema: {}", printable(error.what()));
  }
}

}  // namespace freshet
