#include <gmock/gmock.h>

#include "bench/crossover.h"
#include "bench/discovery_search.h"
#include "bench/figure_names.h"
#include "bench/watch_stream.h"
#include "datasets/layout.h"

namespace freshet {
namespace {

using namespace std::chrono_literals;
using Basis = Crossover::Basis;

struct Measured {
  double p99_ms = 0;
  double cpu = 0;
};

BenchSample watch_sample(Measured measured) {
  return {.figures = {{std::string(figure::kCommitP99), measured.p99_ms}, {std::string(figure::kCpu), measured.cpu}}};
}

CaseResult point(uint64_t known_files, Measured listing, Measured inotify = {20, 40}) {
  return {.series = {{.system = "listing", .samples = {watch_sample(listing)}},
                     {.role = Role::variant, .system = "inotify", .samples = {watch_sample(inotify)}}},
          .measure = "discovery",
          .parameters = {{"known_files", std::to_string(known_files)}, {"rate", "1000"}}};
}

Crossover crossover_of(std::vector<CaseResult> cases) { return find_crossovers({.cases = std::move(cases)}).at(0); }

TEST(Crossover, LiesWhereListingBecomesTheDearer) {
  const Crossover found = crossover_of({point(100'000, {400, 80}), point(1000, {260, 20})});
  EXPECT_EQ(found.basis, Basis::interpolated);
  EXPECT_EQ(found.known_files, 10'000);
  EXPECT_EQ(found.text(),
            "At 1,000 files a second, inotify wins from about 10,000 known files (interpolated): it is quicker, and "
            "listing takes as much CPU.");
}

TEST(Crossover, LiesWhereCheapListingMissesTheTarget) {
  const Crossover found = crossover_of({point(1000, {500, 1}), point(100'000, {2000, 2})});
  EXPECT_EQ(found.known_files, 10'000);
  EXPECT_TRUE(found.by_target);
}

TEST(Crossover, MayLieOutsideWhatWasMeasured) {
  EXPECT_EQ(crossover_of({point(10, {300, 50}), point(100, {300, 60})}).basis, Basis::measured);
  const Crossover beyond = crossover_of({point(10, {300, 50}), point(100, {300, 10})});
  EXPECT_EQ(beyond.basis, Basis::not_reached);
  EXPECT_EQ(beyond.known_files, 100);
}

TEST(Crossover, NeedsALeadInEveryRunAndValidRuns) {
  EXPECT_EQ(crossover_of({point(10, {22, 90})}).basis, Basis::not_reached);
  CaseResult noisy = point(10, {300, 90});
  noisy.series[1].samples.push_back(watch_sample({290, 40}));
  EXPECT_EQ(crossover_of({noisy}).basis, Basis::not_reached);
  noisy.series[1].samples[0].faults = {"wrong rows"};
  EXPECT_TRUE(find_crossovers({.cases = {noisy}}).empty());
}

TEST(HighestRate, IsWithinAFifthOfTheLimit) {
  for (const double limit : {50.0, 777.0, 2500.0, 9999.0}) {
    int trials = 0;
    const double found = highest_rate(10'000, [&](double rate) { return ++trials <= 8 && rate <= limit; });
    EXPECT_LE(found, limit);
    EXPECT_GE(found * 1.2, limit);
  }
  EXPECT_EQ(highest_rate(10'000, [](double) { return true; }), 10'000);
  EXPECT_EQ(highest_rate(10'000, [](double) { return false; }), 0);
}

class Streams : public testing::Test {
 protected:
  Streams() {
    for (const char* path : {"a", "b", "c"}) stream.arrivals.push_back({path, due, due + 5ms});
    for (uint64_t file = 0; file < 3; ++file) {
      const RowRange rows = RowLayout(stream.spec).file(file);
      committed[stream.arrivals[file].path] = {file == 2 ? 8 : 7, rows.end - rows.first};
    }
  }

  std::chrono::steady_clock::time_point due;
  Stream stream = {read_spec("tiny-json", {.files = 3})};
  CommittedFiles committed;
};

TEST_F(Streams, MissedAndDoubledFilesAreCounted) {
  BenchSample sample;
  audit({&stream, 1}, committed).report(sample);
  EXPECT_TRUE(sample.faults.empty());
  committed.erase("a");
  committed["b"].rows *= 2;
  committed["c under a second name"] = committed["c"];
  audit({&stream, 1}, committed).report(sample);
  EXPECT_THAT(sample.faults, testing::ElementsAre("the table lacks 1 file", "the table took 2 files more than once"));
}

TEST_F(Streams, WaitsCountFromWhenAFileWasDue) {
  stream.batches = {{{2, 7, 0.010}, due + 30ms}, {{1, 8, 0.100}, due + 2s}};
  const StreamWaits waits = waits_of(stream, committed);
  EXPECT_NEAR(waits.writer.milliseconds_at(99), 5, 0.01);
  EXPECT_NEAR(waits.discovery.milliseconds_at(50), 20, 0.02);
  EXPECT_NEAR(waits.commit.milliseconds_at(50), 30, 0.03);
  EXPECT_NEAR(waits.discovery.milliseconds_at(99), 1900, 2);
  const Distribution commits = waits.commit.distribution("commit");
  EXPECT_NEAR(commits.points.front().milliseconds, 30, 0.03);
  EXPECT_EQ(commits.points.back().percentile, 100);
  EXPECT_NEAR(commits.points.back().milliseconds, 2000, 2);
}

}  // namespace
}  // namespace freshet
