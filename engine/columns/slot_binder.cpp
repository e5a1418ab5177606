#include "engine/columns/slot_binder.h"

#include <algorithm>

#include "engine/schema/names.h"

namespace freshet {
namespace {

Kind plain_kind(const Type& type, const Shape& shape, const ValueReader& values) {
  switch (type.kind) {
    case Kind::string:
      return shape.expected == Traits::everything() ? type.kind : Kind::null;
    case Kind::float64:
      if (shape.spelling.mark == Spelling::Mark::comma || shape.spelling.mark == Spelling::Mark::mixed)
        return Kind::null;
      [[fallthrough]];
    case Kind::int64:
    case Kind::boolean:
    case Kind::date:
    case Kind::timestamp:
    case Kind::timestamp_ntz:
      return values.allows_plain(type.kind) ? type.kind : Kind::null;
    default:
      return Kind::null;
  }
}

}  // namespace

void SlotBinder::bind(Slot& root, const Plan& plan, Column& column, std::span<const std::string> own_columns) {
  root = Slot();
  bind_column(root, plan.type, plan.shape, column);
  for (const std::string& name : own_columns) root.column_keys_.erase(column_key(name));
}

void SlotBinder::bind_column(Slot& slot, const Type& type, const Shape& shape, Column& column) {
  slot.column = &column;
  slot.type = type.scalar();
  slot.spelling = shape.spelling;
  slot.expected = shape.expected;
  slot.expects_object = shape.expects_object;
  slot.expects_array = shape.expects_array;
  slot.expects_markup = shape.expects_markup;
  slot.expects_repeats = shape.expects_repeats;
  // An array of XML elements stays one, whatever objects another format has in its place.
  slot.expects_no_keys =
      is_nested(type.kind) && is_stand_in(type) && !(type.kind == Kind::array && shape.expects_markup);
  slot.plain_ = plain_kind(type, shape, values_);
  slot.values_ = &values_;
  slot.children.resize(type.fields.size());
  for (size_t index = 0; index < type.fields.size(); ++index) {
    Slot& child = slot.children[index];
    child.path = slot.path;
    child.path.push_back(type.fields[index].name);
    bind_column(child, type.fields[index].type, shape.children[index], column.children[index]);
  }
  if (type.kind == Kind::structure) bind_keys(slot, type, shape);
}

void SlotBinder::bind_keys(Slot& slot, const Type& type, const Shape& shape) {
  slot.grows_ = shape.grows && !shape.full;
  if (!shape.grows && !shape.full) {
    for (const Field& field : type.fields) slot.column_keys_.insert(column_key(source_name(field)));
  }
  for (const Route& route : shape.routes) {
    const Position first{route.first.file, route.first.offset == Position::kOutside ? 0 : route.first.offset};
    if (!shape.full) {
      if (first > horizon_) continue;
      latest_ = std::max(latest_, first);
    }
    Key key{route.key, route.occurrence, route.field ? &slot.children[*route.field] : nullptr};
    append_json_string(key.quoted, route.key);
    key.quoted.erase(0, 1);
    const size_t head_bytes = std::min(key.quoted.size(), sizeof key.head);
    std::memcpy(key.head.data(), key.quoted.data(), head_bytes);
    std::memset(key.head_mask.data(), 0xFF, head_bytes);
    slot.keys_.emplace(route.key, std::move(key));
  }
}

Column reshaped(Column column, const Type& from, const Type& to) {
  if (from.kind == Kind::null) {
    Column fresh(to);
    fresh.pad_to(column.length);
    return fresh;
  }
  if (from.fields.empty() && to.fields.empty()) return column;
  std::unordered_map<std::string_view, size_t> old;
  for (size_t index = 0; index < from.fields.size(); ++index) old.emplace(from.fields[index].name, index);
  std::vector<Column> children;
  children.reserve(to.fields.size());
  for (const Field& field : to.fields) {
    const auto found = old.find(field.name);
    children.push_back(found == old.end() ? Column(field.type)
                                          : reshaped(std::move(column.children[found->second]),
                                                     from.fields[found->second].type, field.type));
  }
  column.children = std::move(children);
  return column;
}

}  // namespace freshet
