#include "engine/formats/json/observer.h"

#include <vector>

#include "engine/schema/evidence.h"
#include "engine/schema/names.h"

namespace freshet {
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

void observe(RecordParser& parser, std::string_view record, uint64_t offset, const Repeats& repeats, Rows& rows) {
  parser.parse(record, [&](ondemand::object& object) {
    Observer(parser, record, offset, repeats, rows).object(object, rows.learn(), 0);
    return true;
  });
}

}  // namespace freshet
