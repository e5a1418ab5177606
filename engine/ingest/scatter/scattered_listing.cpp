// Nobody knows how a source's files are spread before they are listed. So each process lists a bounded share and hands
// back the folders, or ranges of keys, that it did not get to, and those are dealt out in the next round. The number of
// parts grows quickly, and what one round brings to the driver is bounded.

#include "engine/ingest/scatter/scattered_listing.h"

#include <algorithm>
#include <deque>
#include <ranges>

#include "engine/base/text.h"
#include "engine/ingest/scatter/cluster.h"
#include "engine/ingest/scatter/listing_share.h"
#include "engine/ingest/scatter/round.h"
#include "engine/io/cloud/location.h"
#include "engine/io/paths.h"

namespace freshet {
namespace {

constexpr size_t kMostListingTasks = 64;
/// So that a task gets to most of its parts.
constexpr size_t kFilesPerPart = 2 * ListingShare::kFolderFiles;

class RepliedBatch final : public ListedBatch {
 public:
  explicit RepliedBatch(const ListReply::Folder& replied) : replied_(replied) {
    listed_.reserve(replied.files.size());
    for (const ListReply::File& file : replied.files) listed_.push_back({file.name, file.inode});
    folder = replied.path;
    files = listed_;
    complete = false;
  }

  bool has(std::string_view name) const override { return std::ranges::contains(files, name, &ListedFile::name); }
  bool has_here_or_above(std::string_view /*name*/) const override { return replied_.has_marker; }

  std::vector<FileStat> stat(std::span<const uint32_t> chosen) const override {
    std::vector<FileStat> stats;
    stats.reserve(chosen.size());
    for (const uint32_t file : chosen) stats.push_back(replied_.files[file].stat);
    return stats;
  }

 private:
  const ListReply::Folder& replied_;
  std::vector<ListedFile> listed_;
};

class ScatteredListing {
 public:
  ScatteredListing(const Flow& flow, const ListVisitor& visitor)
      : flow_(flow), scatter_(flow.settings().scatter), visitor_(visitor) {}

  bool run(const ListSettings& settings) {
    if (!begin_alone(settings)) return false;
    const LoadSettings& load = flow_.settings();
    const ListOrder order{load.selection, load.plan.wait_for, settings.io, scatter_.listing_files};
    while (!left_.empty()) {
      run_round(flow_, order, deal() | std::views::transform(pack_message<ListTask>) | std::ranges::to<std::vector>(),
                [&](size_t, TaskReply& reply) { take(reply.host, std::get<ListReply>(reply.result)); });
    }
    return true;
  }

 private:
  bool begin_alone(const ListSettings& settings) {
    ListingShare share(scatter_.listing_files);
    std::once_flag has_witness;
    ListVisitor own = visitor_;
    own.takes = [&](const ListingPart& part) { return share.takes(part); };
    own.files = [&](const ListedBatch& batch) {
      share.saw(batch);
      if (!batch.files.empty() && is_remote(flow_.root()))
        std::call_once(has_witness, [&] { witness_ = join_path(batch.folder, batch.files.front().name); });
      visitor_.files(batch);
    };
    const bool is_whole = list_source(flow_.source(), settings, own);
    left_.assign_range(share.left());
    return is_whole;
  }

  std::vector<ListTask> deal() {
    const size_t wanted = scatter_.tasks != 0 ? scatter_.tasks : scatter_.cluster->slots();
    std::vector<ListTask> tasks(std::clamp<size_t>(wanted, 1, std::min(left_.size(), kMostListingTasks)));
    const size_t parts = std::min(left_.size(), tasks.size() * (scatter_.listing_files / kFilesPerPart + 1));
    for (size_t part = 0; part < parts; ++part, left_.pop_front())
      tasks[part % tasks.size()].parts.push_back(std::move(left_.front()));
    for (ListTask& task : tasks) task.witness = witness_;
    return tasks;
  }

  void take(std::string_view host, const ListReply& reply) {
    for (const std::string& path : reply.unseen) {
      if (source_has(flow_.root(), path))
        fail_unshared(host, flow_.root(), "the worker does not see " + printable(path));
    }
    for (const ListReply::Folder& folder : reply.folders) visitor_.files(RepliedBatch(folder));
    for (const auto& [path, why, error] : reply.held) visitor_.held({path, why, error});
    left_.append_range(reply.left);
  }

  const Flow& flow_;
  const ScatterSettings& scatter_;
  const ListVisitor& visitor_;
  std::deque<ListingPart> left_;
  std::string witness_;
};

}  // namespace

bool list_scattered(const Flow& flow, const ListSettings& settings, const ListVisitor& visitor) {
  return ScatteredListing(flow, visitor).run(settings);
}

}  // namespace freshet
