#include "engine/base/stages.h"

#include <algorithm>
#include <chrono>
#include <deque>
#include <mutex>
#include <thread>
#include <utility>

namespace freshet {
namespace {

using Clock = std::chrono::steady_clock;

constexpr int64_t kShortestWindowNs = 1'000'000;
/// Windows grow with the run, so that the spans of one that lasts for months still fit in memory.
constexpr int64_t kWindowsARun = 20'000;

/// Only its own thread writes to it.
struct ThreadLog {
  std::thread::id thread;
  Stage stage = Stage::none;
  int64_t since_ns = 0;
  unsigned sharing = 0;
  StageTimes sums;
  int64_t window_start_ns = 0;
  std::array<int64_t, kStages> window_ns{};
  std::vector<StageTimes::Span> spans;

  void close_window(int64_t now_ns) {
    int64_t at_ns = std::exchange(window_start_ns, now_ns);
    for (size_t index = 0; index < kStages; ++index) {
      const int64_t duration_ns = std::exchange(window_ns[index], 0);
      if (duration_ns > 0) spans.push_back({static_cast<Stage>(index), at_ns, duration_ns});
      at_ns += duration_ns;
    }
  }
};

std::atomic<uint64_t> next_recording = 1;

}  // namespace

struct StageLogs {
  bool keep_spans = false;
  /// Lets a thread tell that the log which it remembers is another recording's.
  uint64_t number = next_recording++;
  Clock::time_point start = Clock::now();
  std::atomic<bool> is_finished = false;
  std::mutex mutex;
  std::deque<ThreadLog> threads;
  int64_t longest_chain_ns = 0;

  int64_t now_ns() const { return std::chrono::nanoseconds(Clock::now() - start).count(); }
};

namespace {

/// Null unless the calling thread is being recorded.
StageLogs* open_logs() {
  StageLogs* logs = Recording::is_on() ? call_context().stage_logs.get() : nullptr;
  return logs != nullptr && !logs->is_finished ? logs : nullptr;
}

ThreadLog& own_log(StageLogs& logs) {
  thread_local ThreadLog* log = nullptr;
  thread_local uint64_t number = 0;
  if (std::exchange(number, logs.number) != logs.number) {
    const std::scoped_lock lock(logs.mutex);
    const auto known = std::ranges::find(logs.threads, std::this_thread::get_id(), &ThreadLog::thread);
    log = known != logs.threads.end() ? &*known : &logs.threads.emplace_back(std::this_thread::get_id());
  }
  return *log;
}

/// Books the time since the thread's last change.
ThreadLog& settled_log(StageLogs& logs) {
  ThreadLog& log = own_log(logs);
  const int64_t now_ns = logs.now_ns();
  const int64_t began_ns = std::exchange(log.since_ns, now_ns);
  const int64_t spent_ns = now_ns - began_ns;
  const int64_t window_ns = std::max(kShortestWindowNs, now_ns / kWindowsARun);
  if (logs.keep_spans && spent_ns >= window_ns) log.close_window(began_ns);
  if (log.stage != Stage::none) {
    log.sums.stage_ns[std::to_underlying(log.stage)] += spent_ns;
    log.window_ns[std::to_underlying(log.stage)] += spent_ns;
    if (log.sharing == 0 && !is_wait(log.stage)) log.sums.serial_ns += spent_ns;
  }
  if (logs.keep_spans && now_ns - log.window_start_ns >= window_ns) log.close_window(now_ns);
  return log;
}

CallContext context_with(std::shared_ptr<StageLogs> logs) {
  CallContext context = call_context();
  context.stage_logs = std::move(logs);
  return context;
}

}  // namespace

Recording::Recording(bool keep_spans) : logs_(std::make_shared<StageLogs>(keep_spans)), context_(context_with(logs_)) {
  ++count_;
}

Recording::~Recording() { --count_; }

StageTimes Recording::finish() {
  StageLogs& logs = *logs_;
  logs.is_finished = true;
  const std::scoped_lock lock(logs.mutex);
  StageTimes all{.elapsed_ns = logs.now_ns(), .serial_ns = logs.longest_chain_ns};
  for (ThreadLog& log : logs.threads) {
    std::ranges::transform(all.stage_ns, log.sums.stage_ns, all.stage_ns.begin(), std::plus());
    all.serial_ns += log.sums.serial_ns;
    all.requests += log.sums.requests;
    if (logs.keep_spans) log.close_window(all.elapsed_ns);
    if (!log.spans.empty()) all.threads.push_back(std::move(log.spans));
  }
  return all;
}

Stage InStage::current() {
  StageLogs* logs = open_logs();
  return logs != nullptr ? own_log(*logs).stage : Stage::none;
}

Stage InStage::enter(Stage stage) {
  StageLogs* logs = open_logs();
  return logs != nullptr ? std::exchange(settled_log(*logs).stage, stage) : Stage::none;
}

SharedWork::SharedWork() {
  if (StageLogs* logs = open_logs()) ++settled_log(*logs).sharing;
}

SharedWork::~SharedWork() {
  if (StageLogs* logs = open_logs()) --settled_log(*logs).sharing;
}

void note_chain(int64_t nanoseconds) {
  StageLogs* logs = open_logs();
  if (logs == nullptr) return;
  const std::scoped_lock lock(logs->mutex);
  logs->longest_chain_ns = std::max(logs->longest_chain_ns, nanoseconds);
}

void count_requests(uint64_t count) {
  if (StageLogs* logs = open_logs()) own_log(*logs).sums.requests += count;
}

}  // namespace freshet
