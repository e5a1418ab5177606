#include "bench/process.h"

#include <fcntl.h>
#include <malloc.h>
#include <poll.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <csignal>
#include <cstring>
#include <sstream>
#include <tuple>

#include "datasets/plain_file.h"
#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/base/units.h"
#include "engine/io/descriptor.h"

namespace freshet {
namespace {

constexpr int kStopCheckMs = 100;
constexpr std::chrono::hours kLongestAnswer(6);

/// Polars and Arrow carry cloud SDKs, which look for a metadata service unless they have an endpoint and credentials.
constexpr auto kOfflineSettings = std::to_array<std::string_view>({
    "AWS_EC2_METADATA_DISABLED=true",
    "AWS_ENDPOINT_URL=http://127.0.0.1:9",
    "AWS_ACCESS_KEY_ID=dummy",
    "AWS_SECRET_ACCESS_KEY=dummy",
    "AWS_REGION=us-east-1",
    "AZURE_STORAGE_ENDPOINT=http://127.0.0.1:9",
    "AZURE_STORAGE_ACCOUNT_NAME=dummy",
    "AZURE_STORAGE_ACCOUNT_KEY=ZHVtbXk=",
    "STORAGE_EMULATOR_HOST=http://127.0.0.1:9",
    "GCE_METADATA_HOST=127.0.0.1:9",
    R"(GOOGLE_SERVICE_ACCOUNT_KEY={"gcs_base_url":"http://127.0.0.1:9","disable_oauth":true,)"
    R"("client_email":"","private_key":"","private_key_id":""})",
});

std::vector<std::string> child_environment() {
  std::vector<std::string> settings(kOfflineSettings.begin(), kOfflineSettings.end());
  const auto name_of = [](std::string_view setting) { return setting.substr(0, setting.find('=')); };
  for (char** setting = environ; *setting != nullptr; ++setting) {
    if (!std::ranges::contains(kOfflineSettings, name_of(*setting), name_of)) settings.emplace_back(*setting);
  }
  return settings;
}

std::vector<char*> pointers_to(std::vector<std::string>& texts) {
  std::vector<char*> pointers(texts.size() + 1);
  std::ranges::transform(texts, pointers.begin(), [](std::string& text) { return text.data(); });
  return pointers;
}

/// Takes a child's output in memory, so that the child never waits for a reader.
class Capture {
 public:
  Capture() : file_(::memfd_create("output", MFD_CLOEXEC)) {
    if (!file_) fail_system("create", "a file in memory");
  }

  int descriptor() const { return file_.get(); }

  std::string last_line() const {
    std::string text = read_plain_file(formatted("/proc/self/fd/{}", file_.get()));
    text.erase(text.find_last_not_of('\n') + 1);
    return text.substr(text.rfind('\n') + 1);
  }

