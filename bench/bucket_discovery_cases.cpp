// The bucket's first objects are recorded as skipped, which makes them known to the ledger without reading them. Then
// one-row objects arrive at a steady rate, in the order of their keys.

#include <tuple>

#include "bench/bucket_cases.h"
#include "bench/bucket_server.h"
#include "bench/figure_names.h"
#include "bench/loader.h"
#include "bench/prices.h"
#include "bench/watch_stage.h"
#include "bench/watch_waits.h"
#include "engine/base/error.h"
#include "engine/discovery/discovery_settings.h"

namespace freshet {
namespace {

constexpr Duration kBucketPatience = std::chrono::minutes(5);
constexpr FractionalSeconds kMonth = std::chrono::days(30);

struct BucketWatchKeys {
  explicit BucketWatchKeys(const BenchCase& work) : seconds(work.toml.integer("seconds", 1, 3600).value_or(10)) {
    std::ignore = BucketServer::delay_ms(work);
  }
  uint64_t seconds;
};

class BucketWatch {
 public:
  BucketWatch(const BenchCase& work, BenchContext& context, const std::string& mode)
      : context_(context),
        rate_(work.rate),
        arrivals_(std::min(work.rate * BucketWatchKeys(work).seconds,
                           context.settings.scaled(work.rate * BucketWatchKeys(work).seconds))),
        by_queue_(mode == "sqs"),
        server_(work, context,
                {std::to_string(context.settings.scaled(work.known_files)), std::to_string(rate_),
                 std::to_string(arrivals_)}),
        table_(context.systems, {}, context.settings.folder, context.progress),
        watch_({context.systems.program(), "watch", std::string(BucketServer::kSource), table_.table(), "--json",
                "--state", table_.state(), "--endpoint", server_.endpoint(), "--discovery", mode, "--queue",
                server_.endpoint() + "/queue", "--schema", "id BIGINT", "-o", "includeExistingFiles=false"},
               context.progress) {}

  BenchSample run() {
    next_batch();
    const RequestCounts one_listing = server_.take_counts();
    const double cpu_before = watch_.cpu_seconds();
    const BenchClock::time_point start = BenchClock::now();
    server_.start_arrivals();
    Waits waits;
    for (uint64_t loaded = 0; loaded < arrivals_;) {
      for (const uint64_t until = loaded + next_batch(); loaded < until; ++loaded) {
        waits.add(BenchClock::now() - start - Duration(std::chrono::seconds(loaded)) / rate_);
      }
    }
    const FractionalSeconds took = BenchClock::now() - start;
    const double cpu = (watch_.cpu_seconds() - cpu_before) / took.count();
    const RequestCounts counts = server_.take_counts();
    const ProcessResult ended = watch_.end();

    BenchSample sample = {ended.usage};
    if (!ended.failure.empty()) sample.faults.push_back(ended.failure);
    if (sample.faults.empty()) context_.systems.check_rows(arrivals_, table_.table(), sample);
    sample.figures = {{std::string(figure::kCommitP50), waits.milliseconds_at(50), "ms"},
                      {std::string(figure::kCommitP99), waits.milliseconds_at(99), "ms"},
                      {std::string(figure::kCpu), 100 * cpu, "%"}};
    sample.figures.append_range(counts.figures());
    sample.figures.push_back({"to the queue", counts.to_queue, "calls"});
    sample.figures.push_back({"cost of 30 days", monthly_cost(counts, one_listing, took), "USD"});
    return sample;
  }

 private:
  /// The files that it loaded.
  uint64_t next_batch() {
    const std::optional<std::string> line = watch_.next_line(kBucketPatience);
    if (!line) fail("the watch committed nothing for {}", format_duration(kBucketPatience));
    return read_load_report(*line).files_loaded;
  }

  /// At this pace, for the source alone. A queue is also paid for each message that is sent, and has its backfills.
  double monthly_cost(const RequestCounts& counts, const RequestCounts& one_listing, FractionalSeconds took) const {
    double cost = counts.cost() * (kMonth / took);
    if (!by_queue_) return cost;
    const double requests = counts.to_queue * (kMonth / took) + static_cast<double>(rate_) * kMonth.count();
    cost += requests * read_prices({}, SourceStorage::s3).store->queue_request;
    return cost + one_listing.cost() * (kMonth / *DiscoverySettings().backfill_interval);
  }

  BenchContext& context_;
  uint64_t rate_;
  uint64_t arrivals_;
  bool by_queue_;
  BucketServer server_;
  Loader table_;
  RunningProcess watch_;
};

Contest prepare_bucket_watch(const BenchCase& work, BenchContext& context) {
  Contest contest = {{.has_figures = true}};
  contest.result.parameters = {{"known_files", std::to_string(context.settings.scaled(work.known_files))},
                               {"rate", std::to_string(work.rate)},
                               {std::string(BucketServer::kDelayKey), std::to_string(BucketServer::delay_ms(work))}};
  for (const std::string mode : {"listing", "sqs"}) {
    const auto run = [work, &context, mode](const Series&) {
      return catching_faults([&] { return BucketWatch(work, context, mode).run(); }, context.progress);
    };
    contest.entrants.push_back({{contest.entrants.empty() ? Role::subject : Role::variant, mode}, run});
  }
  return contest;
}

}  // namespace

Method bucket_discovery_method() {
  return {.keys = {"known_files", "rate", "seconds", BucketServer::kDelayKey},
          .check = [](const BenchCase& work) { std::ignore = BucketWatchKeys(work); },
          .prepare = prepare_bucket_watch,
          .has_dataset = false};
}

}  // namespace freshet
