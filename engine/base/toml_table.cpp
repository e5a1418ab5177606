#include "engine/base/toml_table.h"

#include <toml++/toml.h>

#include <algorithm>
#include <map>
#include <sstream>
#include <utility>

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/base/units.h"

namespace freshet {

struct TomlTable::Node {
  /// Shares ownership of the whole document.
  std::shared_ptr<const toml::table> table;
  std::string origin;
  /// Values of the same document that stand in for the table's own. Null hides a key.
  std::map<std::string, const toml::node*, std::less<>> replaced;

  toml::node_view<const toml::node> at(std::string_view key) const {
    const auto found = replaced.find(key);
    return toml::node_view(found == replaced.end() ? table->get(key) : found->second);
  }

  TomlTable child(const toml::table& inner) const {
    return TomlTable(std::make_shared<Node>(std::shared_ptr<const toml::table>(table, &inner), origin));
  }
};

TomlTable TomlTable::parse(std::string_view text, std::string origin) {
  try {
    auto document = std::make_shared<const toml::table>(toml::parse(text));
    return TomlTable(std::make_shared<Node>(std::move(document), std::move(origin)));
  } catch (const toml::parse_error& error) {
    fail(Exit::usage, "{}, line {}: not valid TOML: {}", printable(origin), error.source().begin.line,
         printable(error.description()));
  }
}

void TomlTable::allow_only(std::span<const std::string_view> keys) const {
  for (const std::string& key : this->keys()) {
    if (!std::ranges::contains(keys, key)) refuse(key, "is not a key here; the keys are " + comma_list(keys));
  }
}

void TomlTable::refuse(std::string_view key, std::string_view cause) const {
  const toml::node* value = node_->at(key).node();
  const auto line = (value != nullptr ? value->source() : node_->table->source()).begin.line;
  fail(Exit::usage, "{}, line {}: `{}` {}", printable(node_->origin), line, excerpt(key), cause);
}

std::vector<std::string> TomlTable::keys() const {
  std::vector<std::string> names;
  for (const auto& [key, value] : *node_->table) {
    if (!node_->replaced.contains(key.str())) names.emplace_back(key.str());
  }
  for (const auto& [key, value] : node_->replaced) {
    if (value != nullptr) names.push_back(key);
  }
  const auto place = [&](const std::string& key) { return node_->at(key).node()->source().begin; };
  std::ranges::stable_sort(names, std::less(), place);
  return names;
}

std::string TomlTable::spelling(std::string_view key) const {
  if (has_text(key)) return *text(key);
  std::ostringstream out;
  out << node_->at(key);
  std::string line = out.str();
  std::erase(line, '\n');
  return line;
}

std::vector<TomlTable> TomlTable::swept(std::string_view key) const {
  constexpr size_t kMaxCombinations = 10'000;
  const std::optional<TomlTable> lists = table(key);
  if (!lists) return {*this};
  std::vector<Node> points = {*node_};
  points.front().replaced[std::string(key)] = nullptr;
  for (const std::string& name : lists->keys()) {
    const toml::array* values = lists->node_->at(name).as_array();
    if (values == nullptr || values->empty()) lists->refuse(name, "must be a list of one or more values");
    if (has(name)) lists->refuse(name, formatted("is set outside `{}` too; keep one", key));
    if (points.size() * values->size() > kMaxCombinations) refuse(key, "has more than 10,000 combinations");
    for (const Node& point : std::exchange(points, {})) {
      for (const toml::node& value : *values) points.emplace_back(point).replaced[name] = &value;
    }
  }
  std::vector<TomlTable> tables;
  tables.reserve(points.size());
  for (Node& point : points) tables.push_back(TomlTable(std::make_shared<Node>(std::move(point))));
  return tables;
}

bool TomlTable::has(std::string_view key) const { return static_cast<bool>(node_->at(key)); }

bool TomlTable::has_text(std::string_view key) const { return node_->at(key).is_string(); }

bool TomlTable::has_list(std::string_view key) const { return node_->at(key).is_array(); }

bool TomlTable::has_table(std::string_view key) const { return node_->at(key).is_table(); }

std::optional<std::string> TomlTable::text(std::string_view key) const {
  if (has(key) && !has_text(key)) refuse(key, "must be text in quotes");
  return node_->at(key).value_exact<std::string>();
}

std::optional<std::vector<std::string>> TomlTable::texts(std::string_view key) const {
  if (!has(key)) return std::nullopt;
  const toml::array* array = node_->at(key).as_array();
  if (array == nullptr || !(array->empty() || array->is_homogeneous(toml::node_type::string))) {
    refuse(key, "must be a list of texts in quotes");
  }
  std::vector<std::string> values;
  for (const toml::node& value : *array) values.push_back(value.as_string()->get());
  return values;
}

std::optional<bool> TomlTable::flag(std::string_view key) const {
  const auto value = node_->at(key).value_exact<bool>();
  if (has(key) && !value) refuse(key, "must be true or false");
  return value;
}

std::optional<int64_t> TomlTable::integer(std::string_view key, int64_t least, int64_t most) const {
  const auto value = node_->at(key).value_exact<int64_t>();
  if (has(key) && !(value && *value >= least && *value <= most)) {
    refuse(key, formatted("must be a whole number from {} to {}", least, most));
  }
  return value;
}

std::optional<double> TomlTable::number(std::string_view key, double least, double most) const {
  const auto value = node_->at(key).value<double>();
  if (has(key) && !(value && *value >= least && *value <= most)) {
    refuse(key, formatted("must be a number from {} to {}", least, most));
  }
  return value;
}

std::optional<double> TomlTable::share(std::string_view key) const {
  const auto value = node_->at(key).value<double>();
  if (has(key) && !(value && *value >= 0 && *value <= 1)) refuse(key, "must be a share from 0 to 1, such as 0.01");
  return value;
}

std::optional<uint64_t> TomlTable::bytes(std::string_view key) const {
  const std::optional<std::string> size = text(key);
  return blaming(key, [&] { return size.transform(parse_bytes); });
}

std::optional<TomlTable> TomlTable::table(std::string_view key) const {
  if (!has(key)) return std::nullopt;
  const toml::table* inner = node_->at(key).as_table();
  if (inner == nullptr) refuse(key, "must be a table");
  return node_->child(*inner);
}

std::vector<TomlTable> TomlTable::tables(std::string_view key) const {
  if (!has(key)) return {};
  const toml::array* array = node_->at(key).as_array();
  if (array == nullptr || !array->is_array_of_tables()) refuse(key, "must be a list of one or more tables");
  std::vector<TomlTable> inner;
  for (const toml::node& value : *array) inner.push_back(node_->child(*value.as_table()));
  return inner;
}

std::optional<size_t> TomlTable::position(std::string_view key, std::span<const std::string_view> names) const {
  const std::optional<std::string> name = text(key);
  if (!name) return std::nullopt;
  const auto found = std::ranges::find(names, *name);
  if (found == names.end())
    refuse(key, formatted("cannot be \"{}\"; use one of {}", excerpt(*name), comma_list(names)));
  return found - names.begin();
}

}  // namespace freshet
