#include "engine/ingest/scatter/round.h"

#include <fcntl.h>

#include <numeric>

#include "engine/base/retry.h"
#include "engine/base/stages.h"
#include "engine/base/text.h"
#include "engine/ingest/scatter/cluster.h"
#include "engine/io/cloud/location.h"
#include "engine/io/file_status.h"
#include "engine/io/paths.h"

namespace freshet {
namespace {

constexpr int kMostTaskTries = 3;
constexpr Duration kMostClockLead = std::chrono::seconds(1);

/// Such a worker would take a file that is being written for one that has settled.
void check_worker_clock(const Flow& flow, const TaskReply& reply, int64_t received_ns) {
  const Duration lead(reply.ended_ns - received_ns);
  const Duration settle = flow.settings().read.settle;
  if (settle == Duration::zero() || lead <= std::max(kMostClockLead, settle / 2)) return;
  fail(
      "the clock of the worker {} is at least {} ahead of the driver's, so it cannot tell whether a file is --settle "
      "old; set the clocks right, or raise --settle",
      printable(reply.host), format_duration(lead));
}

}  // namespace

void run_round(const Flow& flow, std::variant<ListOrder, BuildOrder> order, std::vector<std::string> tasks,
               const std::function<void(size_t, TaskReply&)>& take) {
  const std::string brief =
      pack_message(TaskBrief{flow.root(), cloud_access({{flow.root(), flow.storage().location()}}), std::move(order)});
  std::vector<size_t> indexes(tasks.size());
  std::ranges::iota(indexes, 0);
  for (int tries = 1; !tasks.empty(); ++tries) {
    if (flow.progress().stop) throw Stopped();
    std::vector<std::string> replies = [&] {
      const InStage stage(Stage::wait_work);
      return flow.settings().scatter.cluster->run(brief, tasks, flow.progress());
    }();
    if (replies.size() != tasks.size()) fail("the cluster gave {} replies to {} tasks", replies.size(), tasks.size());
    const int64_t received_ns = now_ns();

    std::optional<Error> first_failure;
    size_t again = 0;
    for (size_t at = 0; at < replies.size(); ++at) {
      try {
        auto reply = unpack_message<TaskReply>(std::exchange(replies[at], {}));
        const auto* failure = std::get_if<TaskFailure>(&reply.result);
        if (failure == nullptr) {
          take(indexes[at], reply);
          check_worker_clock(flow, reply, received_ns);
        } else if (is_passing(failure->system_code) && tries < kMostTaskTries) {
          tasks[again].swap(tasks[at]);
          indexes[again++] = indexes[at];
        } else {
          throw Error(failure->exit, formatted("on the worker {}: {}", printable(reply.host), failure->message),
                      failure->system_code);
        }
      } catch (const Error& error) {
        if (!first_failure) first_failure = error;
      }
    }
    if (first_failure) throw Error(*first_failure);
    tasks.resize(again);
  }
}

void fail_unshared(std::string_view host, std::string_view location, std::string_view how) {
  fail(
      "{} is not the same for the driver and for {}: {}. Every machine must reach the source and the table under the "
      "same name, in a bucket or on a shared filesystem",
      printable(location), host.empty() ? "this worker" : "the worker " + printable(host), how);
}

bool source_has(const std::string& root, std::string_view path) {
  const int error =
      is_remote(root) ? stat_source_file(root, path).error : status_at(AT_FDCWD, join_path(root, path).c_str()).error;
  return error != ENOENT && error != ENOTDIR;
}

}  // namespace freshet
