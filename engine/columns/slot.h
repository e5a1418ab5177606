#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "engine/base/text.h"
#include "engine/columns/column.h"
#include "engine/values/plain.h"
#include "engine/values/value_reader.h"

namespace freshet {

enum class Fit : uint8_t {
  stored,
  misfit,    // The value would not survive the column's type. Nothing was stored.
  surprise,  // The plan was made without knowing of such a value. Nothing was stored.
};

class Slot;

/// A name in the source, and where its values go.
struct Key {
  std::string name;
  /// Which of a header's fields of this name it is, from 0.
  uint32_t occurrence = 0;
  /// Null when the schema has no column for it.
  Slot* slot = nullptr;

  /// For a parser that predicts keys: the name as JSON spells it, with its closing quote, and the key that came next.
  std::string quoted;
  Key* next = nullptr;
  /// The first 16 bytes of `quoted`, and which of them it has.
  std::array<uint64_t, 2> head{};
  std::array<uint64_t, 2> head_mask{};
};

/// One column under the current plan: turns text into its values, and says when it cannot.
class Slot {
 public:
  Column* column = nullptr;
  ScalarType type;
  Spelling spelling;
  /// Values with these traits are no surprise; nor are objects and arrays where the flags say so.
  Traits expected;
  bool expects_object = false;
  bool expects_array = false;
  bool expects_markup = false;
  bool expects_repeats = false;
  /// The column's path, for messages.
  std::vector<std::string> path;
  /// As the column's children.
  std::vector<Slot> children;
  /// Whether it only stands in for `{}` or `[]`, so that any key, or a misfit that is not empty, is a surprise.
  bool expects_no_keys = false;

  /// Stores `text` at `row`, which is past the column's last; rows between are null. kPadding readable bytes follow it.
  Fit put(size_t row, std::string_view text, Origin origin) {
    column->pad_to(row);
    return with_plain([&]<Kind K>() -> Fit { return put_as<K>(text, origin); });
  }
  void put_null(size_t row) { column->pad_to(row + 1); }

  /// The kind for which `put_as` has an inline path, or Kind::null. Lets a loop over one column choose once.
  Kind plain() const { return plain_; }

  /// Calls `use.operator()<plain()>()`.
  template <typename Use>
  [[gnu::always_inline]] auto with_plain(Use&& use) const -> decltype(use.template operator()<Kind::null>()) {
    switch (plain_) {
      case Kind::string:
        return use.template operator()<Kind::string>();
      case Kind::int64:
        return use.template operator()<Kind::int64>();
      case Kind::float64:
        return use.template operator()<Kind::float64>();
      case Kind::boolean:
        return use.template operator()<Kind::boolean>();
      case Kind::date:
        return use.template operator()<Kind::date>();
      case Kind::timestamp:
        return use.template operator()<Kind::timestamp>();
      case Kind::timestamp_ntz:
        return use.template operator()<Kind::timestamp_ntz>();
      default:
        return use.template operator()<Kind::null>();
    }
  }

  /// Appends `text` as the column's next row. `K` is `plain()`.
  template <Kind K>
  [[gnu::always_inline]] Fit put_as(std::string_view text, Origin origin) {
    return put_plain<K>(text, origin) ? Fit::stored : put_any(text, origin);
  }

  /// The inline path of `put_as`. False, with nothing stored, for a value that it does not cover.
  template <Kind K>
  [[gnu::always_inline]] bool put_plain(std::string_view text, Origin origin) {
    Traits traits;
    if constexpr (K == Kind::string) {
      column->append_padded(text);
      return true;
    } else if constexpr (K == Kind::int64) {
      int64_t value = 0;
      return origin != Origin::json_string && plain_integer(text, value, traits) && store(value, traits);
    } else if constexpr (K == Kind::float64) {
      double value = 0;
      return origin != Origin::json_string && plain_double(text, origin, value, traits) && store(value, traits);
    } else if constexpr (K == Kind::boolean) {
      bool value = false;
      if (origin == Origin::json_string || !plain_boolean(text, value, traits) || !expected.covers(traits))
        return false;
      column->append_boolean(value);
      return true;
    } else if constexpr (K == Kind::date) {
      int32_t days = 0;
      return plain_date(text, days, traits) && store(days, traits);
    } else if constexpr (K == Kind::timestamp || K == Kind::timestamp_ntz) {
      int64_t micros = 0;
      return plain_timestamp(text, K == Kind::timestamp, micros, traits) && store(micros, traits);
    } else {
      return false;
    }
  }

  /// Appends any spelling of a value as the column's next row.
  Fit put_any(std::string_view text, Origin origin);

  /// A structure's key of this name, or null if the plan has not met it.
  Key* find(std::string_view name, uint32_t occurrence = 0);
  /// Whether a key that `find` lacks is a surprise. If not, its values have no column.
  bool wants(std::string_view name) const;

  /// For a parser that predicts keys: the one that came first in the last object.
  Key* first = nullptr;
  /// Room for such a parser to find the keys again that it did not predict. Its size is a power of two.
  std::vector<Key*>& recent_keys() {
    if (recent_keys_.empty()) recent_keys_.resize(std::bit_ceil(8 * keys_.size() + 1));
    return recent_keys_;
  }

 private:
  friend class SlotBinder;

  template <typename T>
  [[gnu::always_inline]] bool store(T value, Traits traits) {
    if (!expected.covers(traits)) [[unlikely]]
      return false;
    column->append(value);
    return true;
  }
  /// Plain values for types that users declare: INT, and TIMESTAMP without a zone.
  bool put_nearly_plain(std::string_view text, Origin origin);

  Kind plain_ = Kind::null;
  const ValueReader* values_ = nullptr;
  std::unordered_multimap<std::string, Key, TextHash, std::equal_to<>> keys_;
  std::vector<Key*> recent_keys_;
  bool grows_ = false;
  /// What `column_key` gives for the fields that take keys, unless the structure can note no more of them.
  std::unordered_set<std::string> column_keys_;
};

}  // namespace freshet
