#include "engine/streaming/exact_sum.h"

namespace freshet {
namespace {

constexpr double kScale = 0x1p100;

void write_term(WireWriter& out, double value) { out.fixed(std::bit_cast<uint64_t>(value)); }
double read_term(WireReader& in) { return std::bit_cast<double>(in.fixed()); }

}  // namespace

ExactSum::Rest& ExactSum::rest() {
  if (!rest_) rest_ = std::make_unique<Rest>();
  return *rest_;
}

/// `terms` rise in size, and no two have a bit in the same place.
void ExactSum::grow(std::vector<double>& terms, double value) {
  size_t kept = 0;
  for (const double term : terms) {
    if (const double dropped = add_to(value, term); dropped != 0) terms[kept++] = dropped;
  }
  terms.resize(kept);
  if (value != 0) terms.push_back(value);
}

double ExactSum::nearest(const std::vector<double>& terms) {
  double sum = 0;
  for (size_t left = terms.size(); left > 0;) {
    const double dropped = add_to(sum, terms[--left]);
    if (dropped == 0) continue;
    // What seems a tie is none if a smaller term leans the same way.
    const bool leans = left > 0 && (dropped < 0) == (terms[left - 1] < 0);
    const double beyond = sum + 2 * dropped;
    return leans && beyond - sum == 2 * dropped ? beyond : sum;
  }
  return sum;
}

void ExactSum::add_unusual(double value) {
  std::isfinite(value) ? grow(rest().huge, value / kScale) : void(rest().special += value);
}

double ExactSum::rounded() const {
  if (!rest_) return high_ + low_;
  if (rest_->special != 0) return rest_->special;
  std::vector<double> terms = rest_->small;
  grow(terms, low_);
  grow(terms, high_);
  if (std::abs(nearest(rest_->huge)) < 0x1p1022 / kScale) {
    for (const double term : rest_->huge) grow(terms, term * kScale);
    return nearest(terms);
  }
  std::vector<double> scaled = rest_->huge;
  grow(scaled, nearest(terms) / kScale);
  return nearest(scaled) * kScale;
}

double ExactSum::rounded_with(Int128 whole) const {
  if (whole == 0) return rounded();
  ExactSum sum;
  sum.high_ = high_;
  sum.low_ = low_;
  if (rest_) sum.rest() = *rest_;
  while (whole != 0) {
    const auto term = static_cast<double>(whole);
    sum.add(term);
    whole -= static_cast<Int128>(term);
  }
  return sum.rounded();
}

void ExactSum::write(WireWriter& out) const {
  const size_t inline_terms = low_ != 0 ? 2 : high_ != 0 ? 1 : 0;
  out.number(2 * (inline_terms + (rest_ ? rest_->small.size() : 0)) + (rest_ ? 1 : 0));
  if (inline_terms > 0) write_term(out, high_);
  if (inline_terms > 1) write_term(out, low_);
  if (!rest_) return;
  for (const double term : rest_->small) write_term(out, term);
  out.number(rest_->huge.size());
  for (const double term : rest_->huge) write_term(out, term);
  write_term(out, rest_->special);
}

void ExactSum::merge(WireReader& in) {
  const uint64_t head = in.number();
  for (uint64_t left = head / 2; left > 0; --left) add_ordinary(read_term(in));
  if (head % 2 == 0) return;
  for (uint64_t left = in.number(); left > 0; --left) grow(rest().huge, read_term(in));
  if (const double special = read_term(in); special != 0) rest().special += special;
}

}  // namespace freshet
