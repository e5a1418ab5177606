#include <algorithm>
#include <map>

#include "engine/base/formatted.h"
#include "engine/base/text.h"
#include "engine/base/units.h"
#include "reports/estimates.h"
#include "reports/findings.h"

namespace freshet::report {
namespace {

std::vector<std::string> invalid_series(const ResultSet& set) {
  constexpr size_t kFaultBytes = 100;
  std::vector<std::string> found;
  for (const Entry& entry : set.entries) {
    for (const Series& series : entry.result->series) {
      const auto bad = std::ranges::find_if(series.samples, [](const BenchSample& one) { return !one.faults.empty(); });
      if (bad == series.samples.end()) continue;
      found.push_back(
          formatted("{} on {} ({})", system_label(series), entry.quoted(), excerpt(bad->faults.front(), kFaultBytes)));
    }
  }
  return found;
}

std::vector<std::string> absent_systems(const ResultSet& set) {
  std::vector<std::string> found;
  for (const BenchResults* run : set.runs) {
    for (const SystemVersion& system : run->systems) {
      if (!system.not_run.empty()) add_once(found, formatted("{} ({})", system.name, system.not_run));
    }
  }
  return found;
}

std::vector<std::string> absent_cases(const ResultSet& set) {
  std::map<std::string, std::vector<std::string>> by_reason;
  for (const BenchResults* run : set.runs) {
    for (const auto& [name, reason] : run->cases_not_run) add_once(by_reason[reason], formatted("“{}”", name));
  }
  std::vector<std::string> found;
  found.reserve(by_reason.size());
  for (const auto& [reason, names] : by_reason) found.push_back(formatted("{} ({})", listed(names), reason));
  return found;
}

/// Each remark once, with the cases that it was made of.
std::vector<std::string> remarks(const ResultSet& set, std::vector<std::string> (*of)(const CaseResult&)) {
  std::map<std::string, std::vector<std::string>> cases;
  for (const Entry& entry : set.entries) {
    for (const std::string& remark : of(*entry.result)) cases[remark].push_back(entry.quoted());
  }
  std::vector<std::string> found;
  found.reserve(cases.size());
  for (const auto& [remark, labels] : cases) {
    found.push_back(
        formatted("{} on {}", remark, labels.size() == 1 ? labels.front() : counted(labels.size(), "case")));
  }
  return found;
}

std::vector<std::string> left_out_of(const CaseResult& result) {
  std::vector<std::string> found;
  for (const SystemVersion& system : result.left_out)
    add_once(found, formatted("{} ({})", system.name, system.not_run));
  return found;
}

std::vector<std::string> notes_of(const CaseResult& result) {
  std::vector<std::string> found;
  for (const std::string& note : result.notes) add_once(found, formatted("“{}”", note));
  return found;
}

/// Names that stand for other bytes in one run than in another.
std::vector<std::string> cases_with_several_datasets(const ResultSet& set) {
  std::vector<std::string> found;
  std::map<std::pair<std::string, std::string>, const Series*> first;
  for (const Entry& entry : set.entries) {
    // A case that failed early knows nothing of its dataset.
    if (!entry.subject().is_valid()) continue;
    const Series* earlier =
        first.try_emplace({entry.run->scenario, entry.result->name}, &entry.subject()).first->second;
    if (!same_dataset(*earlier, entry.subject())) add_once(found, entry.result->name);
  }
  return found;
}

std::vector<std::string> rivals_on_other_data(const ResultSet& set) {
  std::vector<std::string> found;
  for (const Entry& entry : set.entries) {
    for (const Series& series : entry.result->series) {
      const bool is_rival = series.role == Role::peer || series.role == Role::ceiling;
      if (is_rival && series.is_valid() && entry.subject().is_valid() && !same_dataset(series, entry.subject())) {
        found.push_back(formatted("{} on {}", series.system, entry.quoted()));
      }
    }
  }
  return found;
}

std::vector<std::string> scaled_scenarios(const ResultSet& set) {
  std::vector<std::string> found;
  for (const BenchResults* run : set.runs) {
    if (run->scale != 1) add_once(found, formatted("{} at {:g}×", run->scenario, run->scale));
  }
  return found;
}

std::vector<std::string> single_runs(const ResultSet& set) {
  std::vector<std::string> found;
  for (const Contest& contest : contests(set.entries, Role::peer)) {
    if (!contest.lead.interval) add_once(found, contest.entry.run->scenario);
  }
  for (const Entry& entry : set.entries) {
    const bool compares_modes = entry.result->measure == "discovery" || entry.result->measure == "max-rate";
    if (compares_modes && entry.subject().is_valid() && entry.subject().samples.size() == 1) {
      add_once(found, entry.run->scenario);
    }
  }
  return found;
}

void add_caution(std::string_view topic, std::string_view opening, const std::vector<std::string>& items,
                 std::vector<Finding>& found) {
  if (!items.empty()) found.push_back({Finding::Tone::caution, topic, formatted("{}: {}.", opening, listed(items))});
}

}  // namespace

void add_once(std::vector<std::string>& items, std::string item) {
  if (!std::ranges::contains(items, item)) items.push_back(std::move(item));
}

std::string listed(const std::vector<std::string>& items) {
  constexpr size_t kNamed = 4;
  // "And 1 more" is no shorter than the name.
  const size_t named = items.size() > kNamed + 1 ? kNamed : items.size();
  std::string text;
  for (size_t index = 0; index < named; ++index) {
    text += (index == 0 ? "" : index + 1 == items.size() ? " and " : ", ") + items[index];
  }
  return named < items.size() ? formatted("{} and {} more", text, items.size() - named) : text;
}

std::vector<Finding> cautions(const ResultSet& set) {
  std::vector<Finding> found;
  add_caution("Invalid runs", "These failed or gave the wrong output, and count in no figure", invalid_series(set),
              found);
  add_caution("Different datasets",
              "These cases ran on different data from one run to the next, so their runs are kept apart",
              cases_with_several_datasets(set), found);
  add_caution("Different datasets", "These read other data than Freshet did, so they have no ratio",
              rivals_on_other_data(set), found);
  return found;
}

std::vector<Finding> limits(const ResultSet& set) {
  std::vector<Finding> found;
  add_caution("Not run", "These could not be measured", absent_systems(set), found);
  add_caution("Cases not run", "These were passed over", absent_cases(set), found);
  add_caution("Left out", "These did not run everywhere", remarks(set, left_out_of), found);
  add_caution("Notes", "The benchmark qualified some figures", remarks(set, notes_of), found);
  add_caution("Scaled", "Datasets were not at their standard size", scaled_scenarios(set), found);
  add_caution("Single runs", "One run gives no interval, so a narrow lead may be noise in", single_runs(set), found);
  if (set.commit().ends_with("-dirty")) {
    found.push_back(
        {Finding::Tone::caution, "Uncommitted", "The program was built with changes that no commit holds."});
  }
  return found;
}

std::vector<Finding> cautions(const std::vector<ResultSet>& sets) {
  if (sets.size() < 2) return {};
  std::vector<std::string> all;
  for (const ResultSet& set : sets) {
    for (std::string& one : differences(*sets.front().runs.front(), *set.runs.front())) add_once(all, std::move(one));
  }
  std::vector<std::string> sources;
  if (std::erase(all, "commit") > 0) sources.emplace_back("commits");
  if (!all.empty()) sources.push_back("machines, which differ in " + listed(all));
  return {{Finding::Tone::caution, "Kept apart",
           formatted("These results come from different {}. They are shown as {} sets, and no "
                     "figure or chart mixes them.",
                     listed(sources), sets.size())}};
}

}  // namespace freshet::report
