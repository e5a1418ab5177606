#include "engine/base/parallel.h"

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/info.h>
#include <oneapi/tbb/task_arena.h>
#include <oneapi/tbb/task_group.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <optional>
#include <vector>

#include "engine/base/call_context.h"
#include "engine/base/stages.h"

namespace freshet {
namespace {

#ifdef __SANITIZE_THREAD__
constexpr bool kThreadSanitizer = true;
#else
constexpr bool kThreadSanitizer = false;
#endif

/// ThreadSanitizer cannot see how the prebuilt TBB hands work over, and would report every task as a race. The child
/// of a fork lacks the threads that TBB counts on.
bool can_use_tbb() {
  static const pid_t first_user = ::getpid();
  return !kThreadSanitizer && ::getpid() == first_user;
}

void run_on_plain_threads(unsigned threads, const std::function<void(unsigned)>& work) {
  std::vector<std::future<void>> others;
  for (unsigned worker = 1; worker < threads; ++worker) {
    others.push_back(std::async(std::launch::async, std::cref(work), worker));
  }
  work(0);
  for (std::future<void>& other : others) other.get();
}

void run_in_arena(unsigned threads, const std::function<void(unsigned)>& work) {
  std::optional<tbb::global_control> more_than_cores;
  if (threads > available_threads()) more_than_cores.emplace(tbb::global_control::max_allowed_parallelism, threads);
  tbb::task_arena(static_cast<int>(threads)).execute([&] {
    tbb::task_group group;
    for (unsigned worker = 1; worker < threads; ++worker) group.run([&work, worker] { work(worker); });
    group.run_and_wait([&work] { work(0); });
  });
}

}  // namespace

unsigned available_threads() { return static_cast<unsigned>(tbb::info::default_concurrency()); }

void run_workers(unsigned threads, const std::function<void(unsigned)>& work) {
  const auto work_in_stage = [&work, context = call_context(), stage = InStage::current()](unsigned worker) {
    const InContext callers(context);
    const SharedWork shared;
    const InStage inherited(stage);
    work(worker);
  };
  if (threads <= 1) return work_in_stage(0);
  const InStage waiting(Stage::wait_work);
  (can_use_tbb() ? run_in_arena : run_on_plain_threads)(threads, work_in_stage);
}

void for_each_index(size_t count, unsigned threads, const std::function<void(size_t)>& work) {
  if (threads == 0) threads = available_threads();
  std::atomic<size_t> next = 0;
  run_workers(static_cast<unsigned>(std::min<size_t>(threads, count)), [&](unsigned) {
    try {
      for (size_t index = next++; index < count; index = next++) work(index);
    } catch (...) {
      next = count;
      throw;
    }
  });
}

}  // namespace freshet
