#include "api/task.h"

#include <unistd.h>

#include <utility>

#include "api/running_tasks.h"
#include "engine/base/text.h"
#include "engine/ingest/run.h"

namespace freshet {
namespace {

constexpr size_t kMostNewsBytes = 4 * kMiB;
constexpr auto kStopCheck = std::chrono::milliseconds(50);

}  // namespace

Task::Task(Work work) : process_(::getpid()) {
  front_.progress.say = [this](std::string_view line) {
    tell([&] { news_.messages.push_back(printable(line)); }, line.size());
  };
  front_.print = [this](std::string_view lines) { tell([&] { news_.output += lines; }, lines.size()); };
  front_.opened = [this](const Run* opened) {
    tell([&] {
      if (run_ != nullptr) last_state_ = run_->state();
      run_ = opened;
      has_opened_ = true;
    });
  };
  auto running = std::make_unique<RunningTask>(front_.progress.stop);
  thread_ = std::jthread([this, work = std::move(work), running = std::move(running)]() mutable {
    block_write_signals();
    run(work);
    running.reset();
    tell([&] { news_.has_ended = true; });
  });
}

Task::~Task() { stop(); }

bool Task::is_inherited() const { return process_ != ::getpid(); }

void Task::run(const Work& work) {
  try {
    status_ = work(front_);
  } catch (const std::exception& cause) {
    failure_.emplace(shown_error(cause));
  }
}

void Task::tell(const std::function<void()>& change, size_t bytes) {
  std::unique_lock lock(mutex_);
  while (bytes > 0 && news_bytes_ > kMostNewsBytes && !front_.progress.stop) changed_.wait_for(lock, kStopCheck);
  change();
  news_bytes_ += bytes;
  has_news_ = true;
  changed_.notify_all();
}

Task::News Task::news(Duration patience) {
  std::unique_lock lock(mutex_);
  changed_.wait_for(lock, patience, [&] { return has_news_; });
  has_news_ = news_.has_ended;
  news_bytes_ = 0;
  changed_.notify_all();
  return std::exchange(news_, {.has_ended = news_.has_ended});
}

Exit Task::result() const {
  if (failure_) throw ShownError(*failure_);
  return status_;
}

bool Task::has_opened() const {
  const std::scoped_lock lock(mutex_);
  return has_opened_;
}

WatchState Task::state() const {
  const std::scoped_lock lock(mutex_);
  return run_ != nullptr ? run_->state() : last_state_;
}

Task::Work work_of(Invocation invocation) {
  return [asked = std::move(invocation)](Front& front) { return asked.command->run(asked.arguments, front); };
}

std::string full_message(const ShownError& error) {
  std::string message = printable(error.what());
  for (const std::string& line : error.lines) message += '\n' + printable(line);
  return message;
}

}  // namespace freshet
