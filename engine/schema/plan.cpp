// Makes a schema from the table's columns, the user's hints and the evidence of a batch, one column at a time.
// A column is either *fixed*, when the table or a hint gives its type, or *open*, when the evidence does.

#include "engine/schema/plan.h"

#include <algorithm>
#include <ranges>
#include <span>
#include <utility>

#include "engine/base/text.h"
#include "engine/schema/declared.h"
#include "engine/schema/keyed_objects.h"
#include "engine/schema/names.h"
#include "engine/schema/routing.h"
#include "engine/schema/stored_spelling.h"

namespace freshet {
namespace {

bool has_values(Traits traits) { return (traits.flags & ~Traits::blank) != 0; }

bool declares_scalars(const Evidence& seen) {
  return std::ranges::any_of(seen.declared, [](const Evidence::Declaration& one) { return !is_nested(one.type.kind); });
}

/// Whether all that stood here came from typed files, which keep their types where inference is off.
bool is_only_declared(const Evidence& seen) {
  return !seen.declared.empty() && !has_values(seen.traits) && seen.array == seen.declares(Kind::array) &&
         seen.object == (seen.declares(Kind::structure) || seen.declares(Kind::map));
}

/// What XML elements held, together with what other formats had in their place.
Evidence with_markup(Evidence seen) {
  for (const Evidence& held : std::exchange(seen.markup, {})) seen.merge(held);
  return seen;
}

/// XML elements as the elements of an array.
Evidence as_array(const Evidence& seen) {
  Evidence array;
  Evidence& element = array.add_element();
  element.first = seen.first;
  element.text_key = seen.text_key;
  element.markup = seen.markup;
  for (const Evidence& other : seen.element) element.merge(other);
  return array;
}

/// XML elements as objects, with the text of those that have nothing else as their first member.
Evidence as_object(const Evidence& seen) {
  Evidence object = seen;
  Evidence& text = object.add_member(seen.text_key, 0, {seen.first.file, seen.first.offset});
  text.text_key = seen.text_key;
  for (const Evidence::Lesson& lesson : seen.lessons) text.add_markup().add_value(lesson.traits, lesson.file);
  object.traits = {};
  return object;
}

Type untyped_string() { return {.kind = Kind::string, .untyped = true}; }

/// A hint, seen from one of the columns on its path.
struct HintBelow {
  std::span<const std::string> path;
  const Type* type;
};
using Hints = std::vector<HintBelow>;

Hints hints_for(const Hints& hints, std::string_view name) {
  Hints below;
  for (const HintBelow& hint : hints) {
    if (!hint.path.empty() && column_key(hint.path.front()) == column_key(name)) {
      below.push_back({hint.path.subspan(1), hint.type});
    }
  }
  return below;
}

bool is_barred(const Hints& hints) {
  return std::ranges::any_of(hints,
                             [](const HintBelow& hint) { return hint.path.empty() && hint.type->kind == Kind::null; });
}

/// A column to plan.
struct Place {
  const Evidence& seen;
  const Type* existing = nullptr;
  Hints hints;
  size_t depth = 0;
  bool grows = true;
  Spelling stored_spelling;
};

Shape shape_without_evidence(const Type& type) {
  Shape shape;
  for (const Field& field : type.fields) shape.children.push_back(shape_without_evidence(field.type));
  return shape;
}

Shape shape_for_anything() { return {.expected = Traits::everything(), .expects_object = true, .expects_array = true}; }

Shape shape_for(const Evidence& seen) {
  return {.expected = seen.traits, .expects_object = seen.object, .expects_array = seen.array};
}

void set_spelling(Shape& shape, const Place& place) {
  shape.spelling = spelling_of(place.seen.traits, place.stored_spelling);
  shape.relies_on_spelling = place.seen.traits.has_any(Traits::needs_point | Traits::needs_comma | Traits::needs_mark |
                                                       Traits::point_unless_comma | Traits::needs_order);
}

/// The first file with a value that satisfies `matters`.
std::optional<uint32_t> first_file(const Evidence& seen, auto matters) {
  std::optional<uint32_t> file;
  for (const Evidence::Lesson& lesson : seen.lessons) {
    if (matters(lesson.traits)) file = std::min(file.value_or(UINT32_MAX), lesson.file);
  }
  return file;
}

/// The first file with a value or a declared type that widens `type`.
std::optional<uint32_t> widening_file(const Evidence& seen, ScalarType type) {
  const auto widens = [&](Traits value) { return widen(type, value) != type; };
  std::optional<uint32_t> file = first_file(seen, widens);
  for (const auto& [declared, from] : seen.declared) {
    if (widens(traits_of(declared))) file = std::min(file.value_or(UINT32_MAX), from);
  }
  return file;
}

class Planner {
 public:
  explicit Planner(const SchemaRules& rules) : rules_(rules), leaves_(rules.base.leaves()) {}

