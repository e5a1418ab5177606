#include <algorithm>
#include <map>

#include "bench/figure_names.h"
#include "engine/base/formatted.h"
#include "engine/base/units.h"
#include "reports/estimates.h"
#include "reports/findings.h"
#include "reports/sweeps.h"

namespace freshet::report {
namespace {

using Tone = Finding::Tone;

/// A figure, and the words that say where it was measured.
struct Instance {
  Quantity quantity;
  std::string where;

  std::string text() const { return formatted("{} {}", quantity.full_text(), where); }
};

/// "from A here to B there", or "A here" if that is all.
std::string spread(const std::vector<Instance>& all) {
  if (all.size() == 1) return all.front().text();
  const auto [least, most] =
      std::ranges::minmax_element(all, {}, [](const Instance& one) { return one.quantity.value; });
  if (least->quantity.text() == most->quantity.text()) return least->quantity.text() + " in each case";
  return formatted("from {} to {}", least->text(), most->text());
}

/// The greatest first.
std::string ranked_list(std::vector<Instance> all) {
  std::ranges::stable_sort(all, std::greater(), [](const Instance& one) { return one.quantity.value; });
  std::vector<std::string> texts(all.size());
  std::ranges::transform(all, texts.begin(), &Instance::text);
  return listed(texts);
}

void add_contests(std::string_view topic, const std::vector<Entry>& entries, std::vector<Finding>& found) {
  const std::vector<Contest> all = contests(entries, Role::peer);
  std::map<Verdict, std::vector<Instance>> by_verdict;
  for (const Contest& contest : all) {
    const bool lost = contest.verdict() == Verdict::loss;
    by_verdict[contest.verdict()].push_back(
        {lost ? inverse(contest.lead) : contest.lead,
         formatted("{} {} on {}", lost ? "for" : "against", contest.rival->system, contest.entry.quoted())});
  }
  for (const auto& [verdict, some] : by_verdict) {
    const std::string count = formatted("{} of {}", some.size(), counted(all.size(), "case"));
    if (verdict == Verdict::win) {
      found.push_back({Tone::win, topic,
                       formatted("Freshet is faster than every peer in {}. Its lead over the fastest is {}.", count,
                                 spread(some))});
    } else if (verdict == Verdict::loss) {
      found.push_back(
          {Tone::loss, topic, formatted("A peer is faster in {}. Its lead is {}.", count, ranked_list(some))});
    } else {
      found.push_back({Tone::fact, topic, formatted("Too close to call in {}: {}.", count, ranked_list(some))});
    }
  }
}

void add_spread(std::string_view topic, std::string_view opening, const std::vector<Instance>& all,
                std::vector<Finding>& found) {
  if (!all.empty()) found.push_back({Tone::fact, topic, formatted("{} {}.", opening, spread(all))});
}

std::vector<Instance> instances(const std::vector<Entry>& entries, Measured (*measure)(const Entry&)) {
  std::vector<Instance> all;
  for (const Entry& entry : entries) {
    if (const Measured quantity = measure(entry)) all.push_back({*quantity, "on " + entry.quoted()});
  }
  return all;
}

void add_bottleneck(const std::vector<Entry>& loads, std::vector<Finding>& found) {
  std::map<std::string, std::vector<Instance>> by_stage;
  size_t profiled = 0;
  for (const Entry& entry : loads) {
    const std::vector<StageShare> shares = stage_shares(entry);
    if (shares.empty()) continue;
    const StageShare& largest =
        *std::ranges::max_element(shares, {}, [](const StageShare& one) { return one.share.value; });
    by_stage[largest.stage].push_back({largest.share, "on " + entry.quoted()});
    ++profiled;
  }
  if (by_stage.empty()) return;
  const auto& [stage, cases] =
      *std::ranges::max_element(by_stage, {}, [](const auto& one) { return one.second.size(); });
  std::string text = formatted("The largest stage is {} in {} of {}, where its share of the time is {}.", stage,
                               cases.size(), counted(profiled, "profiled load"), spread(cases));
  std::vector<std::string> others;
  for (const auto& [other, some] : by_stage) {
    if (other != stage) others.push_back(formatted("{} in {}", other, some.size()));
  }
  if (!others.empty()) text += formatted(" It is {}.", listed(others));
  found.push_back({Tone::fact, "Bottleneck", text});
}

std::vector<Instance> thread_gains(const std::vector<Entry>& loads) {
  std::vector<Instance> all;
  for (const Sweep& sweep : sweeps_along(loads, "threads")) {
    const Entry& fewest = sweep.entries.front();
    const Entry& most = sweep.entries.back();
    const Measured gain = speed_ratio(most.subject(), fewest.subject());
    if (!gain || !same_dataset(most.subject(), fewest.subject())) continue;
    all.push_back({*gain, formatted("with {:g} against {:g} on “{}”", *most.number("threads"),
                                    *fewest.number("threads"), sweep.name)});
  }
  return all;
}

/// The subject's time over that of the fastest series with this role.
std::vector<Instance> costs_against(Role role, const std::vector<Entry>& entries) {
  std::vector<Instance> all;
  for (const Contest& contest : contests(entries, role)) {
    all.push_back({inverse(contest.lead), "on " + contest.entry.quoted()});
  }
  return all;
}

std::vector<Instance> client_costs(const std::vector<Entry>& syncs) {
  std::vector<Instance> all;
  for (const Contest& contest : contests(syncs, Role::ceiling)) {
    all.push_back(
        {inverse(contest.lead), formatted("that of {} on {}", contest.rival->system, contest.entry.quoted())});
  }
  return all;
}

void add_state_growth(const std::vector<Entry>& streams, std::vector<Finding>& found) {
  for (const Sweep& sweep : sweeps_along(streams, "rows")) {
    const Series& least = sweep.entries.front().subject();
    const Series& most = sweep.entries.back().subject();
    const Measured before = figure_of(least, figure::kSmallBatchFollowing);
    const Measured after = figure_of(most, figure::kSmallBatchFollowing);
    if (!before || !after || !(before->value > 0)) continue;
    found.push_back(
        {Tone::fact, "State",
         formatted("On “{}”, a small batch commits in {} with {} live keys, and in {} with {}: {} as long. Peak memory "
                   "is then {}.",
                   sweep.name, before->text(), format_count(least.dataset.rows), after->text(),
                   format_count(most.dataset.rows), Quantity(after->value / before->value, std::string(kTimes)).text(),
                   format_bytes(most.typical().usage.peak_rss_bytes))});
  }
}

void add_driver_costs(const std::vector<Entry>& entries, std::vector<Finding>& found) {
  for (const Entry& entry : entries) {
    const Measured driver = figure_of(entry.subject(), figure::kDriverCpu);
    const Measured workers = figure_of(entry.subject(), figure::kWorkerCpu);
    const Measured fed = figure_of(entry.subject(), figure::kWorkersFed);
    if (!driver || !workers || !fed) continue;
    found.push_back({Tone::fact, "Spark's driver",
                     formatted("On {}, a file takes {} of the driver's CPU time and {} of a worker's, so one core of a "
                               "driver feeds about {} workers of one core.",
                               entry.quoted(), driver->text(), workers->text(), fed->full_text())});
  }
}

}  // namespace

std::vector<Finding> peer_findings(const ResultSet& set) {
  std::vector<Finding> found;
  add_contests("Loading", set.measuring("load"), found);
  add_contests("Listing", set.measuring("listing"), found);
  add_contests("Buckets", set.measuring("bucket-load"), found);
  add_contests("Into Arrow", set.measuring("python"), found);
  add_contests("On Spark", set.measuring("spark"), found);
  add_contests("Merging", set.measuring("sync"), found);
  add_contests("Streams", set.measuring("stream"), found);
  return found;
}

std::vector<Finding> speed_findings(const ResultSet& set) {
  const std::vector<Entry> loads = set.measuring("load");
  const std::vector<Entry> listings = set.measuring("listing");
  std::vector<Finding> found;
  add_bottleneck(loads, found);
  add_spread("Load speed", "Freshet loads",
             instances(loads, [](const Entry& entry) { return bytes_a_second(entry.subject()); }), found);
  add_spread("Load ceiling", "Against merely reading the same files, a load's speed is",
             instances(loads, share_of_ceiling), found);
  add_spread("Listing ceiling", "Against the bare system calls, a listing's speed is",
             instances(listings, share_of_ceiling), found);
  add_spread("Threads", "The gain from more threads is", thread_gains(loads), found);
  add_spread("Twins", "Against the twin dataset, the time a byte is", costs_against(Role::twin, loads), found);
  add_spread("Nothing new", "A load that finds no new file takes",
             instances(set.measuring("rescan"), [](const Entry& entry) { return seconds_of(entry.subject()); }), found);
  if (const std::vector<Instance> costs = client_costs(set.measuring("sync")); !costs.empty()) {
    found.push_back({Tone::fact, "Databases", formatted("The time of a sync is {}.", ranked_list(costs))});
  }
  add_state_growth(set.measuring("stream"), found);
  add_spread("From Python", "Against the command, the time of a load is",
             costs_against(Role::variant, set.measuring("python")), found);
  add_driver_costs(set.measuring("spark"), found);
  return found;
}

}  // namespace freshet::report
