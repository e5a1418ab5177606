#include "engine/connectors/rest/json_view.h"

#include <algorithm>
#include <array>
#include <vector>

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/formats/json/brackets.h"
#include "engine/formats/json/parts.h"

namespace freshet::rest {
namespace {

bool is_space(char c) { return c == ' ' || c == '\n' || c == '\r' || c == '\t'; }

void skip_space(std::string_view& rest) {
  while (!rest.empty() && is_space(rest.front())) rest.remove_prefix(1);
}

bool take_mark(std::string_view& rest, char mark) {
  skip_space(rest);
  if (!rest.starts_with(mark)) return false;
  rest.remove_prefix(1);
  return true;
}

/// 0 if no value starts there.
size_t value_bytes(std::string_view text) {
  if (text.starts_with('{') || text.starts_with('[')) {
    const Closure closure = find_closure(text);
    return closure.how == Closure::How::closed ? closure.at : 0;
  }
  size_t at = 0;
  if (!text.starts_with('"')) {
    while (at < text.size() && text[at] != ',' && !is_space(text[at])) ++at;
    return at;
  }
  for (++at; at < text.size() && text[at] != '"';) at += text[at] == '\\' ? 2 : 1;
  return at < text.size() ? at + 1 : 0;
}

[[noreturn]] void fail_malformed() {
  fail("the application's JSON is malformed: a comma, colon or value is missing or out of place");
}

}  // namespace

JsonView JsonView::of(std::string_view padded) {
  if (padded.starts_with(kByteOrderMark)) padded.remove_prefix(kByteOrderMark.size());
  skip_space(padded);
  if (!padded.starts_with('{') && !padded.starts_with('[')) return {};
  const JsonView value = take_value(padded);
  skip_space(padded);
  return padded.empty() ? value : JsonView();
}

JsonView JsonView::take_value(std::string_view& rest) {
  skip_space(rest);
  const JsonView value(rest.substr(0, value_bytes(rest)));
  rest.remove_prefix(value.json_.size());
  return value;
}

bool JsonView::is_true() const {
  if (is_object() || is_array()) return json_.find_first_not_of(" \n\r\t", 1) + 1 < json_.size();
  return !std::ranges::contains(std::to_array<std::string_view>({"", "false", "0"}), std::string_view(text()));
}

std::string JsonView::text() const {
  if (!is_string()) return std::string(is_null() ? "" : json_);
  if (!json_.contains('\\')) return std::string(json_.substr(1, json_.size() - 2));
  const std::vector<JsonPart> parts = json_parts(formatted("{{{}:0}}", json_));
  if (parts.empty()) fail("a JSON string has a broken escape");
  return parts.front().name;
}

bool JsonView::names(std::string_view name) const {
  if (json_.size() == name.size() + 2) return equals_ignoring_case(json_.substr(1, name.size()), name);
  return json_.contains('\\') && equals_ignoring_case(text(), name);
}

void JsonView::each_part(const std::function<void(JsonView, JsonView)>& take) const {
  std::string_view rest = json_.substr(1, json_.size() - 2);
  skip_space(rest);
  if (rest.empty()) return;
  do {
    const JsonView name = is_object() ? take_value(rest) : JsonView();
    if (is_object() && !(name.is_string() && take_mark(rest, ':'))) fail_malformed();
    const JsonView value = take_value(rest);
    if (!value) fail_malformed();
    take(name, value);
  } while (take_mark(rest, ','));
  if (!rest.empty()) fail_malformed();
}

void JsonView::each_member(const std::function<void(JsonView, JsonView)>& take) const {
  if (is_object()) each_part(take);
}

void JsonView::each_element(const std::function<void(JsonView)>& take) const {
  if (is_array()) each_part([&](JsonView, JsonView element) { take(element); });
}

JsonView JsonView::at(std::string_view path) const {
  if (path.empty()) return *this;
  JsonView found;
  const auto offer = [&](std::string_view name, JsonView value) {
    if (found || !path.starts_with(name)) return;
    if (path.size() == name.size()) {
      found = value;
    } else if (path[name.size()] == '.') {
      found = value.at(path.substr(name.size() + 1));
    }
  };
  each_member([&](JsonView name, JsonView value) { offer(name.text(), value); });
  if (path.front() >= '0' && path.front() <= '9') {
    size_t index = 0;
    each_element([&](JsonView element) { offer(std::to_string(index++), element); });
  }
  return found;
}

}  // namespace freshet::rest
