// Structs, arrays and maps.

#include "engine/base/text.h"
#include "engine/expr/compute/functions.h"
#include "engine/schema/type_text.h"

namespace freshet::compute {
namespace {

/// Whether no value has shown yet what a column holds.
bool is_unknown(const Type& type) { return type.kind == Kind::null || type.untyped; }

Term value_for_key(const Term& map, const Term& key) {
  const Type& keys = map->type.fields[0].type;
  if (is_nested(keys.kind)) fail(Exit::usage, "a map with nested keys cannot be searched");
  return by_rows(map->type.fields[1].type, {map, cast(key, keys, Cast::stored)}, [](const Row& row) {
    for (size_t entry = 0; entry < row[0].size(); ++entry) {
      if (row[0].entry(0, entry).compare(row[1]) == 0) return row[0].entry(1, entry).append_to(row.out);
    }
  });
}

Term field_of_each(const Term& array, size_t index) {
  return by_rows(Type::array(array->type.fields[0].type.fields[index].type), {array}, [index](const Row& row) {
    Column& values = row.out.children.front();
    for (size_t entry = 0; entry < row[0].size(); ++entry) {
      const Cell element = row[0].entry(0, entry);
      element.is_null() ? values.append_nulls(1) : element.field(index).append_to(values);
    }
    row.out.end_entries(values.length);
  });
}

/// `a[i]` and `get` count from 0; `element_at` counts from 1, or back from -1.
Term element(C call) {
  if (is_unknown(call[0]->type)) return call.unknown();
  if (call.kind(0) == Kind::map) return value_for_key(call[0], call[1]);
  if (call.kind(0) == Kind::structure) return member(call[0], call.text(1), call.binding);
  if (call.kind(0) != Kind::array) call.refuse(0, "an array or a map");
  const bool from_one = call.name.ends_with("element_at");
  const bool forgives = call.name == "get" || call.name.starts_with("try_");
  return by_rows(call[0]->type.fields[0].type, {call[0], call.as(1, Kind::int32)}, [=](const Row& row) {
    const auto size = static_cast<int64_t>(row[0].size());
    const int64_t asked = row[1].integer();
    const int64_t index = !from_one ? asked : asked < 0 ? size + asked : asked - 1;
    if (index >= 0 && index < size) return row[0].entry(0, index).append_to(row.out);
    if (!forgives || (from_one && asked == 0)) row.fault(formatted("an array of {} has no element {}", size, asked));
  });
}

Term size(C call) {
  if (call.kind(0) != Kind::array && call.kind(0) != Kind::map && !is_unknown(call[0]->type))
    call.refuse(0, "an array or a map");
  return by_rows(of(Kind::int32), {call[0]}, [](const Row& row) { put_integer(row, row[0].size()); });
}

Term array_contains(C call) {
  if (is_unknown(call[0]->type)) return null_of(of(Kind::boolean), false);
  if (call.kind(0) != Kind::array) call.refuse(0, "an array");
  const Type common = common_type(call[0]->type.fields[0].type, call[1]->type);
  if (is_nested(common.kind)) call.refuse(1, "a value that is not nested");
  return by_rows(of(Kind::boolean), {cast(call[0], Type::array(common)), cast(call[1], common)}, [](const Row& row) {
    bool has_null = false;
    for (size_t entry = 0; entry < row[0].size(); ++entry) {
      const Cell value = row[0].entry(0, entry);
      has_null |= value.is_null();
      if (!value.is_null() && value.compare(row[1]) == 0) return row.out.append_boolean(true);
    }
    if (!has_null) row.out.append_boolean(false);
  });
}

Term array_of(C call) {
  const Terms elements = unified(call.arguments);
  const auto gather = [](const Row& row) {
    for (size_t index = 0; index < row.size(); ++index) row[index].append_to(row.out.children.front());
    row.out.end_entries(row.out.children.front().length);
  };
  return by_rows(Type::array(elements.empty() ? Type() : elements.front()->type), elements, gather, Nulls::seen);
}

Term struct_of(C call) {
  const bool is_named = call.name == "named_struct";
  if (is_named && call.size() % 2 != 0) fail(Exit::usage, "named_struct takes a name and a value for each field");
  Type type = Type::structure({});
  Terms values;
  for (size_t index = is_named ? 1 : 0; index < call.size(); index += is_named ? 2 : 1) {
    const Expression& written = call.written.arguments[index];
    const bool has_name = written.form == Expression::Form::column || written.form == Expression::Form::field;
    std::string name = is_named ? call.text(index - 1) : has_name ? written.text : formatted("col{}", index + 1);
    if (type.find(name) != nullptr) fail(Exit::usage, "the struct has the field {} twice", excerpt(name));
    type.fields.push_back({std::move(name), values.emplace_back(call[index])->type});
  }
  const auto gather = [](const Row& row) {
    for (size_t index = 0; index < row.size(); ++index) row[index].append_to(row.out.children[index]);
    row.out.append_structure();
  };
  return by_rows(type, values, gather, Nulls::seen);
}

constexpr Function kNestedFunctions[] = {
    {"[],get,get_field,element_at,try_element_at", 2, 2, element},
    {"size,cardinality,array_size", 1, 1, size},
    {"array_contains", 2, 2, array_contains},
    {"array", 0, kAnyNumber, array_of},
    {"struct,named_struct", 1, kAnyNumber, struct_of},
};

}  // namespace

Term member(const Term& parent, const std::string& name, const Binding& binding) {
  const Type& holder = parent->type.kind == Kind::array ? parent->type.fields[0].type : parent->type;
  if (is_unknown(holder)) return null_of({}, false);
  if (parent->type.kind == Kind::map) return value_for_key(parent, constant(name));
  if (holder.kind != Kind::structure) {
    fail(Exit::usage, "a value of type {} has no field {}", excerpt(type_text(parent->type)), excerpt(name));
  }
  const Field* field = field_named(holder, name);
  if (field == nullptr) {
    if (binding.lacking_is_null) return null_of({}, false);
    fail(Exit::usage, "there is no field {} in {}", excerpt(name), excerpt(type_text(holder), 200));
  }
  const size_t index = field - holder.fields.data();
  if (parent->type.kind == Kind::array) return field_of_each(parent, index);
  if (parent->path.empty())
    return by_rows(field->type, {parent}, [index](const Row& row) { row[0].field(index).append_to(row.out); });
  std::vector<size_t> path = parent->path;
  path.push_back(index);
  return input(std::move(path), field->type);
}

Term concatenated_arrays(const Terms& arrays) {
  const Terms same = unified(arrays);
  return by_rows(same.front()->type, same, [](const Row& row) {
    Column& elements = row.out.children.front();
    for (size_t index = 0; index < row.size(); ++index) {
      for (size_t entry = 0; entry < row[index].size(); ++entry) row[index].entry(0, entry).append_to(elements);
    }
    row.out.end_entries(elements.length);
  });
}

std::span<const Function> nested_functions() { return kNestedFunctions; }

}  // namespace freshet::compute
