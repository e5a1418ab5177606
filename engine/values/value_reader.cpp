#include "engine/values/value_reader.h"

#include <optional>

#include "engine/base/text.h"
#include "engine/values/number_reader.h"
#include "engine/values/time_reader.h"

namespace freshet {
namespace {

bool is_field(Origin origin) { return origin == Origin::field || origin == Origin::comma_free; }

std::optional<bool> read_boolean(std::string_view text) {
  if (text.size() == 4 && equals_ignoring_case(text, "true")) return true;
  if (text.size() == 5 && equals_ignoring_case(text, "false")) return false;
  return std::nullopt;
}

/// The traits of a number that one of the user's patterns reads too, such as 20240131.
Traits number_or_time(Traits number, Traits time) {
  if (!number.has_any(Traits::number) || !time.has_any(Traits::date | Traits::local_time)) return time;
  // A number whose own spelling is in doubt is settled by the pattern.
  if (doubt_of(number) != Doubt::none || number.has_any(Traits::point_unless_comma)) return time;
  number.flags &= ~Traits::number;
  number.flags |= time.has_any(Traits::date) ? Traits::number_or_date : Traits::number_or_time;
  number.flags |= time.flags & (Traits::zone_known | Traits::past_zone);
  return number;
}

}  // namespace

struct ValueReader::Rules {
  NumberReader numbers;
  TimeReader times;
};

ValueReader::ValueReader(const ValueSettings& settings)
    : rules_(std::make_unique<const Rules>(NumberReader(settings), TimeReader(settings))) {}

ValueReader::~ValueReader() = default;

bool ValueReader::allows_plain(Kind kind) const {
  if (is_number(kind)) return rules_->numbers.allows_plain(kind);
  return !is_time(kind) || !rules_->times.has_patterns();
}

bool ValueReader::zone_is_utc() const { return rules_->times.zone_is_utc(); }

Traits ValueReader::classify(std::string_view text, Origin origin) const {
  if (is_field(origin)) {
    text = trim(text);
    if (text.empty()) return {Traits::blank};
  }
  Traits number;
  if (origin != Origin::json_string) {
    if (read_boolean(text).has_value()) return {Traits::boolean};
    number = rules_->numbers.classify(text, origin);
  }
  const bool may_be_time = origin != Origin::json_literal && (number.empty() || rules_->times.has_patterns());
  const Traits time = may_be_time ? rules_->times.classify(text) : Traits{};
  if (number.empty()) return time.empty() ? Traits{Traits::text} : time;
  return time.empty() || time.has_any(Traits::text) ? number : number_or_time(number, time);
}

bool ValueReader::convert(std::string_view text, Origin origin, ScalarType type, Spelling spelling, Scalar& out) const {
  if (is_field(origin)) text = trim(text);
  if (is_number(type.kind)) return rules_->numbers.convert(text, origin, type, spelling.mark, out);
  if (is_time(type.kind)) return rules_->times.convert(text, type.kind, spelling.order, out.integer);
  const std::optional<bool> value = type.kind == Kind::boolean ? read_boolean(text) : std::nullopt;
  out.integer = value.value_or(false) ? 1 : 0;
  return value.has_value();
}

}  // namespace freshet