  Plan root(const Evidence& seen) {
    Hints hints;
    for (const Hint& hint : rules_.hints) hints.push_back({hint.path, &hint.type});
    return structure({seen, &rules_.base, hints, 0, rules_.grows}, rules_.base, rules_.own_columns);
  }

 private:
  /// The type that the table or a hint gives a column, if either does.
  static const Type* given_type(const Place& place) {
    if (place.existing != nullptr && !is_stand_in(*place.existing)) return place.existing;
    for (const HintBelow& hint : place.hints | std::views::reverse) {
      if (hint.path.empty()) return hint.type;
    }
    return nullptr;
  }

  Plan column(const Place& place) { return place.seen.text_key.empty() ? formed(place) : markup(place); }

  /// What XML elements are to be: Kind::array, Kind::structure for any object, or anything else for their text.
  static Kind form_of_markup(const Place& place) {
    if (const Type* given = given_type(place)) return given->kind == Kind::map ? Kind::structure : given->kind;
    if (!place.hints.empty())
      return steps_into(place, {"element"}) || place.seen.repeats ? Kind::array : Kind::structure;
    if (place.seen.repeats || place.seen.array || (place.existing != nullptr && place.existing->kind == Kind::array))
      return Kind::array;
    return place.seen.object ? Kind::structure : Kind::string;
  }

  Plan markup(const Place& place) {
    const Evidence seen = with_markup(place.seen);
    const auto place_of = [&](const Evidence& evidence, Hints hints) {
      return Place{evidence, place.existing, std::move(hints), place.depth, place.grows, place.stored_spelling};
    };
    const Place whole = place_of(seen, place.hints);
    const Kind form = form_of_markup(whole);
    const bool has_text = has_values(seen.traits) || std::ranges::contains(seen.members, seen.text_key, &Evidence::key);
    // A hint for the field of an element that turns out to repeat does not step into the array, and cannot hold.
    const bool hints_hold = form != Kind::array || given_type(place) != nullptr || steps_into(whole, {"element"});
    Plan plan = form == Kind::array ? formed(place_of(as_array(place.seen), hints_hold ? place.hints : Hints{}))
                : form == Kind::structure && has_text ? formed(place_of(as_object(seen), place.hints))
                                                      : formed(whole);
    if (is_nested(plan.type.kind)) {
      plan.shape.expected = seen.traits;
      plan.shape.expects_object = seen.object;
      plan.shape.expects_array = seen.array;
    }
    plan.shape.expects_markup = true;
    plan.shape.expects_repeats = seen.repeats;
    return plan;
  }

  Plan formed(const Place& place) {
    if (const Type* given = given_type(place))
      return given == place.existing ? fixed(place, *given) : fixed(place, with_column_names(*given));
    Plan plan = open({place.seen, place.existing, place.hints, place.depth, true, place.stored_spelling});
    // `[]` is no reason to rewrite a table that has only `{}`, nor the other way round.
    const bool keeps_stand_in = place.existing != nullptr && is_nested(place.existing->kind) &&
                                is_stand_in(plan.type) && plan.type.kind != place.existing->kind &&
                                place.seen.element.empty();
    if (!keeps_stand_in) return plan;
    plan = {*place.existing, shape_for(place.seen)};
    plan.shape.children = shape_without_evidence(plan.type).children;
    return plan;
  }

  Plan fixed(const Place& place, const Type& type) {
    if (type.kind == Kind::structure) return structure(place, type, {});
    if (is_collection(type.kind)) return collection(place, type, shape_for_anything());

    Plan plan{type, shape_for_anything()};
    if (is_text(type.kind) || type.kind == Kind::boolean) return plan;
    set_spelling(plan.shape, place);
    plan.shape.expected.flags = ~Traits::kSpellingFlags | place.seen.traits.flags;
    if (rules_.widens) {
      plan.shape.expected = place.seen.traits;
      Traits traits = place.seen.traits;
      for (const Evidence::Declaration& declaration : place.seen.declared) traits.merge(traits_of(declaration.type));
      plan.type = Type::of(widen(type.scalar(), traits));
      plan.shape.cause = widening_file(place.seen, type.scalar());
    }
    return plan;
  }

