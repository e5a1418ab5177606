#include "engine/flows/alerts.h"

#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <array>
#include <condition_variable>
#include <csignal>
#include <deque>
#include <map>
#include <mutex>
#include <thread>

#include "engine/base/text.h"
#include "engine/flows/history.h"
#include "engine/io/descriptor.h"

namespace freshet {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr Duration kCommandTime = 30s;
constexpr Duration kTimeAtExit = 5s;
constexpr Duration kExitPoll = 2ms;
/// Of one kind, so that a flood of one cannot crowd out another.
constexpr size_t kMostWaiting = 16;
constexpr size_t kMostListed = 100;

/// Starts `sh -c command` in a process group of its own. Its stdin is a file, which cannot block us as a pipe could,
/// and its stdout is our stderr, which keeps it out of --json's lines.
pid_t start_shell(std::string command, std::string_view input) {
  const Descriptor file(::memfd_create("alert", MFD_CLOEXEC));
  if (!file || ::pwrite(file.get(), input.data(), input.size(), 0) != std::ssize(input)) {
    fail_system("write", "the event");
  }
  posix_spawn_file_actions_t streams;
  posix_spawn_file_actions_init(&streams);
  posix_spawn_file_actions_adddup2(&streams, file.get(), STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&streams, STDERR_FILENO, STDOUT_FILENO);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);  // The library's threads block some.
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK);

  std::string shell = "/bin/sh";
  std::string flag = "-c";
  const std::array<char*, 4> words{shell.data(), flag.data(), command.data(), nullptr};
  pid_t child = 0;
  const int error = ::posix_spawn(&child, shell.c_str(), &streams, &attributes, words.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&streams);
  if (error != 0) fail_system("start", shell, error);
  return child;
}

std::string_view kind_of(const Error& error) {
  if (error.exit() == Exit::schema_changed) return "schema_stop";
  return error.exit() == Exit::limit_passed ? "limit_passed" : "failure";
}

}  // namespace

class Alerts::Sender {
 public:
  Sender(std::string command, Progress& progress)
      : command_(std::move(command)),
        progress_(progress),
        thread_([this](const std::stop_token& ending) { send_all(ending); }) {}

  ~Sender() {
    give_up_at_ = Clock::now() + kTimeAtExit;
    thread_.request_stop();
    thread_.join();
    uint64_t unsent = queue_.size();
    for (const auto& [name, kind] : kinds_) unsent += kind.skipped;
    if (unsent > 0) progress_.say(formatted("--on-alert was too slow to be given {}", counted(unsent, "event")));
  }

  void add(std::string_view name, JsonLine event) {
    const std::scoped_lock lock(mutex_);
    Kind& kind = kinds_[std::string(name)];
    if (kind.waiting == kMostWaiting) {
      ++kind.skipped;
      return;
    }
    ++kind.waiting;
    queue_.emplace_back(&kind, std::move(event));
    wake_.notify_one();
  }

 private:
  struct Kind {
    size_t waiting = 0;
    uint64_t skipped = 0;
  };

  void send_all(const std::stop_token& ending) {
    std::unique_lock lock(mutex_);
    while (wake_.wait(lock, ending, [this] { return !queue_.empty(); }) && Clock::now() < give_up_at_.load()) {
      auto [kind, event] = std::move(queue_.front());
      queue_.pop_front();
      --kind->waiting;
      event.number("skipped", std::exchange(kind->skipped, 0));
      lock.unlock();
      try {
        await(start_shell(command_, event.line()));
      } catch (const Error& error) {
        progress_.say(formatted("--on-alert: {}", error.what()));
      }
      lock.lock();
    }
  }

  void await(pid_t child) const {
    const auto deadline = Clock::now() + kCommandTime;
    int status = 0;
    while (::waitpid(child, &status, WNOHANG) == 0) {
      if (Clock::now() >= std::min(deadline, give_up_at_.load())) {
        ::kill(-child, SIGKILL);
        ::waitpid(child, &status, 0);
        fail("the command took too long, and was killed");
      }
      std::this_thread::sleep_for(kExitPoll);
    }
    if (WIFSIGNALED(status)) fail("the command was ended by signal {}", WTERMSIG(status));
    if (WEXITSTATUS(status) != 0) fail("the command exited with status {}", WEXITSTATUS(status));
  }

  std::string command_;
  Progress& progress_;
  std::atomic<Clock::time_point> give_up_at_ = Clock::time_point::max();
  std::mutex mutex_;
  std::condition_variable_any wake_;
  std::map<std::string, Kind> kinds_;
  std::deque<std::pair<Kind*, JsonLine>> queue_;
  std::jthread thread_;
};

Alerts::Alerts(const LoadSettings& settings, std::string source, Progress& progress)
    : source_(std::move(source)), table_(settings.table) {
  if (!settings.on_alert.empty()) sender_ = std::make_unique<Sender>(settings.on_alert, progress);
}

Alerts::~Alerts() = default;

JsonLine Alerts::event(std::string_view kind, std::string_view message) const {
  JsonLine line;
  line.text("event", kind)
      .text("time", instant_text(now_ns() / 1000))
      .text("source", source_)
      .text("table", table_)
      .text("message", message);
  return line;
}

void Alerts::committed(const BatchReport& batch) {
  if (!sender_) return;
  const BatchNote& note = batch.note;
  const auto of_batch = [&](std::string_view kind, uint64_t count, std::string_view noun) {
    return event(kind, formatted("batch {} has {}", note.batch, counted(count, noun)))
        .number("batch", note.batch)
        .number("rows", note.rows)
        .number("count", count);
  };
  const auto tell = [&](std::string_view kind, uint64_t count, std::string_view noun) {
    if (count > 0) sender_->add(kind, of_batch(kind, count, noun));
  };
  if (!batch.created_table && !note.schema_changes.empty()) {
    std::vector<std::string> changes;
    for (const SchemaChange& change : note.schema_changes) {
      if (changes.size() < kMostListed) changes.push_back(change_json(change));
    }
    sender_->add("schema_change",
                 of_batch("schema_change", note.schema_changes.size(), "schema change").array("changes", changes));
  }
  tell("bad_records", note.bad_records, "bad record");
  tell("rescued_rows", note.rows_rescued, "rescued row");
}

void Alerts::held(std::span<const Hold> holds) {
  if (!sender_ || holds.empty()) return;
  std::vector<std::string> files;
  for (const Hold& hold : holds.first(std::min(holds.size(), kMostListed))) {
    files.push_back(JsonLine().path("path", hold.path).text("reason", hold.reason).str());
  }
  const std::string message = formatted("held back {}, first {}: {}", counted(holds.size(), "file"),
                                        printable(holds.front().path), holds.front().reason);
  sender_->add("files_held", event("files_held", message).number("count", holds.size()).array("files", files));
}

void Alerts::failed(const Error& error, bool retrying) {
  if (!sender_) return;
  // The last word must get through, however many retries are waiting to be told of.
  sender_->add(retrying ? "retry" : "end",
               event(kind_of(error), error.what()).json("retrying", retrying ? "true" : "false"));
}

}  // namespace freshet
