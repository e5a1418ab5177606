#include <tuple>

#include "bench/bucket_cases.h"
#include "bench/bucket_server.h"
#include "bench/load_keys.h"
#include "bench/loader.h"

namespace freshet {
namespace {

constexpr std::chrono::seconds kPeerLimit(300);

class BucketLoad {
 public:
  BucketLoad(const BenchCase& work, BenchContext& context)
      : context_(context),
        keys_(work),
        dataset_(context.shelf.stock({keys_.spec(work.dataset, context.settings)}).front()),
        server_(work, context, {dataset_.folder}) {}

  const Dataset& dataset() const { return dataset_; }
  std::map<std::string, std::string> parameters() const { return keys_.parameters(dataset_); }

  RunOutcome run_freshet() {
    const Loader loader(context_.systems, std::string(BucketServer::kSource), context_.settings.folder,
                        context_.progress);
    std::vector<std::string> flags = keys_.flags;
    flags.push_back("--endpoint=" + server_.endpoint());
    return checked(BenchSample(loader.load(flags, LoadCounts::of(dataset_.manifest)).sample), loader.table());
  }

  RunOutcome run_peer(const std::string& peer) {
    const Workspace place(context_.settings.folder);
    const std::string output = place.path() + "/output";
    return checked(context_.systems.run_peer(peer, dataset_.folder, output, kPeerLimit, server_.endpoint()), output);
  }

 private:
  RunOutcome checked(RunOutcome outcome, const std::string& output) {
    const RequestCounts counts = server_.take_counts();
    if (!outcome) return outcome;
    if (outcome->faults.empty()) context_.systems.check({dataset_.folder}, output, *outcome);
    outcome->figures = counts.figures();
    outcome->figures.push_back({"requests' cost", 100 * counts.cost(), "cents"});
    return outcome;
  }

  BenchContext& context_;
  LoadKeys keys_;
  Dataset dataset_;
  BucketServer server_;
};

Contest prepare_bucket_load(const BenchCase& work, BenchContext& context) {
  const auto load = std::make_shared<BucketLoad>(work, context);
  const DatasetManifest& manifest = load->dataset().manifest;
  Contest contest = {{.parameters = load->parameters()}};
  contest.result.parameters[std::string(BucketServer::kDelayKey)] = std::to_string(BucketServer::delay_ms(work));
  contest.entrants.push_back(
      {{Role::subject, "freshet", manifest}, [load](const Series&) { return load->run_freshet(); }});
  for (const std::string& peer : context.peers) {
    if (!has_adapter(peer)) continue;
    contest.entrants.push_back(
        {{Role::peer, peer, manifest, true}, [load, peer](const Series&) { return load->run_peer(peer); }});
  }
  return contest;
}

}  // namespace

Method bucket_load_method() {
  return {.keys = {"bytes", "file_bytes", "columns", "tree", "flags", BucketServer::kDelayKey},
          .check = [](const BenchCase& work) { std::ignore = std::pair(LoadKeys(work), BucketServer::delay_ms(work)); },
          .prepare = prepare_bucket_load};
}

}  // namespace freshet
