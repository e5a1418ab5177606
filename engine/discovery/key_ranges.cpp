#include "engine/discovery/key_ranges.h"

#include <algorithm>
#include <vector>

#include "engine/base/ascii.h"

namespace freshet {

// Keys count up like numbers, whether they are dates, sequence numbers or hashes. The listing has used up part of the
// first letter or digit that changed in it, so each one before that takes about ten times as long to step.
std::optional<std::string> cut_ahead(std::string_view first, std::string_view last, std::string_view until,
                                     size_t fixed) {
  const auto changed = static_cast<size_t>(std::ranges::mismatch(first, last).in2 - last.begin());
  std::vector<size_t> places;
  for (size_t at = std::min(changed + 1, last.size()); at-- > fixed && places.size() < 3;) {
    if (is_alphanumeric(last[at])) places.insert(places.begin(), at);
  }
  for (const size_t at : places) {
    std::string cut(last.substr(0, at + 1));
    ++cut.back();
    if (until.empty() || cut < until) return cut;
  }
  return std::nullopt;
}

}  // namespace freshet