  Plan open(const Place& place) {
    const Evidence& seen = place.seen;
    Plan text{Type::of(Kind::string), shape_for_anything()};
    if (!place.hints.empty()) return hinted_inside(place);
    const bool has_scalars = has_values(seen.traits) || declares_scalars(seen);
    const int kinds = int{has_scalars} + int{seen.object} + int{seen.array};
    if (!rules_.infers_types && !is_only_declared(seen)) return text;
    if (kinds > 1 || ((seen.object || seen.array) && place.depth >= kMaxDepth)) return text;

    if (seen.array) return collection(place, same_kind_or(place, Type::array(untyped_string())), shape_for(seen));
    if (seen.object && seen.members.empty() && seen.entries.empty()) {
      Plan plan{Type::map(Type::of(Kind::string), Type::of(Kind::string)), shape_for(seen)};
      plan.type.untyped = true;
      plan.shape.children.resize(2);
      return plan;
    }
    if (seen.object) {
      Plan plan = !seen.entries.empty() || is_keyed(seen)
                      ? collection(place, Type::map(key_type(seen), untyped_string()), {})
                      : structure(place, Type::structure({}), {});
      plan.shape.expected = seen.traits;
      plan.shape.expects_object = true;
      plan.shape.expects_array = false;
      return plan;
    }
    if (!has_scalars) return {seen.traits.empty() ? Type{} : untyped_string(), shape_for(seen)};
    return rules_.leaves_as_strings && has_values(seen.traits) ? text : scalar(place);
  }

  /// The keys of a new map are strings, unless typed files alone bring it and agree on a scalar.
  static Type key_type(const Evidence& map) {
    const bool is_typed =
        map.members.empty() && !map.entries.empty() && !map.entries[0].object && !map.entries[0].array;
    const ScalarType key = is_typed ? common_type(map.entries[0].declared, {}) : ScalarType{};
    return Type::of(key.kind == Kind::null ? ScalarType{Kind::string} : key);
  }

  static Type same_kind_or(const Place& place, const Type& otherwise) {
    return place.existing != nullptr && place.existing->kind == otherwise.kind ? *place.existing : otherwise;
  }

  static Plan scalar(const Place& place) {
    const Traits traits = place.seen.traits;
    const auto& declared = place.seen.declared;
    Plan plan{Type::of(declared.empty() ? infer_type(traits) : common_type(declared, traits)), shape_for(place.seen)};
    plan.shape.cause = first_file(place.seen, has_values);
    for (const auto& [type, file] : declared) plan.shape.cause = std::min(plan.shape.cause.value_or(file), file);
    if (plan.type.kind != Kind::string) {
      set_spelling(plan.shape, place);
      // Whole digits matter only to a decimal, whose rows would all be read again. Were each longer number a surprise,
      // a wide table would be planned hundreds of times.
      if (plan.type.kind == Kind::int64 || plan.type.kind == Kind::float64)
        plan.shape.expected.whole_digits = UINT8_MAX;
      return plan;
    }
    if (declared.empty()) plan.shape.doubt = doubt_of(traits);
    // No value can change a column that is text for good, so none is a surprise.
    if (traits.has_any(Traits::text)) plan.shape.expected = Traits::everything();
    return plan;
  }

  /// Whether all the hints inside a column go through these parts of an array or a map.
  static bool steps_into(const Place& place, std::initializer_list<std::string_view> parts) {
    const auto is_part = [&](std::string_view name) { return std::ranges::contains(parts, fold_case(name)); };
    return std::ranges::all_of(place.hints, [&](const HintBelow& hint) { return is_part(hint.path.front()); }) &&
           std::ranges::none_of(place.seen.members, is_part, &Evidence::key);
  }

  /// A column whose kind follows from hints for what is inside it.
  Plan hinted_inside(const Place& place) {
    if (steps_into(place, {"element"})) return collection(place, Type::array(untyped_string()), shape_for_anything());
    if (!steps_into(place, {"key", "value"})) return structure(place, Type::structure({}), {});
    const Hints key = hints_for(place.hints, "key");
    const bool typed_key = !key.empty() && key.back().path.empty() && !is_nested(key.back().type->kind);
    const Type map = Type::map(typed_key ? *key.back().type : key_type(place.seen), untyped_string());
    return collection(place, map, shape_for_anything());
  }

  /// An array or a map, whose elements or values are planned as a column.
  Plan collection(const Place& place, const Type& type, Shape shape) {
    Evidence merged;
    const Evidence* entries = &merged;
    if (type.kind == Kind::map) {
      for (const Evidence& member : place.seen.members) merged.merge(member);
      for (const Evidence& more : place.seen.overflow) merged.merge(more);
      if (!place.seen.entries.empty()) merged.merge(place.seen.entries[1]);
      shape.children.emplace_back(shape_for_anything()).children = shape_without_evidence(type.fields[0].type).children;
    } else if (!place.seen.element.empty()) {
      entries = &place.seen.element.front();
    }
    const Field& field = type.fields.back();
    Plan inner = column({*entries, &field.type, hints_for(place.hints, field.name), place.depth + 1, place.grows});
    Plan plan{type, std::move(shape)};
    plan.type.fields.back().type = inner.type.kind == Kind::null ? untyped_string() : std::move(inner.type);
    plan.shape.children.push_back(std::move(inner.shape));
    return plan;
  }

