#include <nanobind/stl/string.h>

#include "engine/ingest/scatter/relay.h"
#include "engine/ingest/settings.h"
#include "python/bindings.h"

namespace nb = nanobind;

namespace freshet {
namespace {

std::string_view view_of_bytes(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }

/// `run_tasks(brief, tasks)` returns the replies, or a text that says why there are none.
Relay::Answer answer_through(const nb::callable& run_tasks, const Relay::Request& request) {
  nb::list tasks;
  for (const std::string& task : request.tasks) tasks.append(python_bytes(task));
  const nb::object answer = run_tasks(python_bytes(request.brief), tasks);
  if (nb::isinstance<nb::str>(answer)) return std::unexpected(nb::cast<std::string>(answer));
  std::vector<std::string> replies;
  for (const nb::handle reply : answer) replies.emplace_back(view_of_bytes(nb::cast<nb::bytes>(reply)));
  return replies;
}

nb::tuple load_on_cluster(nb::handle places, nb::handle options, const nb::callable& run_tasks, unsigned slots,
                          unsigned tasks, uint64_t listing_files) {
  const Task::Work load = work_of(invocation_of(command_named("load"), places_of(places), keywords_of(options)));
  Relay relay(slots);
  const ScatterSettings scatter{&relay, tasks, listing_files};
  Exit status = Exit::done;
  const auto work = [&](Front& front) {
    front.scatter = &scatter;
    return status = load(front);
  };
  const auto serve = [&] { relay.serve(std::bind_front(answer_through, std::cref(run_tasks))); };
  const std::string output = run_released(work, "info", serve);
  return nb::make_tuple(python_bytes(output), static_cast<int>(status));
}

nb::bytes run_cluster_task(const nb::bytes& brief, const nb::bytes& task, unsigned threads) {
  std::string reply;
  run_released([&, shared = view_of_bytes(brief), own = view_of_bytes(task)](Front& front) {
    reply = run_task(shared, own, threads, front.progress);
    return Exit::done;
  });
  return python_bytes(reply);
}

}  // namespace

void bind_spark(nb::module_& module) {
  module.def("load_on_cluster", load_on_cluster);
  module.def("run_task", run_cluster_task);
}

}  // namespace freshet