 private:
  Descriptor file_;
};

/// A child's peak memory starts at its parent's, which may be that of generating a dataset long ago. Call this
/// before each spawn, and before its clock starts.
void forget_own_peak_memory() {
  ::malloc_trim(0);
  const Descriptor control(::open("/proc/self/clear_refs", O_WRONLY | O_CLOEXEC));
  if (control) std::ignore = ::write(control.get(), "5", 1);
}

/// Returns an errno, or 0.
int spawn(std::vector<std::string> command, int in, int out, const Capture& err, pid_t& child) {
  std::vector<std::string> environment = child_environment();
  const std::vector<char*> arguments = pointers_to(command);
  const std::vector<char*> settings = pointers_to(environment);
  posix_spawn_file_actions_t actions;
  int code = ::posix_spawn_file_actions_init(&actions);
  if (code != 0) return code;
  if (in != STDIN_FILENO) code = ::posix_spawn_file_actions_adddup2(&actions, in, STDIN_FILENO);
  if (code == 0) code = ::posix_spawn_file_actions_adddup2(&actions, out, STDOUT_FILENO);
  if (code == 0) code = ::posix_spawn_file_actions_adddup2(&actions, err.descriptor(), STDERR_FILENO);
  if (code == 0) code = ::posix_spawnp(&child, arguments[0], &actions, nullptr, arguments.data(), settings.data());
  ::posix_spawn_file_actions_destroy(&actions);
  return code;
}

/// Returns once the child has ended or been told to. Where the kernel has no pidfd, it is left to end by itself.
/// True if the deadline ended it.
bool watch_for_stop(pid_t child, BenchClock::time_point deadline, const Progress& progress) {
  const Descriptor handle(static_cast<int>(::syscall(SYS_pidfd_open, child, 0)));
  pollfd ended = {.fd = handle.get(), .events = POLLIN};
  bool is_late = false;
  while (handle && !progress.stop && !is_late && ::poll(&ended, 1, kStopCheckMs) <= 0)
    is_late = BenchClock::now() > deadline;
  if (progress.stop || is_late) ::kill(child, SIGKILL);
  return is_late;
}

double seconds_of(timeval time) { return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_usec) / 1e6; }

ProcessUsage usage_of(double seconds, const rusage& used) {
  return {seconds, seconds_of(used.ru_utime) + seconds_of(used.ru_stime), used.ru_maxrss * kKiB,
          static_cast<uint64_t>(used.ru_inblock) * 512};
}

std::string cannot_run(const std::vector<std::string>& command, int code) {
  return formatted("cannot run {}: {}", printable(command.front()), std::strerror(code));
}

ProcessResult await(pid_t child, BenchClock::time_point start, const Capture& err, const Progress& progress,
                    std::optional<Duration> time_limit = {}) {
  const bool timed_out =
      watch_for_stop(child, time_limit ? start + *time_limit : BenchClock::time_point::max(), progress);
  int status = 0;
  rusage used = {};
  while (::wait4(child, &status, 0, &used) < 0) {
    if (errno != EINTR) fail_system("wait for", formatted("process {}", child));
  }
  const FractionalSeconds elapsed = BenchClock::now() - start;
  check_bench_stop(progress);

  ProcessResult result = {.usage = usage_of(elapsed.count(), used), .timed_out = timed_out};
  if (WIFEXITED(status)) result.exit_status = WEXITSTATUS(status);
  if (status != 0) {
    result.failure = formatted("{} {}: {}", WIFEXITED(status) ? "exit status" : "signal",
                               WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status), printable(err.last_line()));
  }
  return result;
}

}  // namespace

void check_bench_stop(const Progress& progress) {
  if (progress.stop) fail("stopped before the benchmark was complete");
}

bool ProcessResult::did_its_work() const {
  return failure.empty() || exit_status == std::to_underlying(Exit::files_held);
}

CoreLimit::CoreLimit(std::optional<unsigned> cores) {
  if (!cores) return;
  cpu_set_t allowed;
  if (::sched_getaffinity(0, sizeof allowed, &allowed) != 0) fail_system("read", "this process's cores");
  before_ = allowed;
  for (unsigned core = 0, kept = 0; core < CPU_SETSIZE; ++core) {
    if (CPU_ISSET(core, &allowed) && ++kept > *cores) CPU_CLR(core, &allowed);
  }
  if (::sched_setaffinity(0, sizeof allowed, &allowed) != 0) fail_system("limit", "this process's cores");
}

CoreLimit::~CoreLimit() {
  if (before_) ::sched_setaffinity(0, sizeof *before_, &*before_);
}

ProcessResult run_process(const std::vector<std::string>& command, const Progress& progress,
                          const ProcessOptions& options) {
  Descriptor file;
  if (!options.output_file.empty()) {
    file = Descriptor(::open(options.output_file.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600));
    if (!file) fail_system("create", options.output_file);
  }
  const Capture out;
  const Capture err;
  pid_t child = 0;
  forget_own_peak_memory();
  const auto start = BenchClock::now();
  if (const int code = spawn(command, STDIN_FILENO, file ? file.get() : out.descriptor(), err, child))
    return {.failure = cannot_run(command, code)};
  ProcessResult result = await(child, start, err, progress, options.time_limit);
  result.last_line = out.last_line();
  return result;
}

