#include "engine/schema/evidence.h"

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "engine/schema/names.h"

namespace freshet {
namespace {

Evidence& only_entry(std::vector<Evidence>& list) { return list.empty() ? list.emplace_back() : list.front(); }

}  // namespace

void Evidence::add_value(Traits value, uint32_t file) {
  if (traits.covers(value)) return;
  traits.merge(value);
  lessons.push_back({value, file});
}

bool Evidence::add_declaration(Declaration declaration) {
  const auto same = std::ranges::find(declared, declaration.type, &Declaration::type);
  if (same == declared.end()) {
    declared.push_back(declaration);
    return true;
  }
  return std::exchange(same->file, std::min(same->file, declaration.file)) > declaration.file;
}

bool Evidence::declares(Kind kind) const {
  return std::ranges::any_of(declared, [kind](const Declaration& one) { return one.type.kind == kind; });
}

Evidence& Evidence::add_member(std::string_view name, uint32_t nth, Position position) {
  object = true;
  const size_t hash = std::hash<std::string_view>{}(name) + nth;
  for (auto [candidate, end] = members_by_hash_.equal_range(hash); candidate != end; ++candidate) {
    Evidence& member = members[candidate->second];
    if (member.key != name || member.occurrence != nth) continue;
    member.first = std::min(member.first, position);
    return member;
  }
  if (members.size() == kMaxMembers) return only_entry(overflow);
  members_by_hash_.emplace(hash, members.size());
  Evidence& member = members.emplace_back();
  member.key = name;
  member.occurrence = nth;
  member.first = position;
  return member;
}

bool Evidence::note_rivals(std::span<const std::string_view> keys) {
  std::unordered_map<std::string, std::string_view> first_spellings;
  std::unordered_set<std::string> contested;
  for (const std::string_view name : keys) {
    const auto known = first_spellings.emplace(column_key(name), name).first;
    if (known->second != name) contested.insert(known->first);
  }
  if (contested.empty()) return false;

  bool changed = false;
  std::unordered_map<std::string_view, uint32_t> occurrences;
  for (const std::string_view name : keys) {
    if (!contested.contains(column_key(name))) continue;
    changed |= !std::exchange(add_member(name, occurrences[name]++, {}).rival, true);
  }
  return changed;
}

Evidence& Evidence::add_element() {
  array = true;
  return only_entry(element);
}

Evidence& Evidence::add_markup() { return only_entry(markup); }

void Evidence::merge(const Evidence& other) {
  first = std::min(first, other.first);
  rival |= other.rival;
  object |= other.object;
  array |= other.array;
  repeats |= other.repeats;
  if (text_key.empty()) text_key = other.text_key;
  for (const Declaration& declaration : other.declared) add_declaration(declaration);
  entries.resize(std::max(entries.size(), other.entries.size()));
  for (size_t part = 0; part < other.entries.size(); ++part) entries[part].merge(other.entries[part]);
  for (const Lesson& lesson : other.lessons) {
    const auto same = std::ranges::find(lessons, lesson.traits, &Lesson::traits);
    if (same != lessons.end()) same->file = std::min(same->file, lesson.file);
    add_value(lesson.traits, lesson.file);
  }
  for (const Evidence& member : other.members) add_member(member.key, member.occurrence, member.first).merge(member);
  for (const Evidence& entry : other.element) only_entry(element).merge(entry);
  for (const Evidence& entry : other.overflow) only_entry(overflow).merge(entry);
  for (const Evidence& entry : other.markup) add_markup().merge(entry);
}

}  // namespace freshet
