// Each draw is a statement of its own, or an element of a braced list, since compilers differ in the order in which
// they work out a call's arguments.

#include "datasets/drawn_shape.h"

#include <algorithm>

#include "datasets/dice.h"
#include "datasets/words.h"
#include "engine/base/text.h"

namespace freshet {
namespace {

constexpr auto kColumnCounts = std::to_array({4, 8, 12, 16, 24, 32, 48, 80, 150});
constexpr auto kGapShares = std::to_array({0.0, 0.0, 0.0, 0.0, 0.01, 0.1, 0.3, 0.6, 0.9});
constexpr int kMaxDrawnDepth = 4;
constexpr uint64_t kWordRanks = 1 << 14;
/// No row has this number, nor do the sizes of files use it.
constexpr uint64_t kShapeStream = UINT64_MAX - 1;

class ShapeDrawer {
  using enum ColumnKind;
  static constexpr std::array kScalarKinds = {integer, number, real, boolean, timestamp,
                                              date,    uuid,   code, choice,  text};

 public:
  explicit ShapeDrawer(const DatasetSpec& spec)
      : dice_(spec.seed, kShapeStream), is_json_(spec.format == DatasetFormat::json) {
    // Real tables lean towards a few types, so each shape has weights of its own.
    for (const ColumnKind kind : kScalarKinds) kinds_.insert(kinds_.end(), 1 + dice_.below(16, 2), kind);
    nesting_ = Odds(is_json_ ? pick(std::array{0.0, 0.1, 0.2, 0.3}) : 0);
  }

  void add_columns(std::vector<ColumnSpec>& columns) { add_fields(columns, pick(kColumnCounts), 0); }

  void add_styles(TextStyle& style) {
    if (is_json_) {
      style.spaces |= one_in(2);
      style.escape_unicode |= one_in(2);
      style.shuffle_keys |= one_in(5);
    } else {
      style.quote_all |= one_in(5);
      style.crlf |= one_in(3);
    }
  }

 private:
  template <typename Values>
  Values::value_type pick(const Values& values) {
    return values[dice_.below(values.size())];
  }
  bool one_in(uint64_t count) { return dice_.below(count) == 0; }
  int small(int min, int max) { return static_cast<int>(dice_.between(min, max)); }
  std::string word() { return made_up_word(dice_.below(kWordRanks)); }

  /// From 1 to about 2^bits, evenly on a logarithmic scale.
  int64_t magnitude(int bits) {
    const int64_t octave = int64_t{1} << dice_.below(bits);
    return dice_.between(octave, 2 * octave);
  }

  void add_fields(std::vector<ColumnSpec>& fields, int count, int depth) {
    const size_t wanted = fields.size() + count;
    while (fields.size() < wanted) {
      std::string name = word();
      if (one_in(2)) name += '_' + word();
      const auto folded_name = [](const ColumnSpec& field) { return fold_case(field.name); };
      if (std::ranges::contains(fields, name, folded_name)) continue;
      fields.push_back(column(std::move(name), depth));
      (one_in(2) ? fields.back().absent : fields.back().nulls) = kGapShares[dice_.below(kGapShares.size())];
    }
  }

  ColumnSpec column(std::string name, int depth) {
    ColumnSpec drawn = {.name = std::move(name), .skew = small(0, 3)};
    if (depth == kMaxDrawnDepth || !dice_.hits(nesting_)) {
      drawn.kind = pick(kinds_);
      draw_values(drawn);
    } else if (one_in(2)) {
      make_struct(drawn, depth);
    } else {
      drawn.kind = array;
      drawn.max = magnitude(depth == 0 ? 4 : 2);
      drawn.fields.push_back(one_in(2) ? column("element", depth + 1)
                                       : ColumnSpec{.name = "element", .kind = structure});
      ColumnSpec& element = drawn.fields.front();
      if (element.kind == structure && element.fields.empty()) make_struct(element, depth);
    }
    return drawn;
  }

  void make_struct(ColumnSpec& drawn, int depth) {
    drawn.kind = structure;
    add_fields(drawn.fields, small(2, 7), depth + 1);
  }

  void draw_range(ColumnSpec& drawn, int bits) {
    drawn.max = magnitude(bits);
    if (one_in(4)) drawn.min = -drawn.max;
  }

  void draw_values(ColumnSpec& drawn) {
    switch (drawn.kind) {
      case integer:
        return draw_range(drawn, one_in(4) ? 59 : 24);
      case number:
        drawn.scale = small(1, 6);
        return draw_range(drawn, 20);
      case real:
        drawn.min_exponent = one_in(3) ? small(-12, 0) : 0;
        return draw_range(drawn, 16);
      case timestamp:
        drawn.scale = 3 * small(0, 2);
        return;
      case date:
        return draw_range(drawn, 14);
      case code:
        drawn.prefix = word() + '-';
        drawn.max = magnitude(32);
        return;
      case choice:
        drawn.values.resize(1 + magnitude(9));
        for (std::string& value : drawn.values) value = phrase();
        return;
      case text:
        drawn.min = 1;
        drawn.max = magnitude(one_in(4) ? 8 : 4);
        drawn.hard_words = pick(std::array{0.0, 0.0, 0.1});
        return;
      default:
        return;
    }
  }

  std::string phrase() {
    std::string words = word();
    while (one_in(3)) words += ' ' + word();
    return words;
  }

  Dice dice_;
  bool is_json_;
  std::vector<ColumnKind> kinds_;
  Odds nesting_;
};

}  // namespace

void draw_shape(DatasetSpec& spec) {
  ShapeDrawer drawer(spec);
  drawer.add_columns(spec.columns);
  drawer.add_styles(spec.style);
}

}  // namespace freshet