ProcessUsage own_usage(const std::function<void()>& work) {
  const auto so_far = [] {
    rusage used = {};
    ::getrusage(RUSAGE_SELF, &used);
    return usage_of(FractionalSeconds(BenchClock::now().time_since_epoch()).count(), used);
  };
  const ProcessUsage before = so_far();
  work();
  const ProcessUsage after = so_far();
  return {.seconds = after.seconds - before.seconds,
          .cpu_seconds = after.cpu_seconds - before.cpu_seconds,
          .disk_read_bytes = after.disk_read_bytes - before.disk_read_bytes};
}

class RunningProcess::State {
 public:
  const Progress& progress;
  Capture err;
  /// A socket, since writing to a pipe whose reader has ended would raise SIGPIPE.
  Descriptor in;
  Descriptor out;
  BenchClock::time_point start = BenchClock::now();
  /// 0 once it has been waited for.
  pid_t child = 0;
  std::string unread;
};

RunningProcess::RunningProcess(const std::vector<std::string>& command, const Progress& progress)
    : state_(std::make_unique<State>(progress)) {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) fail_system("create", "a pipe");
  state_->out = Descriptor(ends[0]);
  const Descriptor child_out(ends[1]);
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) fail_system("create", "a socket");
  state_->in = Descriptor(ends[0]);
  const Descriptor child_in(ends[1]);
  forget_own_peak_memory();
  if (const int code = spawn(command, child_in.get(), child_out.get(), state_->err, state_->child)) {
    fail("{}", cannot_run(command, code));
  }
}

RunningProcess::~RunningProcess() {
  if (state_->child == 0) return;
  signal(SIGKILL);
  TEMP_FAILURE_RETRY(::waitpid(state_->child, nullptr, 0));
}

std::optional<std::string> RunningProcess::next_line(Duration patience) {
  std::string& unread = state_->unread;
  for (const auto give_up = BenchClock::now() + patience; !unread.contains('\n');) {
    check_bench_stop(state_->progress);
    if (BenchClock::now() >= give_up) return std::nullopt;
    pollfd readable = {.fd = state_->out.get(), .events = POLLIN};
    if (::poll(&readable, 1, kStopCheckMs) <= 0) continue;
    std::array<char, 64 * kKiB> bytes;
    const ssize_t count = TEMP_FAILURE_RETRY(::read(readable.fd, bytes.data(), bytes.size()));
    if (count <= 0) fail("it ended too soon: {}", end().failure);
    unread.append(bytes.data(), static_cast<size_t>(count));
  }
  std::string line = unread.substr(0, unread.find('\n'));
  unread.erase(0, line.size() + 1);
  return line;
}

std::string RunningProcess::ask(std::string line) {
  line += '\n';
  for (std::string_view rest = line; !rest.empty();) {
    const ssize_t sent = TEMP_FAILURE_RETRY(::send(state_->in.get(), rest.data(), rest.size(), MSG_NOSIGNAL));
    // It has ended, and waiting for its answer says how.
    if (sent < 0) break;
    rest.remove_prefix(static_cast<size_t>(sent));
  }
  std::optional<std::string> answer = next_line(kLongestAnswer);
  if (!answer) fail("it has not answered for {}", format_duration(kLongestAnswer));
  return std::move(*answer);
}

double RunningProcess::cpu_seconds() const {
  clockid_t clock = 0;
  timespec used = {};
  if (::clock_getcpuclockid(state_->child, &clock) != 0 || ::clock_gettime(clock, &used) != 0) {
    fail("cannot read the CPU time of process {}", state_->child);
  }
  return static_cast<double>(used.tv_sec) + static_cast<double>(used.tv_nsec) / 1e9;
}

uint64_t RunningProcess::rss_bytes() const {
  uint64_t mapped_pages = 0;
  uint64_t resident_pages = 0;
  std::istringstream(read_plain_file(formatted("/proc/{}/statm", state_->child))) >> mapped_pages >> resident_pages;
  return resident_pages * static_cast<uint64_t>(::sysconf(_SC_PAGESIZE));
}

int RunningProcess::id() const { return state_->child; }

void RunningProcess::signal(int number) const {
  if (state_->child != 0) ::kill(state_->child, number);
}

ProcessResult RunningProcess::end() {
  signal(SIGTERM);
  return await(std::exchange(state_->child, 0), state_->start, state_->err, state_->progress);
}

}  // namespace freshet
