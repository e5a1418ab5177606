#include "engine/flows/catalog/columns.h"

#include <algorithm>
#include <map>

#include "engine/base/ascii.h"
#include "engine/base/formatted.h"
#include "engine/base/text.h"
#include "engine/schema/type_text.h"

namespace freshet::unity {
namespace {

/// As Spark's `catalogString`.
std::string catalog_string(const Type& type) {
  const auto inner = [&](size_t index) { return catalog_string(type.fields[index].type); };
  if (type.kind == Kind::array) return formatted("array<{}>", inner(0));
  if (type.kind == Kind::map) return formatted("map<{},{}>", inner(0), inner(1));
  if (type.kind == Kind::decimal) return formatted("decimal({},{})", type.precision, type.scale);
  if (type.kind != Kind::structure) return fold_case(type_text(type));
  std::string text;
  for (const Field& field : type.fields) {
    text += formatted("{}{}:{}", text.empty() ? "" : ",", field.name, catalog_string(field.type));
  }
  return formatted("struct<{}>", text);
}

/// Delta's name for a type without its parameters, in capitals, but for `integer`.
std::string type_name_of(const Json& type) {
  std::string name = type.is_string() ? type.get<std::string>() : text_at(type, "type");
  name = name == "integer" ? "int" : name.substr(0, name.find('('));
  std::ranges::transform(name, name.begin(), ascii_upper);
  return name;
}

/// The API for Delta clients spells `elementType` as `element-type`, and so on. Metadata stays as it is.
Json with_dashed_keys(const Json& type) {
  if (!type.is_structured()) return type;
  Json dashed = type.is_array() ? Json::array() : Json::object();
  for (const auto& item : type.items()) {
    if (type.is_array()) {
      dashed.push_back(with_dashed_keys(item.value()));
      continue;
    }
    std::string key;
    for (const char c : item.key()) key.append(c == ascii_lower(c) ? "" : "-") += ascii_lower(c);
    dashed[key] = key == "metadata" ? item.value() : with_dashed_keys(item.value());
  }
  return dashed;
}

std::map<std::string, const Json*> columns_by_name(const Json& entry) {
  std::map<std::string, const Json*> columns;
  for (const Json& column : value_at(entry, "columns")) columns[fold_case(text_at(column, "name"))] = &column;
  return columns;
}

/// Engines spell `type_text` in several ways, and add metadata of their own to `type_json`, so either may agree.
bool is_same_column(const Json& ours, const Json& theirs) {
  const auto field = [](const Json& column) { return Json::parse(text_at(column, "type_json"), nullptr, false); };
  const auto agree = [&](const char* key) { return value_at(ours, key) == value_at(theirs, key); };
  return agree("position") && agree("partition_index") &&
         (value_at(ours, "nullable") == false) == (value_at(theirs, "nullable") == false) &&
         (equals_ignoring_case(text_at(ours, "type_text"), text_at(theirs, "type_text")) ||
          value_at(field(ours), "type") == value_at(field(theirs), "type"));
}

}  // namespace

TableColumns::TableColumns(const std::string& schema_json, std::vector<std::string> partition_columns,
                           const Json& entry)
    : schema_(Json::parse(schema_json)), partition_columns_(std::move(partition_columns)) {
  const auto known = columns_by_name(entry);
  for (Json& field : schema_.at("fields")) {
    if (!value_at(field, "metadata").is_object()) field["metadata"] = Json::object();
    const auto column = known.find(fold_case(text_at(field, "name")));
    const std::string comment = column == known.end() ? "" : text_at(*column->second, "comment");
    if (!comment.empty()) field["metadata"]["comment"] = comment;
  }
}

Json TableColumns::infos() const {
  const Type schema = schema_from_json(schema_.dump());
  Json infos = Json::array();
  for (const Json& field : schema_.at("fields")) {
    const Field& typed = schema.fields.at(infos.size());
    Json info = {{"name", typed.name},
                 {"type_name", type_name_of(field.at("type"))},
                 {"type_text", catalog_string(typed.type)},
                 {"type_json", field.dump()},
                 {"position", infos.size()},
                 {"nullable", typed.nullable}};
    if (typed.type.kind == Kind::decimal) {
      info["type_precision"] = typed.type.precision;
      info["type_scale"] = typed.type.scale;
    }
    const auto partition = std::ranges::find(partition_columns_, fold_case(typed.name), fold_case);
    if (partition != partition_columns_.end()) info["partition_index"] = partition - partition_columns_.begin();
    if (const std::string comment = text_at(field.at("metadata"), "comment"); !comment.empty())
      info["comment"] = comment;
    infos.push_back(std::move(info));
  }
  return infos;
}

Json TableColumns::updates() const {
  Json updates = Json::array();
  updates.push_back({{"action", "set-columns"}, {"columns", with_dashed_keys(schema_)}});
  if (!partition_columns_.empty()) {
    updates.push_back({{"action", "set-partition-columns"}, {"partition-columns", partition_columns_}});
  }
  return updates;
}

bool TableColumns::are_in(const Json& entry) const {
  const auto known = columns_by_name(entry);
  const Json ours = infos();
  return known.size() == ours.size() && std::ranges::all_of(ours, [&](const Json& column) {
           const auto theirs = known.find(fold_case(text_at(column, "name")));
           return theirs != known.end() && is_same_column(column, *theirs->second);
         });
}

}  // namespace freshet::unity
