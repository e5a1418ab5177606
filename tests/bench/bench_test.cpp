#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>

#include "bench/page_cache.h"
#include "bench/process.h"
#include "bench/results.h"
#include "bench/rounds.h"
#include "bench/scenario.h"
#include "bench/workspace.h"
#include "datasets/dice.h"
#include "datasets/generate.h"
#include "datasets/plain_file.h"
#include "engine/base/error.h"

namespace freshet {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::ThrowsMessage;

Series timed_series(Role role, const std::string& system, const std::vector<double>& seconds,
                    uint64_t parquet_bytes = 100, uint64_t text_bytes = 1000) {
  Series made = {role, system, {.text_bytes = text_bytes}};
  for (const double one : seconds) made.samples.push_back({.usage = {one}, .parquet_bytes = parquet_bytes});
  return made;
}

TEST(Ratios, CompareMediansWithTheFastestPeer) {
  const CaseResult result = {
      "case",
      {timed_series(Role::subject, "freshet", {9, 2, 1}, 110), timed_series(Role::peer, "duckdb", {8}),
       timed_series(Role::peer, "polars", {7, 5}), timed_series(Role::twin, "freshet", {2}, 100, 2000)}};
  const Ratios ratios = result.ratios();
  EXPECT_EQ(ratios.fastest_peer, "polars");
  EXPECT_EQ(ratios.speedup, 3.0);
  EXPECT_EQ(ratios.parquet_to_duckdb, 1.1);
  EXPECT_EQ(ratios.time_to_twin, 2.0);
}

TEST(Ratios, AnInvalidRunGivesNone) {
  BenchResults results = {
      .cases = {{"case", {timed_series(Role::subject, "freshet", {1, 1}), timed_series(Role::peer, "duckdb", {3})}}}};
  EXPECT_THAT(results_text(results), HasSubstr("3.00x"));
  results.cases[0].series[0].samples[1].faults = {"7 rows, not 8"};
  EXPECT_FALSE(results.is_valid());
  EXPECT_FALSE(results.cases[0].ratios().speedup);
  EXPECT_THAT(results_text(results), AllOf(HasSubstr("7 rows, not 8"), testing::Not(HasSubstr("3.00x"))));
  EXPECT_THAT(results_json(results), AllOf(HasSubstr(R"("valid":false)"), HasSubstr(R"("ratios":{})")));
}

TEST(Statistics, IntervalsHoldTheMedianAndNarrowWithMoreSamples) {
  std::vector<double> values;
  Dice dice(7, 0);
  while (values.size() < 400) values.push_back(static_cast<double>(dice.between(900, 1100)));
  const Interval few = median_interval(std::span(values).first(10)).value();
  const Interval many = median_interval(values).value();
  EXPECT_THAT(1000, AllOf(testing::Ge(many.low), testing::Le(many.high)));
  EXPECT_LT(many.high - many.low, (few.high - few.low) / 3);
  EXPECT_EQ(median_interval(values).value().low, many.low);
  EXPECT_FALSE(median_interval(std::span(values).first(1)));

  const Interval ratio = ratio_interval(std::vector{6.0, 6.0, 9.0}, std::vector{2.0, 3.0, 2.0}).value();
  EXPECT_EQ(ratio.low, 2);
  EXPECT_EQ(ratio.high, 4.5);
}

BenchResults every_field() {
  Series variant = timed_series(Role::variant, "freshet --io sync", {0.25, 0.5});
  variant.dataset = {
      .name = "é", .seed = 9, .format = DatasetFormat::csv, .tree = {TreeShape::deep, 5}, .digest = ~0ULL};
  variant.samples[0].figures = {{"requests", 7, "calls"}};
  variant.samples[1].distributions = {{"commit", {{50, 1.5}, {99.9, 8}}}};
  return {.scenario = "s",
          .started_ms = 5,
          .scale = 0.5,
          .machine = {"cpu", 2, "avx2", 8, "Linux", "ext4", "tmpfs"},
          .commit = "abc",
          .systems = {{"freshet", "1"}, {"spark", "", "no Java"}},
          .cases = {{"c files=5",
                     {timed_series(Role::subject, "freshet", {1}), variant},
                     true,
                     "rescan",
                     "c",
                     {{"files", "5"}},
                     {{"arrow", "", "slow"}},
                     {"A note."}}},
          .cases_not_run = {{"c threads=64", "too few"}}};
}

TEST(Results, ComeBackAsTheyWereWritten) {
  const std::string line = results_json(every_field());
  const std::vector<BenchResults> read = parse_results(line + "\n" + line, "r.json");
  ASSERT_EQ(read.size(), 2);
  EXPECT_EQ(results_json(read[1]), line);
  EXPECT_EQ(read[0].cases_not_run.at(0).reason, "too few");
  EXPECT_EQ(read[0].cases[0].number("files"), 5);
  EXPECT_EQ(read[0].cases[0].series[1].samples[1].distributions[0].points[1].percentile, 99.9);
}

TEST(Results, AFileThatHoldsSomethingElseIsRefused) {
  const std::string line = results_json(every_field());
  const auto changed = [&](std::string_view from, std::string_view to) {
    return std::string(line).replace(line.find(from), from.size(), to);
  };
  for (const auto& [text, cause] : std::vector<std::pair<std::string, std::string>>{
           {"", "is empty"},
           {line + line.substr(0, 200), "line 2, is damaged"},
           {R"({"files_loaded":3})", "holds no benchmark results"},
           {std::string(100'000, '['), "nested too deeply"},
           {changed(R"("version":1)", R"("version":2)"), "use a newer Freshet"},
           {changed(R"("rows":0)", R"("rows":-1)"), "`rows`"},
           {changed("subject", "judge"), "judge"}}) {
    EXPECT_THAT([&] { parse_results(text, "r.json"); },
                ThrowsMessage<Error>(AllOf(HasSubstr("r.json"), HasSubstr(cause))));
  }
}

TEST(Rounds, RotateAndDropWhatIsInvalidUnableOrFarBehind) {
  std::string order;
  Contest contest;
  const auto enter = [&](Role role, const std::string& name, const RunOutcome& outcome) {
    contest.entrants.push_back({{role, name}, [&order, name, outcome](const Series&) {
                                  order += name;
                                  return outcome;
                                }});
  };
  enter(Role::subject, "a", BenchSample{{1}});
  enter(Role::peer, "b", BenchSample{{5}});
  enter(Role::peer, "s", BenchSample{{50}});
  enter(Role::peer, "u", std::unexpected("unable"));
  enter(Role::variant, "i", BenchSample{.faults = {"wrong"}});
  Progress progress;
  const CaseResult result = run_rounds(std::move(contest), 3, progress);
  EXPECT_EQ(order, "absuibaab");
  EXPECT_EQ(result.find("u"), nullptr);
  EXPECT_THAT(result.left_out, testing::ElementsAre(testing::Field(&SystemVersion::not_run, "unable")));
}

TEST(PageCache, ARunThatReadTheDeviceIsRedoneAndThenInvalid) {
  uint64_t runs = 0;
  EXPECT_TRUE(run_while_warm([&] { return BenchSample{{.disk_read_bytes = ++runs == 1 ? kGiB : 0}}; }).faults.empty());
  EXPECT_EQ(runs, 2);
  EXPECT_THAT(run_while_warm([] { return BenchSample{{.disk_read_bytes = kGiB}}; }).faults,
              testing::ElementsAre(HasSubstr("not warm")));
}

TEST(PageCache, FilesThatCannotBeEvictedAreNotCold) {
  const Workspace folder("/dev/shm");
  Progress progress;
  const Dataset dataset = {folder.path(), generate(read_spec("tiny-csv", {.files = 3}), folder.path(), 1, progress)};
  const RunOutcome outcome = run_with_cache(CacheState::cold, dataset, [] { return BenchSample(); }, progress);
  EXPECT_THAT(outcome.value().faults, testing::ElementsAre(HasSubstr("not cold")));
}

TEST(Scenarios, AWrongOneNamesItsKeyAndLine) {
  const Workspace folder(testing::TempDir());
  const std::string path = folder.path() + "/mine.toml";
  for (const auto& [text, key] :
       {std::pair("\npeers = ['sqlite']", "`peers`"),
        {"\npeers = ['arrow', 'arrow']", "`peers`"},
        {"\ncases = [{ dataset = 'tiny-csv', variants = ['--io sync', '--io sync'] }]", "`variants`"},
        {"\ncases = [{ dataset = 'tiny-csv', bytes = '1TB', file_bytes = '1kB' }]", "`file_bytes`"},
        {"\ncases = [{ dataset = 'tiny-csv', files = 100_000_000, file_bytes = '1TB' }]", "`file_bytes`"},
        {"\ncases = [{ dataset = 'large-csv', bytes = '2000TB' }]", "`bytes`"},
        {"\nruns = 0", "`runs`"},
        {"\ncases = [{ name = 'a' }]", "`dataset`"},
        {"\ncases = [{ dataset = 'tiny-csv', twin = 'absent.toml' }]", "`twin`"},
        {"\ncases = [{ dataset = 'tiny-csv' }, { dataset = 'tiny-csv' }]", "`name`"},
        {"\ncases = [{ dataset = 'tiny-csv', cache = 'cold', storage = 'tmpfs' }]", "`cache`"},
        {"\ncases = [{ dataset = 'tiny-csv', partition_by = 'absent' }]", "`partition_by`"},
        {"\ncases = [{ dataset = 'tiny-csv', flags = ['-o', 'cleanSource=DELETE'] }]", "`flags`"},
        {"\ncases = [{ dataset = 'tiny-csv', measure = 'rescan', twin = 'tiny-csv' }]", "`twin`"},
        {"\ncases = [{ dataset = 'tiny-csv', sweep = { files = 3 } }]", "`files`"},
        {"\ncases = [{ dataset = 'tiny-csv', sweep = { fils = [3] } }]", "`fils`"},
        {"\ncases = [{ dataset = 'tiny-csv', files = 1, sweep = { files = [3] } }]", "`files`"},
        {"cases = [{ dataset = 'tiny-csv', sweep = { threads = [1,\n0] } }]", "`threads`"},
        {"\ncases = [{ dataset = 'tiny-csv', measure = 'python' }]", "`work`"},
        {"\ncases = [{ dataset = 'tiny-csv', measure = 'spark', rows = 5 }]", "`rows`"},
        {"\ninclude = [{ scenario = 'load', slower = ['fd'] }]", "`slower`"},
        {"\ninclude = [{ scenario = 'lode' }]", "`scenario`"},
        {"\ninclude = [{ scenario = 'mine.toml' }]", "circle"},
        {"\ninclude = [{ scenario = 'load', cases = ['huge'] }]", "`cases`"}}) {
    write_plain_file(path, text);
    EXPECT_THAT([&] { read_suite(path); }, ThrowsMessage<Error>(AllOf(HasSubstr("line 2"), HasSubstr(key)))) << text;
  }
}

TEST(Scenarios, ASweepGivesEveryCombinationInOrder) {
  const Workspace folder(testing::TempDir());
  const std::string path = folder.path() + "/mine.toml";
  write_plain_file(path, "cases = [{ dataset = 'tiny-csv', sweep = { io = ['sync', 'auto'], files = [1_000, 5] } }]");
  const Scenario scenario = read_scenario(path);
  ASSERT_EQ(scenario.cases.size(), 4);
  EXPECT_EQ(scenario.cases[0].name, "tiny-csv io=sync files=1000");
  EXPECT_EQ(scenario.cases[1].files, 5);
  EXPECT_EQ(scenario.cases[2].family, "tiny-csv");
  EXPECT_EQ(scenario.cases[3].parameters.at("io"), "auto");
}

TEST(Scenarios, CasesAreChosenByName) {
  Suite suite = read_suite("load");
  EXPECT_THAT([&] { keep_cases(suite, {"tiny"}); }, ThrowsMessage<Error>(HasSubstr("tiny-json")));
  suite = read_suite("load");
  keep_cases(suite, {"single-csv"});
  ASSERT_EQ(suite.scenarios.at(0).cases.size(), 1);
  EXPECT_EQ(suite.scenarios[0].cases[0].files, 1);
}

TEST(Processes, ArgumentsStayTextAndFailuresAreNamed) {
  const Progress progress;
  const ProcessResult echoed = run_process({"printf", R"(first\n%s\n)", "$HOME; *"}, progress);
  EXPECT_EQ(echoed.failure, "");
  EXPECT_EQ(echoed.last_line, "$HOME; *");
  EXPECT_GT(echoed.usage.peak_rss_bytes, 0);
  EXPECT_EQ(run_process({"sh", "-c", "echo why >&2; exit 3"}, progress).failure, "exit status 3: why");
  EXPECT_EQ(run_process({"printenv", "AWS_EC2_METADATA_DISABLED"}, progress).last_line, "true");
  EXPECT_THAT(run_process({"/no/such/program"}, progress).failure, HasSubstr("No such file"));
}

TEST(Processes, AnswerLinesOrSayHowTheyEnded) {
  const Progress progress;
  RunningProcess echo({"sh", "-c", R"(read -r line; echo "<$line>"; echo why >&2; exit 3)"}, progress);
  EXPECT_EQ(echo.ask("a *"), "<a *>");
  EXPECT_THAT([&] { echo.ask(std::string(kMiB, 'x')); }, ThrowsMessage<Error>(HasSubstr("exit status 3: why")));
}

TEST(Workspaces, TakeALargeTreeWithThemAndFollowNoLink) {
  const Workspace kept("/dev/shm");
  write_plain_file(kept.path() + "/file", "kept");
  std::string path;
  {
    const Workspace folder("/dev/shm");
    path = folder.path();
    Progress progress;
    generate(read_spec("empty", {.files = 20'000}), path + "/tree", 0, progress);
    std::filesystem::create_symlink(kept.path(), path + "/folder");
    std::filesystem::create_symlink(kept.path() + "/file", path + "/file");
  }
  EXPECT_FALSE(std::filesystem::exists(path));
  EXPECT_EQ(read_plain_file(kept.path() + "/file"), "kept");
}

TEST(Processes, KeepToTheirLimits) {
  const Progress progress;
  EXPECT_TRUE(run_process({"sleep", "1000"}, progress, {std::chrono::milliseconds(1)}).timed_out);
  const std::string all = run_process({"nproc"}, progress).last_line;
  {
    const CoreLimit limit(1);
    EXPECT_EQ(run_process({"nproc"}, progress).last_line, "1");
  }
  EXPECT_EQ(run_process({"nproc"}, progress).last_line, all);
}

TEST(Processes, AStopEndsTheChild) {
  Progress progress;
  progress.stop = true;
  EXPECT_THAT([&] { run_process({"sleep", "1000"}, progress); }, ThrowsMessage<Error>(HasSubstr("stopped")));
}

}  // namespace
}  // namespace freshet
