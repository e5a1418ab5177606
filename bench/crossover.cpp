#include "bench/crossover.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <optional>
#include <tuple>

#include "bench/figure_names.h"
#include "engine/base/formatted.h"
#include "engine/base/units.h"

namespace freshet {
namespace {

/// Keeps ratios and their logarithms finite.
constexpr double kLeastFigure = 1e-6;

/// Listing against one mode at one size. Each ratio is 1 or more where it speaks for notification.
struct Standing {
  double lead = 0;
  double cost = 0;
  double lateness = 0;

  bool is_won() const { return lead >= 1 && (cost >= 1 || lateness >= 1); }
};

uint64_t whole_parameter(const CaseResult& result, std::string_view name, uint64_t otherwise) {
  const std::optional<double> number = result.number(std::string(name));
  return number && *number >= 0 && *number < 0x1p63 ? static_cast<uint64_t>(*number) : otherwise;
}

/// One a run, rising. Empty unless the series is valid and has the figure.
std::vector<double> sorted_values(const Series& series, std::string_view name) {
  std::vector<double> values = series.is_valid() ? series.values(name) : std::vector<double>();
  for (double& value : values) value = std::max(value, kLeastFigure);
  std::ranges::sort(values);
  return values;
}

std::optional<Standing> standing_of(const Series& listing, const Series& notified, uint64_t target_ms) {
  const std::vector<double> listing_ms = sorted_values(listing, figure::kCommitP99);
  const std::vector<double> notified_ms = sorted_values(notified, figure::kCommitP99);
  const std::vector<double> listing_cpu = sorted_values(listing, figure::kCpu);
  const std::vector<double> notified_cpu = sorted_values(notified, figure::kCpu);
  if (listing_ms.empty() || notified_ms.empty() || listing_cpu.empty() || notified_cpu.empty()) return std::nullopt;
  // Listing's best run stands against notification's worst, so that noise cannot make a win.
  return Standing{.lead = listing_ms.front() / notified_ms.back() / kClearLead,
                  .cost = listing_cpu.front() / notified_cpu.back(),
                  .lateness = listing_ms.front() / static_cast<double>(std::max<uint64_t>(target_ms, 1))};
}

/// How far along the way from one size to the next a ratio reaches 1. Infinite if it ends below that.
double share_of_way(double before, double after) {
  if (after < 1) return std::numeric_limits<double>::infinity();
  return before >= 1 ? 0 : std::log(before) / std::log(before / after);
}

void locate(Crossover& crossover, const std::map<uint64_t, Standing>& by_size) {
  auto first_won = by_size.end();
  while (first_won != by_size.begin() && std::prev(first_won)->second.is_won()) --first_won;
  if (first_won == by_size.end()) {
    crossover.known_files = by_size.rbegin()->first;
    return;
  }
  const auto& [size, won] = *first_won;
  if (first_won == by_size.begin()) {
    crossover.basis = Crossover::Basis::measured;
    crossover.known_files = size;
    crossover.by_target = won.cost < 1;
    return;
  }
  const auto& [smaller_size, lost] = *std::prev(first_won);
  const double dearer = share_of_way(lost.cost, won.cost);
  const double late = share_of_way(lost.lateness, won.lateness);
  const double share = std::max(share_of_way(lost.lead, won.lead), std::min(dearer, late));
  const auto from = static_cast<double>(std::max<uint64_t>(smaller_size, 1));
  crossover.basis = Crossover::Basis::interpolated;
  crossover.known_files = static_cast<uint64_t>(std::round(from * std::pow(static_cast<double>(size) / from, share)));
  crossover.by_target = late < dearer;
}

/// An interpolation knows no more than two digits.
uint64_t two_digits(uint64_t number) {
  uint64_t unit = 1;
  while (number / unit >= 100) unit *= 10;
  return (number + unit / 2) / unit * unit;
}

}  // namespace

std::string Crossover::text() const {
  const std::string subject = formatted("At {} a second, {}", counted(rate, "file"), mode);
  if (basis == Basis::not_reached) {
    return formatted("{} does not win with {}, the most measured.", subject, counted(known_files, "known file"));
  }
  const std::string place =
      basis == Basis::measured
          ? formatted("already with {}, the fewest measured", counted(known_files, "known file"))
          : formatted("from about {} (interpolated)", counted(two_digits(known_files), "known file"));
  const std::string cause =
      by_target ? formatted("listing misses a p99 of {} ms", format_count(target_ms)) : "listing takes as much CPU";
  return formatted("{} wins {}: it is quicker, and {}.", subject, place, cause);
}

std::vector<Crossover> find_crossovers(const BenchResults& results) {
  std::map<std::tuple<std::string, uint64_t, uint64_t, std::string>, std::map<uint64_t, Standing>> standings;
  for (const CaseResult& result : results.cases) {
    const Series* listing = result.find("listing");
    if (result.measure != "discovery" || listing == nullptr) continue;
    const uint64_t target_ms = whole_parameter(result, kTargetParameter, kDefaultTargetMs);
    for (const Series& series : result.series) {
      const std::optional<Standing> standing = standing_of(*listing, series, target_ms);
      if (&series == listing || !standing) continue;
      standings[{result.family, whole_parameter(result, "rate", 0), target_ms, series.system}].emplace(
          whole_parameter(result, "known_files", 0), *standing);
    }
  }
  std::vector<Crossover> crossovers;
  for (const auto& [key, by_size] : standings) {
    const auto& [family, rate, target_ms, mode] = key;
    locate(crossovers.emplace_back(family, mode, rate, target_ms), by_size);
  }
  return crossovers;
}

}  // namespace freshet
