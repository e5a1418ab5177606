#include "reports/estimates.h"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "bench/figure_names.h"
#include "bench/statistics.h"

namespace freshet::report {
namespace {

Measured if_finite(Quantity quantity) {
  const Interval range = quantity.interval.value_or(Interval());
  return std::isfinite(quantity.value + range.low + range.high) ? Measured(std::move(quantity)) : std::nullopt;
}

Measured scaled_by(const Measured& quantity, double factor, std::string_view unit) {
  if (!quantity || !(factor > 0)) return std::nullopt;
  const auto scaled = [&](Interval range) { return Interval{range.low * factor, range.high * factor}; };
  return if_finite({quantity->value * factor, std::string(unit), quantity->interval.transform(scaled)});
}

/// A clock that read 0 gives no rate or ratio. Within these bounds, every ratio and its inverse are finite.
bool is_timed(const Series& series) {
  const auto is_plausible = [](double seconds) { return seconds > 1e-12 && seconds < 1e12; };
  return series.is_valid() && std::ranges::all_of(series.seconds(), is_plausible);
}

Measured rate_of(const Series& series, uint64_t amount, std::string_view unit) {
  return scaled_by(seconds_of(series).transform(inverse), static_cast<double>(amount), unit);
}

}  // namespace

Measured seconds_of(const Series& series) {
  if (!is_timed(series)) return std::nullopt;
  return if_finite({median(series.seconds()), std::string(kSeconds), median_interval(series.seconds())});
}

Measured bytes_a_second(const Series& series) { return rate_of(series, series.dataset.text_bytes, kBytesASecond); }

Measured files_a_second(const Series& series) { return rate_of(series, series.dataset.tree.files, kFilesASecond); }

Measured figure_of(const Series& series, std::string_view name) {
  if (!series.is_valid()) return std::nullopt;
  const std::vector<Figure>& figures = series.samples.front().figures;
  const auto first = std::ranges::find(figures, name, &Figure::name);
  std::vector<double> values = series.values(name);
  std::erase_if(values, [](double value) { return !std::isfinite(value); });
  if (first == figures.end() || values.empty()) return std::nullopt;
  return if_finite({median(values), first->unit, median_interval(values)});
}

bool same_dataset(const Series& left, const Series& right) {
  const auto identity = [](const DatasetManifest& dataset) {
    return std::tie(dataset.name, dataset.seed, dataset.digest, dataset.tree.files, dataset.tree.shape,
                    dataset.text_bytes, dataset.compression);
  };
  return identity(left.dataset) == identity(right.dataset);
}

Measured speed_ratio(const Series& faster, const Series& slower) {
  if (!is_timed(faster) || !is_timed(slower)) return std::nullopt;
  return if_finite({median(slower.seconds()) / median(faster.seconds()), std::string(kTimes),
                    ratio_interval(slower.seconds(), faster.seconds())});
}

Quantity inverse(const Quantity& ratio) {
  const auto turned = [](Interval range) { return Interval{1 / range.high, 1 / range.low}; };
  return {1 / ratio.value, ratio.unit, ratio.interval.transform(turned)};
}

Measured lead_over(const Entry& entry, const Series& other) {
  const Series& subject = entry.subject();
  if (other.role == Role::twin) {
    const double sizes =
        static_cast<double>(subject.dataset.text_bytes) / static_cast<double>(other.dataset.text_bytes);
    return scaled_by(speed_ratio(subject, other), sizes, kTimes);
  }
  return other.role == Role::variant || same_dataset(subject, other) ? speed_ratio(subject, other) : std::nullopt;
}

Measured share_of_ceiling(const Entry& entry) {
  const std::vector<Contest> found = contests({entry}, Role::ceiling);
  return found.empty() ? std::nullopt : scaled_by(found.front().lead, 100, kPercent);
}

Verdict Contest::verdict() const {
  const Interval range = lead.interval.value_or(Interval{lead.value, lead.value});
  return range.low > 1 ? Verdict::win : range.high < 1 ? Verdict::loss : Verdict::unclear;
}

std::vector<Contest> contests(const std::vector<Entry>& entries, Role role) {
  std::vector<Contest> found;
  for (const Entry& entry : entries) {
    std::optional<Contest> closest;
    for (const Series& series : entry.result->series) {
      const Measured lead = series.role == role ? lead_over(entry, series) : std::nullopt;
      if (lead && (!closest || lead->value < closest->lead.value)) closest = Contest{entry, &series, *lead};
    }
    if (closest) found.push_back(*closest);
  }
  return found;
}

std::vector<StageShare> stage_shares(const Entry& entry) {
  if (!entry.subject().is_valid()) return {};
  std::vector<StageShare> shares;
  double total = 0;
  for (const Figure& one : entry.subject().typical().figures) {
    if (!one.name.starts_with(figure::kStagePrefix) || !(one.value > 0)) continue;
    shares.push_back({one.name.substr(figure::kStagePrefix.size()), {one.value, std::string(kPercent)}});
    total += one.value;
  }
  for (StageShare& one : shares) one.share.value = one.share.value / total * 100;
  return shares;
}

}  // namespace freshet::report
