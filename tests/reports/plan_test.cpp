#include "reports/plan/plan.h"

#include <gmock/gmock.h>

#include <cmath>

#include "bench/figure_names.h"
#include "engine/base/error.h"
#include "reports/plan/check.h"
#include "reports/plan/site.h"

namespace freshet {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::ThrowsMessage;

// A machine whose costs are known exactly.
constexpr double kStart = 0.04;
constexpr double kPerFile = 4e-6;
constexpr double kPerByte = 1e-9;
constexpr double kScanPerFile = 1e-6;
constexpr double kColdFactor = 3;
constexpr double kSerial = 0.1;
constexpr double kLedgerPerFile = 50;

CaseResult case_of(const std::string& measure, uint64_t files, uint64_t file_bytes, double seconds_on_two,
                   Cache cache) {
  const double work = seconds_on_two * (cache == Cache::cold ? kColdFactor : 1);
  const BenchSample sample = {
      .usage = {kStart + work, kStart + work / (kSerial + (1 - kSerial) / 2), 100'000'000,
                cache == Cache::cold ? files * 4096 : 0},
      .parquet_bytes = files * file_bytes / 4,
      .figures = {{std::string(figure::kLedgerBytes), kLedgerPerFile * static_cast<double>(files), "bytes"}}};
  const DatasetManifest dataset = {.name = "tiny-json",
                                   .tree = {TreeShape::dated, files},
                                   .text_bytes = files * file_bytes,
                                   .stored_bytes = files * file_bytes};
  return {.name = measure,
          .series = {{Role::subject, "freshet", dataset, false, {sample}}},
          .measure = measure,
          .parameters = {{"cache", cache == Cache::cold ? "cold" : "warm"}}};
}

CaseResult load_of(uint64_t files, uint64_t bytes, Cache cache = Cache::warm) {
  return case_of("load", files, bytes, static_cast<double>(files) * (kPerFile + kPerByte * static_cast<double>(bytes)),
                 cache);
}

CaseResult scan_of(uint64_t files, Cache cache = Cache::warm) {
  return case_of("rescan", files, 1000, static_cast<double>(files) * kScanPerFile, cache);
}

BenchResults results_of(std::vector<CaseResult> cases) {
  return {.scenario = "calibrate",
          .machine = {.cpu = "Test", .threads = 2, .memory_bytes = 16'000'000'000, .data_filesystem = "ext4"},
          .cases = std::move(cases)};
}

BenchResults whole_results() {
  const CaseResult watch = {
      .series = {{.system = "inotify", .samples = {{.figures = {{std::string(figure::kCommitP99), 20, "ms"}}}}}},
      .measure = "discovery"};
  return results_of({load_of(1000, 1000), load_of(100'000, 1000), load_of(100'000, 1000, Cache::cold),
                     load_of(200, 1'000'000), scan_of(1000), scan_of(100'000), scan_of(1000, Cache::cold),
                     scan_of(100'000, Cache::cold), watch});
}

CapacityPlan plan_of(const Workload& work, const BenchResults& results = whole_results()) {
  work.check();
  return make_plan(work, Calibration({results}, work.format, work.file_bytes), read_prices("", work.storage));
}

TEST(Calibration, RecoversTheCostsBehindItsResults) {
  const Calibration model({whole_results()}, DatasetFormat::json, 4000);
  EXPECT_NEAR(model.load_seconds(5e6, 2, Cache::warm).value, kStart + 5e6 * (kPerFile + 4000 * kPerByte), 1e-6);
  EXPECT_NEAR(model.scan_seconds(5e6, 2, Cache::cold).value, kStart + 5e6 * kScanPerFile * kColdFactor, 1e-6);
  EXPECT_NEAR(model.ledger_bytes(5e6).value, 5e6 * kLedgerPerFile, 1);
  EXPECT_NEAR(model.parquet_bytes(5e6).value, 5e6 * 1000, 1);
  EXPECT_NEAR(model.serial_share().value, kSerial, 1e-9);
  EXPECT_NEAR(model.commit_seconds().value, 0.01, 1e-9);
}

TEST(Calibration, SaysHowEachNumberIsKnown) {
  const Calibration model({whole_results()}, DatasetFormat::json, 1000);
  EXPECT_EQ(model.scan_seconds(100'000, 2, Cache::warm).basis, Basis::measured);
  EXPECT_EQ(model.load_seconds(100'000, 2, Cache::cold).basis, Basis::measured);
  EXPECT_EQ(model.scan_seconds(1e6, 2, Cache::warm).basis, Basis::extrapolated);
  EXPECT_EQ(model.load_seconds(100'000, 8, Cache::warm).basis, Basis::extrapolated);
  const Calibration warm_only({results_of({load_of(100'000, 1000), scan_of(100'000)})}, DatasetFormat::json, 1000);
  EXPECT_EQ(warm_only.scan_seconds(100'000, 2, Cache::cold).basis, Basis::assumed);
  EXPECT_EQ(warm_only.commit_seconds().basis, Basis::assumed);
}

TEST(Calibration, TheSerialShareAndTheDiskLimitMoreCores) {
  const Calibration model({whole_results()}, DatasetFormat::json, 1000);
  const double speedup = model.file_seconds(1, Cache::warm).value / model.file_seconds(1024, Cache::warm).value;
  EXPECT_NEAR(speedup, 1 / kSerial, 0.1);
  EXPECT_EQ(model.file_seconds(64, Cache::cold).value, model.file_seconds(2, Cache::cold).value);
}

TEST(Calibration, NamesWhatIsMissing) {
  const auto calibrate = [](const std::vector<CaseResult>& cases, DatasetFormat format = DatasetFormat::json) {
    return [=] { Calibration({results_of(cases)}, format, 4000); };
  };
  EXPECT_THAT(calibrate({load_of(1000, 1000)}), ThrowsMessage<Error>(HasSubstr("`rescan` case")));
  EXPECT_THAT(calibrate({load_of(1000, 1000), scan_of(1000)}, DatasetFormat::csv),
              ThrowsMessage<Error>(HasSubstr("csv files")));
  EXPECT_THAT(calibrate({load_of(32, 32'000'000), scan_of(1000)}), ThrowsMessage<Error>(HasSubstr("at most 64")));
  CaseResult invalid = load_of(1000, 1000);
  invalid.series.front().samples.front().faults = {"rows are missing"};
  EXPECT_THAT(calibrate({invalid, scan_of(1000)}), ThrowsMessage<Error>(HasSubstr("`load` case")));
}

TEST(Calibration, TrustsNoRunWhoseCacheWasNotAsItSays) {
  CaseResult not_cold = scan_of(100'000, Cache::cold);
  not_cold.series.front().samples.front().usage.disk_read_bytes = 0;
  CaseResult not_warm = scan_of(100'000, Cache::cold);
  not_warm.parameters["cache"] = "warm";
  const BenchResults results = results_of({not_cold, not_warm});
  EXPECT_TRUE(observe({&results, 1}).scans.empty());
}

TEST(Calibration, LeavesOutDirtyDataAlsoWhenItIsReadFromAFile) {
  BenchResults results = results_of({load_of(1000, 1000), load_of(2000, 1000), load_of(3000, 1000)});
  results.cases[0].series[0].dataset.misfit_rows = 1;
  results.cases[1].series[0].dataset.malformed_records = 1;
  EXPECT_THAT(observe(parse_results(results_json(results), "r.json")).loads,
              testing::ElementsAre(testing::Field(&Observation::files, 3000)));
}

TEST(Calibration, KeepsToOneMachine) {
  BenchResults other = results_of({case_of("rescan", 1'000'000, 1000, 500, Cache::warm)});
  other.scenario = "rescan";
  other.machine.cpu = "Slow";
  const Calibration model({other, whole_results()}, DatasetFormat::json, 1000);
  EXPECT_NEAR(model.scan_seconds(1e6, 2, Cache::warm).value, kStart + 1, 1e-6);
  EXPECT_THAT(model.notes(), Contains(HasSubstr("another machine")));
}

TEST(Calibration, SaysWhenItMixesCommits) {
  BenchResults later = whole_results();
  later.commit = "abc";
  EXPECT_THAT(Calibration({whole_results(), later}, DatasetFormat::json, 1000).notes(),
              Contains(HasSubstr("another commit")));
  EXPECT_THAT(Calibration({later}, DatasetFormat::json, 1000).notes(), testing::IsEmpty());
}

TEST(Plan, SaysWhenTheBacklogOutgrowsTheMemory) {
  EXPECT_THAT(plan_of({.existing_files = 1e10}).notes, Contains(HasSubstr("more memory")));
  EXPECT_THAT(plan_of({.existing_files = 1e8}).notes, Not(Contains(HasSubstr("more memory"))));
}

TEST(Plan, ListsASmallSourceAndNotALargeOne) {
  EXPECT_TRUE(plan_of({.files_per_day = 100}).by_listing);
  EXPECT_TRUE(plan_of({.files_per_day = 10'000, .latency_seconds = 3600}).by_listing);
  EXPECT_FALSE(plan_of({.files_per_day = 100'000}).by_listing);
  EXPECT_FALSE(plan_of({.files_per_day = 100, .existing_files = 1e8}).by_listing);
}

TEST(Plan, ListingMeetsTheLatencyUntilTheDayThatItNames) {
  const double day = plan_of({.files_per_day = 10'000}).listing_stops_on_day->value;
  // Two scans, a pause as long as one, and two commits.
  EXPECT_NEAR(day, ((5 - 0.02) / 3 - kStart) / kScanPerFile / 10'000, 1);
  EXPECT_TRUE(plan_of({.files_per_day = 10'000, .days = day - 1}).listing.pace.meets_latency);
  EXPECT_FALSE(plan_of({.files_per_day = 10'000, .days = day}).listing.pace.meets_latency);
  EXPECT_EQ(plan_of({.files_per_day = 1, .existing_files = 1e7}).listing_stops_on_day->value, 0);
  EXPECT_FALSE(plan_of({.existing_files = 1000}).listing_stops_on_day);
}

TEST(Plan, AScanGoesColdWhenItsInodesDoNotFit) {
  const SizePlan roomy = plan_of({.existing_files = 5e6}).at_end;
  const SizePlan tight = plan_of({.existing_files = 5e6, .ram_bytes = 4e9}).at_end;
  EXPECT_EQ(roomy.scan_cache, Cache::warm);
  EXPECT_EQ(tight.scan_cache, Cache::cold);
  EXPECT_NEAR(tight.scan_seconds.value / roomy.scan_seconds.value, kColdFactor, 0.05);
}

TEST(Plan, SaysWhenNothingMeetsTheLatency) {
  const CapacityPlan plan = plan_of({.files_per_day = 100, .latency_seconds = 0.001});
  EXPECT_FALSE(plan.by_listing);
  EXPECT_FALSE(plan.notification.pace.meets_latency);
  EXPECT_EQ(plan.cores.value, 1);
  EXPECT_THAT(plan_text(plan), HasSubstr("cannot be met"));
}

TEST(Plan, APeakTakesMoreCoresAndThenMoreMachines) {
  const auto at_peak = [](double rate) { return plan_of({.files_per_day = 1e6, .peak_rate = rate}); };
  EXPECT_EQ(at_peak(100).cores.value, 1);
  EXPECT_EQ(at_peak(130'000).cores.value, 4);
  EXPECT_EQ(at_peak(130'000).machines, 1);
  EXPECT_GT(at_peak(2e6).machines, 1);
  EXPECT_TRUE(at_peak(2e6).notification.pace.meets_latency);
}

TEST(Plan, CatchingUpRacesTheArrivals) {
  const CapacityPlan plan =
      plan_of({.files_per_day = 50'000 * 86'400.0, .file_bytes = 1000, .days = 1e-4, .outage_seconds = 10});
  const double busy = 50'000 * (kPerFile + 1000 * kPerByte);
  EXPECT_NEAR(plan.catch_up_seconds->value, (plan.at_end.scan_seconds.value + 0.01 + 10 * busy) / (1 - busy), 1e-6);
}

constexpr double kDriverPerFile = 2e-6;
constexpr double kWorkerPerFile = 20e-6;

/// With a load of 4 kB files on Spark.
BenchResults results_with_spark() {
  BenchResults results = whole_results();
  CaseResult& spark = results.cases.emplace_back(case_of("spark", 100'000, 4000, 1, Cache::warm));
  spark.series.front().samples.front().figures = {{std::string(figure::kDriverCpu), 1e6 * kDriverPerFile},
                                                  {std::string(figure::kWorkerCpu), 1e6 * kWorkerPerFile}};
  return results;
}

TEST(ScaleOut, OneMachineBackfillsAsManyFilesAsItSays) {
  const auto backfill = [](double files) {
    return plan_of({.existing_files = files, .within_seconds = 10, .cores = 2});
  };
  const double most = backfill(1).scale_out.most_backfill_files.value;
  EXPECT_NEAR(most, (10 - kStart) / (kPerFile + 4000 * kPerByte), 1);
  EXPECT_THAT(plan_text(backfill(most)), HasSubstr("One machine is enough."));
  EXPECT_EQ(backfill(most + 1).scale_out.backfill.means, Means::spark);
}

TEST(ScaleOut, MoreCoresComeBeforeSpark) {
  const CapacityPlan plan = plan_of({.existing_files = 1e6, .within_seconds = 5});
  EXPECT_EQ(plan.scale_out.backfill.means, Means::more_cores);
  EXPECT_FALSE(plan.scale_out.needs_more_machines());
  EXPECT_THAT(plan_text(plan), HasSubstr("within 5 s, use a machine with 4 cores"));
}

TEST(ScaleOut, WorkersAndDriversFollowFromTheirCosts) {
  const auto backfill = [](double rate) {
    return plan_of({.existing_files = rate * 3600, .within_seconds = 3600}, results_with_spark());
  };
  const ScaleOut scale = backfill(300'000).scale_out;
  EXPECT_EQ(scale.backfill.means, Means::spark);
  EXPECT_EQ(scale.backfill.spark_workers.value, std::ceil(300'000 * kWorkerPerFile / kMostBusy));
  EXPECT_EQ(scale.backfill.spark_drivers->value, 1);
  EXPECT_NEAR(scale.workers_per_driver->value, 10, 1e-9);
  EXPECT_EQ(scale.driver_seconds->basis, Basis::measured);
  EXPECT_THAT(plan_text(backfill(1e6)), HasSubstr("about 29 worker cores, shared among 3 drivers"));
}

TEST(ScaleOut, WithNoSparkResultsAWorkerIsOneCoreAndTheDriverIsUnknown) {
  const CapacityPlan plan = plan_of({.existing_files = 1e10, .within_seconds = 3600});
  EXPECT_NEAR(plan.scale_out.worker_seconds.value, (kPerFile + 4000 * kPerByte) / (kSerial + (1 - kSerial) / 2), 1e-12);
  EXPECT_EQ(plan.scale_out.backfill.spark_workers.basis, Basis::assumed);
  EXPECT_FALSE(plan.scale_out.backfill.spark_drivers);
  EXPECT_THAT(plan_text(plan), HasSubstr("`freshet bench spark` measures it"));
}

TEST(ScaleOut, AFeedIsSplitAndAnOutageGoesToSpark) {
  const CapacityPlan feed = plan_of({.files_per_day = 1e6, .peak_rate = 2e6});
  EXPECT_EQ(feed.scale_out.feed.means, Means::split_source);
  EXPECT_EQ(feed.scale_out.outage.means, Means::one_machine);
  EXPECT_THAT(plan_text(feed), HasSubstr(formatted("Split the source {} ways", feed.machines)));

  const ScaleOut outage =
      plan_of({.files_per_day = 864e6, .days = 1, .outage_seconds = 86'400, .within_seconds = 3600}).scale_out;
  EXPECT_EQ(outage.feed.means, Means::one_machine);
  EXPECT_EQ(outage.outage.means, Means::spark);
  EXPECT_EQ(outage.outage.rate, 25 * 10'000);
}

TEST(ScaleOut, AnOutageThatIsMostlyAScanNeedsWorkersToList) {
  const CapacityPlan plan =
      plan_of({.files_per_day = 1, .existing_files = 1e9, .within_seconds = 600, .storage = SourceStorage::s3});
  EXPECT_EQ(plan.scale_out.outage.means, Means::spark);
  EXPECT_EQ(plan.scale_out.outage.spark_workers.value, std::ceil(plan.at_end.scan_seconds.value / 600 / kMostBusy));
}

TEST(Plan, AStoreChargesForEachPageOfEachListing) {
  const CapacityPlan plan = plan_of({.latency_seconds = 60, .existing_files = 1e6, .storage = SourceStorage::s3});
  const double idle_writes = 30 * kIdleWritesADay * 5e-6;
  EXPECT_NEAR(plan.listing.request_cost.value, 30 * 86'400 / plan.listing.pace.interval.value * 0.005 + idle_writes,
              0.01);
  EXPECT_TRUE(plan.listing.pace.meets_latency);
  EXPECT_FALSE(plan.by_listing);
  EXPECT_EQ(plan.at_end.scan_seconds.basis, Basis::assumed);
  EXPECT_THAT(plan.notes, Contains(HasSubstr("guesses in the price file")));
}

TEST(Plan, StaysFiniteAtEveryExtreme) {
  for (const double files_per_day : {0.01, 1e3, 1e9}) {
    for (const double file_bytes : {1.0, 1e6, 1e12}) {
      for (const double latency : {1e-9, 5.0, 1e9}) {
        for (const SourceStorage storage : {SourceStorage::local, SourceStorage::adls}) {
          if (files_per_day * file_bytes > 1e15) continue;
          const CapacityPlan plan = plan_of({.files_per_day = files_per_day,
                                             .file_bytes = file_bytes,
                                             .latency_seconds = latency,
                                             .storage = storage});
          EXPECT_THAT(plan_json(plan) + plan_text(plan), Not(testing::ContainsRegex("[: ](-[0-9]|-?nan|inf)")));
          EXPECT_TRUE(plan.chosen().pace.best_latency);
        }
      }
    }
  }
}

TEST(Plan, ItsCheckFindsAWrongPrediction) {
  const BenchResults later = results_of(
      {load_of(5'000'000, 1000, Cache::cold), case_of("rescan", 1'000'000, 1000, 2 * 1e6 * kScanPerFile, Cache::warm)});
  const std::vector<Prediction> predictions = check_predictions({whole_results()}, {&later, 1});
  ASSERT_EQ(predictions.size(), 3);
  for (const Prediction& prediction : predictions) EXPECT_EQ(prediction.holds(), prediction.quantity != "scan seconds");
}

}  // namespace
}  // namespace freshet
