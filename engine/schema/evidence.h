#pragma once

#include <compare>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "engine/values/traits.h"

namespace freshet {

/// Where in a batch a key stood. New columns take the order of their keys' first positions.
struct Position {
  /// The offset of keys that come from outside a file's records.
  static constexpr uint64_t kOutside = UINT64_MAX;

  uint32_t file = UINT32_MAX;
  uint64_t offset = 0;
  uint32_t ordinal = 0;

  auto operator<=>(const Position&) const = default;
};

/// All that records have shown at one place in their structure. Merging gives the same result in any order.
struct Evidence {
  /// More members than any schema may have. Further ones share `overflow`, which bounds memory.
  static constexpr size_t kMaxMembers = 25'000;

  /// The key as the source spelled it, and which of a header's fields of that name it was.
  std::string key;
  uint32_t occurrence = 0;
  Position first;
  /// Whether one record had both this key and another that means the same column.
  bool rival = false;

  Traits traits;
  bool object = false;
  bool array = false;
  std::vector<Evidence> members;
  /// Each is empty or has one entry.
  std::vector<Evidence> element;
  std::vector<Evidence> overflow;

  /// A type that a typed file gave this place, with the first such file. Of a nested type it has only the kind.
  struct Declaration {
    ScalarType type;
    uint32_t file;
  };
  std::vector<Declaration> declared;
  /// The keys and the values of declared maps; or empty.
  std::vector<Evidence> entries;

  /// Set if XML elements stood here. Their form follows the column: one alone is an array's element, and their text is
  /// a structure's member of this name.
  std::string text_key;
  /// Whether one parent had several of them.
  bool repeats = false;
  /// What they held, in one entry; or empty. It is kept apart since an array takes that in, and rescues the rest
  /// unseen.
  std::vector<Evidence> markup;

  /// Each value that changed `traits`, so that a schema change can name the file that caused it.
  struct Lesson {
    Traits traits;
    uint32_t file;
  };
  std::vector<Lesson> lessons;

  void add_value(Traits value, uint32_t file);
  /// False if it says nothing new.
  bool add_declaration(Declaration declaration);
  bool declares(Kind kind) const;
  /// Notes an object with this key. The reference lasts until the next member is added here.
  Evidence& add_member(std::string_view name, uint32_t nth, Position position);
  /// Marks the rivals among all the keys of one object or header, which are members already. False if that is no news.
  bool note_rivals(std::span<const std::string_view> keys);
  /// Notes an array with an element.
  Evidence& add_element();
  Evidence& add_markup();
  void merge(const Evidence& other);

 private:
  std::unordered_multimap<size_t, uint32_t> members_by_hash_;
};

}  // namespace freshet
