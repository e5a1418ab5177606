// A text is read twice, with a point and with a comma as its decimal mark. If just one reading works, the text is
// evidence for that mark. If both work and differ, as for 1,234, the text needs the column's evidence.

#include "engine/values/number_reader.h"

#include <limits>

#include "engine/base/ascii.h"
#include "engine/values/locale_mark.h"

namespace freshet {
namespace {

using Mark = Spelling::Mark;

/// What a text says about its column's mark, and the reading that it has unless that mark decides otherwise.
struct Evidence {
  uint32_t flags = 0;
  const Number* reading = nullptr;
};

constexpr uint32_t kStrayComma = Traits::needs_point | Traits::needs_comma;

/// Each reading is null if it failed.
Evidence weigh(const Number* with_point, const Number* with_comma, Origin origin) {
  const bool comma_free = origin == Origin::comma_free;
  if (with_point == nullptr) {
    if (with_comma == nullptr) return {};
    if (!comma_free) return {kStrayComma, with_comma};
    return {with_comma->has_mark() ? Traits::proves_comma : Traits::needs_comma, with_comma};
  }
  if (with_point->has_mark()) {
    return {with_comma != nullptr && comma_free ? Traits::point_unless_comma : Traits::proves_point, with_point};
  }
  if (with_point->group_separator() != ',') return {0, with_point};
  if (with_comma == nullptr) return {Traits::proves_point, with_point};
  return {comma_free ? Traits::needs_mark : Traits::needs_point, with_point};
}

/// Both readings of one text.
class Readings {
 public:
  Readings(std::string_view text, Origin origin, bool allow_leading_zeros) {
    const bool point = with_point_.read(text, '.', allow_leading_zeros);
    // Only one mark followed by three digits can be read in two ways.
    const bool try_comma = !point || (text.size() > 4 && !is_digit(text[text.size() - 4]));
    const bool comma = try_comma && with_comma_.read(text, ',', allow_leading_zeros);
    evidence_ = weigh(point ? &with_point_ : nullptr, comma ? &with_comma_ : nullptr, origin);
  }
  Readings(const Readings&) = delete;
  Readings& operator=(const Readings&) = delete;

  const Evidence& evidence() const { return evidence_; }

  /// Null if the text is no number, or in doubt, in a column with this mark.
  const Number* under(Mark mark) const {
    switch (evidence_.flags) {
      case kStrayComma:
        return nullptr;
      case Traits::needs_point:
        return mark == Mark::point ? &with_point_ : nullptr;
      case Traits::needs_comma:
        return mark == Mark::comma ? &with_comma_ : nullptr;
      case Traits::needs_mark:
        if (mark == Mark::unknown) return nullptr;
        [[fallthrough]];
      case Traits::point_unless_comma:
        if (mark == Mark::mixed) return nullptr;
        return mark == Mark::comma ? &with_comma_ : &with_point_;
      default:
        return evidence_.reading;
    }
  }

 private:
  Number with_point_;
  Number with_comma_;
  Evidence evidence_;
};

}  // namespace

NumberReader::NumberReader(const ValueSettings& settings)
    : settings_(settings), locale_mark_(decimal_mark_of(settings.locale)) {}

bool NumberReader::allows_plain(Kind kind) const {
  for (const std::string* word : {&settings_.nan_value, &settings_.positive_infinity, &settings_.negative_infinity}) {
    if (std::ranges::any_of(*word, is_digit)) return false;
  }
  return !is_real(kind) || (locale_mark_ != Mark::comma && !settings_.prefer_decimal);
}

std::optional<double> NumberReader::non_finite(std::string_view text) const {
  using Limits = std::numeric_limits<double>;
  if (text.empty()) return std::nullopt;
  if (text == settings_.nan_value) return Limits::quiet_NaN();
  if (text == settings_.positive_infinity) return Limits::infinity();
  if (text == settings_.negative_infinity) return -Limits::infinity();
  if (!is_letter(text.back())) return std::nullopt;
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  if (equals_ignoring_case(text, "nan")) return Limits::quiet_NaN();
  if (!equals_ignoring_case(text, "inf") && !equals_ignoring_case(text, "infinity")) return std::nullopt;
  return negative ? -Limits::infinity() : Limits::infinity();
}

Mark NumberReader::settled_mark(Origin origin) const {
  return origin == Origin::json_literal ? Mark::point : locale_mark_;
}

bool NumberReader::read(std::string_view text, Mark mark, Number& out) const {
  return out.read(text, mark == Mark::comma ? ',' : '.', settings_.allow_leading_zeros);
}

Traits NumberReader::classify_finite(std::string_view text, Origin origin) const {
  if (const Mark mark = settled_mark(origin); mark != Mark::unknown) {
    Number number;
    if (!read(text, mark, number)) return {};
    Traits traits = number.traits();
    if (mark == Mark::point && number.has_mark()) {
      // The same evidence as plain_double gives, so that it stays in use.
      traits.flags |= Readings(text, origin, settings_.allow_leading_zeros).evidence().flags;
    }
    return traits;
  }
  const Readings readings(text, origin, settings_.allow_leading_zeros);
  const auto [flags, number] = readings.evidence();
  if (number == nullptr) return {};
  Traits traits = flags == kStrayComma ? Traits{Traits::number} : number->traits();
  traits.flags |= flags;
  return traits;
}

Traits NumberReader::classify(std::string_view text, Origin origin) const {
  // In a field the word may be a name, so alone it does not make a column numeric.
  if (non_finite(text)) return {Traits::non_finite | (origin == Origin::json_literal ? Traits::number : 0U)};
  Traits traits = classify_finite(text, origin);
  if (traits.has_any(Traits::text)) return {Traits::text};
  if (settings_.prefer_decimal && traits.has_any(Traits::fraction)) traits.flags |= Traits::prefers_decimal;
  return traits;
}

bool NumberReader::convert(std::string_view text, Origin origin, ScalarType type, Mark mark, Scalar& out) const {
  if (const std::optional<double> value = non_finite(text)) {
    out.real = *value;
    return is_real(type.kind);
  }
  if (const Mark settled = settled_mark(origin); settled != Mark::unknown) {
    Number number;
    return read(text, settled, number) && number.convert(type, out);
  }
  const Readings readings(text, origin, settings_.allow_leading_zeros);
  const Number* number = readings.under(mark);
  return number != nullptr && number->convert(type, out);
}

}  // namespace freshet