  Plan structure(const Place& place, const Type& type, std::span<const std::string> reserved) {
    std::vector<std::string> hinted;
    for (const HintBelow& hint : place.hints) {
      if (!hint.path.empty()) hinted.push_back(hint.path.front());
    }
    Plan plan{Type::structure({}), shape_for_anything()};
    plan.shape.grows = place.grows && (place.depth == 0 || !would_become_keyed(type, place.seen));
    plan.shape.full = !place.seen.overflow.empty();
    Routing routing = route_keys(place.seen, type.fields, reserved, hinted, plan.shape.grows);

    for (const size_t index : field_order(routing, type.fields.size(), reserved)) {
      const bool is_new = index >= type.fields.size();
      std::optional<uint32_t> target;
      if (is_new && leaves_ >= rules_.max_leaves && !plan.type.fields.empty()) {
        plan.shape.grows = false;
      } else if (!is_new || !is_barred(hints_for(place.hints, routing.fields[index].name))) {
        target = plan.type.fields.size();
        add_field(plan, place, std::move(routing.fields[index]), routing.keys[index], is_new);
      }
      for (const Evidence* key : routing.keys[index]) add_route(plan, *key, target);
    }
    for (const Evidence* key : routing.unrouted) add_route(plan, *key, std::nullopt);

    // Parquet has no empty groups, so one field must be stored.
    if (!plan.type.fields.empty() &&
        std::ranges::all_of(plan.type.fields, [](const Field& field) { return field.type.kind == Kind::null; })) {
      plan.type.fields.front().type = untyped_string();
    }
    return plan;
  }

  /// The old fields, with the new ones before any reserved fields at their end.
  static std::vector<size_t> field_order(const Routing& routing, size_t old, std::span<const std::string> reserved) {
    std::vector<size_t> order = std::views::iota(size_t{0}, routing.fields.size()) | std::ranges::to<std::vector>();
    size_t tail = old;
    while (tail > 0 && std::ranges::contains(reserved, routing.fields[tail - 1].name)) --tail;
    std::rotate(order.begin() + tail, order.begin() + old, order.end());
    return order;
  }

  static void add_route(Plan& plan, const Evidence& key, std::optional<uint32_t> field) {
    plan.shape.routes.push_back({key.key, key.occurrence, key.first, field});
  }

  void add_field(Plan& parent, const Place& place, Field field, std::span<const Evidence* const> keys, bool is_new) {
    Evidence merged;
    if (keys.size() > 1) {
      for (const Evidence* key : keys) merged.merge(*key);
    }
    const Evidence& seen = keys.size() == 1 ? *keys.front() : merged;
    const bool was_open = is_new || is_stand_in(field.type);
    Hints hints = hints_for(place.hints, field.name);
    if (hints.empty() && !place.hints.empty()) hints = hints_for(place.hints, source_name(field));

    const size_t leaves_before = leaves_;
    Plan plan = column(
        {seen, is_new ? nullptr : &field.type, std::move(hints), place.depth + 1, place.grows, stored_spelling(field)});
    if (is_new) leaves_ = leaves_before + plan.type.leaves();
    const auto names_field = [&](const std::string& name) { return column_key(name) == fold_case(field.name); };
    if (place.depth == 0 && is_stand_in(plan.type) && !is_nested(plan.type.kind) &&
        std::ranges::any_of(rules_.partition_columns, names_field)) {
      plan.type = Type::of(Kind::string);
    }
    if (!keys.empty() && (is_new || !plan.shape.cause)) plan.shape.cause = seen.first.file;
    if (was_open && plan.type.kind != Kind::string) store_spelling(field, plan.shape.spelling);
    if (!was_open) note_contradiction(field, plan.shape.spelling);
    field.type = std::move(plan.type);
    parent.type.fields.push_back(std::move(field));
    parent.shape.children.push_back(std::move(plan.shape));
  }

  const SchemaRules& rules_;
  size_t leaves_;
};

}  // namespace

bool is_stand_in(const Type& type) {
  return type.kind == Kind::null || type.untyped || (type.kind == Kind::array && is_stand_in(type.fields[0].type));
}

Plan make_plan(const SchemaRules& rules, const Evidence& evidence) { return Planner(rules).root(evidence); }

}  // namespace freshet
