#include <unistd.h>

#include <array>
#include <climits>

#include "engine/ingest/scatter/build_task.h"
#include "engine/ingest/scatter/cluster.h"
#include "engine/ingest/scatter/listing_share.h"
#include "engine/ingest/scatter/round.h"
#include "engine/io/cloud/location.h"

namespace freshet {
namespace {

std::string host_name() {
  std::array<char, HOST_NAME_MAX + 1> name{};
  return ::gethostname(name.data(), name.size() - 1) == 0 ? name.data() : "with no name";
}

ListReply::Folder replied_folder(const ListedBatch& batch, const std::string& marker) {
  const std::vector<FileStat> stats = batch.stat_all();
  ListReply::Folder folder{std::string(batch.folder), !marker.empty() && batch.has_here_or_above(marker)};
  folder.files.reserve(stats.size());
  for (size_t file = 0; file < stats.size(); ++file)
    folder.files.push_back({std::string(batch.files[file].name), batch.files[file].inode, stats[file]});
  return folder;
}

ListReply run_list_task(const std::string& root, const ListOrder& order, const ListTask& task, unsigned threads,
                        const Progress& progress) {
  ListReply reply;
  if (!task.witness.empty() && !source_has(root, task.witness)) reply.unseen.push_back(task.witness);
  ListingShare share(order.files);
  std::mutex mutex;
  ListVisitor visitor;
  visitor.takes = [&](const ListingPart& part) { return share.takes(part); };
  visitor.files = [&](const ListedBatch& batch) {
    if (batch.files.empty()) return;
    share.saw(batch);
    ListReply::Folder folder = replied_folder(batch, order.marker);
    const std::scoped_lock lock(mutex);
    reply.folders.push_back(std::move(folder));
  };
  visitor.held = [&](const Omitted& omitted) {
    const std::scoped_lock lock(mutex);
    reply.held.push_back({std::string(omitted.path), omitted.why, omitted.error});
  };
  visitor.gone = [&](std::string_view path) {
    const std::scoped_lock lock(mutex);
    reply.unseen.emplace_back(path);
  };
  const ListSettings settings{.threads = threads, .io = order.io, .stop = &progress.stop};
  if (!list_parts({root, order.selection}, task.parts, settings, visitor)) throw Stopped();
  reply.left = std::move(share.left());
  return reply;
}

decltype(TaskReply::result) carry_out(TaskBrief brief, std::string_view task, unsigned threads, Progress& progress) {
  const CloudScope clouds({.endpoints = brief.access.endpoints,
                           .timeout = brief.access.timeout,
                           .stop = &progress.stop,
                           .variables = brief.access.variables});
  if (!is_remote(brief.root) && !source_has(brief.root, ""))
    fail_unshared({}, brief.root, "the worker has no such folder");
  if (const auto* listing = std::get_if<ListOrder>(&brief.order))
    return run_list_task(brief.root, *listing, unpack_message<ListTask>(task), threads, progress);
  auto& building = std::get<BuildOrder>(brief.order);
  building.resources.threads = threads;
  return run_build_task(brief.root, std::move(building), unpack_message<BuildTask>(task), progress);
}

}  // namespace

std::string run_task(std::string_view brief, std::string_view task, unsigned threads, Progress& progress) {
  TaskReply reply{.host = host_name()};
  try {
    reply.result = carry_out(unpack_message<TaskBrief>(brief), task, threads, progress);
  } catch (const Error& error) {
    reply.result = TaskFailure{error.exit(), error.what(), error.system_code()};
  }
  reply.ended_ns = now_ns();
  return pack_message(reply);
}

}  // namespace freshet
