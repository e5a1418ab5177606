#include "engine/schema/keyed_objects.h"

#include <algorithm>
#include <ranges>

#include "engine/base/ascii.h"
#include "engine/schema/names.h"

namespace freshet {
namespace {

// An object is keyed by identifiers, and becomes a map, when it has more keys than this; or when more than a few of
// its keys look like identifiers; or when more than a few keys lead to very many columns.
constexpr size_t kMostFields = 1000;
constexpr size_t kFewKeys = 32;
constexpr size_t kManyLeaves = 4096;

bool looks_like_identifier(std::string_view key) {
  return (!key.empty() && is_digit(key.front())) || std::ranges::count_if(key, is_digit) >= 4 ||
         key.find_first_of("@/", 1) != std::string_view::npos;
}

bool names_are_identifiers(auto&& names) {
  return std::ranges::size(names) > kMostFields || std::ranges::count_if(names, looks_like_identifier) > int{kFewKeys};
}

size_t leaves_below(const Evidence& seen) {
  size_t leaves = seen.element.empty() ? 0 : leaves_below(seen.element.front());
  for (const Evidence& member : seen.members) leaves += is_keyed(member) ? 1 : leaves_below(member);
  for (const Evidence& held : seen.markup) leaves = std::max(leaves, is_keyed(held) ? 1 : leaves_below(held));
  return std::max<size_t>(leaves, 1);
}

}  // namespace

bool is_keyed(const Evidence& object) {
  if (object.members.size() <= kFewKeys || object.declares(Kind::structure)) return false;
  return names_are_identifiers(object.members | std::views::transform(&Evidence::key)) ||
         leaves_below(object) > kManyLeaves;
}

bool would_become_keyed(const Type& structure, const Evidence& object) {
  if (structure.fields.empty() || object.declares(Kind::structure)) return false;
  std::unordered_set<std::string> names;
  for (const Field& field : structure.fields) names.insert(column_key(source_name(field)));
  for (const Evidence& member : object.members) names.insert(column_key(member.key));
  return names.size() > structure.fields.size() && names_are_identifiers(names);
}

}  // namespace freshet
