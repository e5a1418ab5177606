#include "perf/comparison.h"

#include <gmock/gmock.h>

#include <cmath>
#include <map>
#include <random>

#include "bench/figure_names.h"
#include "perf/reruns.h"
#include "perf/shift.h"

namespace freshet {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

BenchSample sample_of(double seconds) {
  return {.usage = {.seconds = seconds, .peak_rss_bytes = 200'000'000},
          .parquet_bytes = 1'000'000,
          .figures = {{std::string(figure::kRequests), 5000}, {std::string(figure::kCommitP99), 50 * seconds, "ms"}}};
}

BenchResults results_of(const std::vector<double>& times) {
  Series series = {Role::subject, "freshet"};
  for (const double seconds : times) series.samples.push_back(sample_of(seconds));
  return {.scenario = "test", .cases = {{.name = "a", .series = {series}}}};
}

Comparison compare(const BenchResults& base, const BenchResults& candidate) {
  return judge({&base, 1}, {&candidate, 1}, {});
}

/// The names of the readings that are worse once `spoil` has changed each of the candidate's samples.
std::vector<std::string> worse_after(void (*spoil)(BenchSample&)) {
  BenchResults candidate = results_of({1.002, 0.99, 1.01});
  for (BenchSample& sample : candidate.cases[0].series[0].samples) spoil(sample);
  std::vector<std::string> names;
  for (const Judgement& row : compare(results_of({1, 1.01, 0.995}), candidate).judgements) {
    if (row.verdict == Verdict::worse) names.push_back(row.metric);
  }
  return names;
}

TEST(Shift, IsStudentsIntervalWhileNothingIsTrimmed) {
  const std::vector<double> base = {1, 1, 1, 1};
  const std::vector<double> candidate = {std::exp(0.1), std::exp(0.2), std::exp(0.3), std::exp(0.4)};
  const Shift shift = shift_between(base, candidate, true, {0, 1e-9});
  EXPECT_NEAR(shift.estimate, 0.25, 1e-9);
  EXPECT_NEAR(shift.margin(0.025), 3.182 * 0.06455, 1e-4);
}

TEST(Shift, IgnoresADisturbedRun) {
  const std::vector<double> base = {1, 1.01, 0.99, 1, 1.02};
  const std::vector<double> candidate = {1, 1, 30, 1.01, 1.01};
  EXPECT_NEAR(shift_between(base, candidate, true, {0, 1e-9}).estimate, 0, 0.01);
}

TEST(Comparison, JudgesEachKindOfReading) {
  EXPECT_THAT(worse_after([](BenchSample&) {}), ElementsAre());
  EXPECT_THAT(worse_after([](BenchSample& run) { run.usage.seconds *= 1.15; }), ElementsAre("time"));
  EXPECT_THAT(worse_after([](BenchSample& run) { run.usage.peak_rss_bytes *= 2; }), ElementsAre("peak memory"));
  EXPECT_THAT(worse_after([](BenchSample& run) { run.parquet_bytes += 50'000; }), ElementsAre("Parquet bytes"));
  EXPECT_THAT(worse_after([](BenchSample& run) { run.figures[0].value *= 1.1; }), ElementsAre("requests"));
  EXPECT_THAT(worse_after([](BenchSample& run) { run.figures[1].value *= 2; }), ElementsAre("commit p99"));
}

TEST(Comparison, JudgesTheTimeOfEveryKindOfLoad) {
  for (const char* measure : {"bucket-load", "python", "spark"}) {
    BenchResults base = results_of({1, 1.01, 0.995});
    BenchResults candidate = results_of({2, 2.01, 1.99});
    base.cases[0].measure = candidate.cases[0].measure = measure;
    const Judgement first = compare(base, candidate).judgements.at(0);
    EXPECT_EQ(std::pair(first.metric, first.verdict), std::pair(std::string("time"), Verdict::worse)) << measure;
  }
}

TEST(Comparison, NeedsBothSignificanceAndSize) {
  const BenchResults base = results_of({1, 1.001, 0.999, 1, 1.002});
  EXPECT_EQ(compare(base, results_of({1.02, 1.021, 1.019, 1.02, 1.02})).verdict(), Verdict::same);
  EXPECT_EQ(compare(base, results_of({0.6, 2.5, 1.4, 0.9, 1.9})).verdict(), Verdict::noisy);
  EXPECT_EQ(compare(base, results_of({0.8, 0.81, 0.8, 0.79, 0.8})).verdict(), Verdict::better);
  EXPECT_EQ(compare(results_of({1}), results_of({1.1})).verdict(), Verdict::noisy);
  EXPECT_EQ(compare(results_of({1}), results_of({3})).verdict(), Verdict::worse);
}

TEST(Comparison, AnInvalidCandidateFailsHoweverFast) {
  BenchResults wrong = results_of({0.1, 0.1, 0.1});
  wrong.cases[0].series[0].samples[1].faults = {"rows are missing"};
  EXPECT_EQ(compare(results_of({1, 1, 1}), wrong).exit(), Exit::failed);
}

TEST(Comparison, SaysWhenTheSidesAreNotAlike) {
  BenchResults other = results_of({1, 1, 1});
  other.machine.cpu = "Other";
  other.cases[0].series[0].dataset.digest = 7;
  EXPECT_THAT(compare(results_of({1, 1, 1}), other).mismatches,
              ElementsAre(HasSubstr("processor"), HasSubstr("datasets")));
}

/// A simulated machine. Deviations are of the logarithm of a run's time.
struct Weather {
  double jitter = 0;
  /// Of a level that wanders from run to run.
  double wander = 0;
  /// The share of runs that something else slows by up to three times.
  double spikes = 0;
};

/// How 200 comparisons of four cases end when the first case is slowed by this share.
std::map<Verdict, int> simulate(Weather weather, double slowdown) {
  constexpr int kRuns = 10;
  std::mt19937_64 random(1);
  std::normal_distribution normal;
  std::uniform_real_distribution uniform;
  double level = 0;
  const auto run_once = [&](double seconds) {
    level = 0.9 * level + weather.wander * normal(random);
    const double spike = uniform(random) < weather.spikes ? 1 + 2 * uniform(random) : 1;
    return BenchSample{.usage = {seconds * spike * std::exp(level + weather.jitter * normal(random))}};
  };
  const RunCases run = [&](const std::vector<std::string>& names) {
    PairedResults results;
    for (const std::string& name : names.empty() ? std::vector<std::string>{"a", "b", "c", "d"} : names) {
      std::array<Series, 2> sides;
      for (int turn = 0; turn < 2 * kRuns; ++turn) {
        const int side = (turn / 2 + turn) % 2;
        sides[side].samples.push_back(run_once(side == 1 && name == "a" ? 1 + slowdown : 1));
      }
      results.base.cases.push_back({name, {sides[0]}});
      results.candidate.cases.push_back({name, {sides[1]}});
    }
    return results;
  };
  std::map<Verdict, int> counts;
  for (int trial = 0; trial < 200; ++trial) ++counts[judge_with_reruns(run, kDefaultMetrics, 3).verdict()];
  return counts;
}

constexpr Weather kShared = {.jitter = 0.05, .wander = 0.02, .spikes = 0.05};
constexpr Weather kStormy = {.jitter = 0.3, .wander = 0.15, .spikes = 0.3};

TEST(Reruns, EqualsPassOnASharedMachine) {
  auto counts = simulate(kShared, 0);
  EXPECT_LE(counts[Verdict::worse], 2);
  EXPECT_LE(counts[Verdict::noisy], 10);
}

TEST(Reruns, ATenthIsCaughtOnASharedMachine) { EXPECT_GE(simulate(kShared, 0.1)[Verdict::worse], 180); }

TEST(Reruns, HeavyNoiseIsCalledNoise) {
  auto counts = simulate(kStormy, 0);
  EXPECT_LE(counts[Verdict::worse], 6);
  EXPECT_GE(counts[Verdict::noisy], 160);
}

TEST(Reruns, HeavyNoiseSeldomPassesARegression) {
  auto counts = simulate(kStormy, 0.1);
  EXPECT_LE(counts[Verdict::same] + counts[Verdict::better], 10);
}

TEST(Reruns, ASuspectThatDoesNotRepeatIsNoRegression) {
  int calls = 0;
  const RunCases run = [&](const std::vector<std::string>&) {
    const double slow = calls++ == 0 ? 1.2 : 1;
    return PairedResults{results_of({1, 1.01, 1, 0.99}), results_of({slow, slow, slow * 1.01, slow})};
  };
  EXPECT_NE(judge_with_reruns(run, kDefaultMetrics, 3).verdict(), Verdict::worse);
  EXPECT_GT(calls, 1);
}

}  // namespace
}  // namespace freshet
