#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>

#include "cli/command_line.h"
#include "cli/output.h"
#include "engine/base/environment.h"

namespace freshet {
namespace {

Front terminal;

void handle(int signal, void (*handler)(int)) {
  struct sigaction action{};
  action.sa_handler = handler;
  action.sa_flags = SA_RESTART;
  sigaction(signal, &action, nullptr);
}

void stop_on_signals() {
  for (const int signal : {SIGINT, SIGTERM}) {
    handle(signal, [](int received) {
      if (!terminal.progress.stop.exchange(true)) return;
      handle(received, SIG_DFL);
      std::raise(received);
    });
  }
}

void prepare_process() {
  // Were a standard stream closed, a table's file would take its number, and get our output.
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", O_RDONLY);
  }
  // A closed pipe and a file-size limit become failed writes. Unlike SIG_IGN, a handler is not passed on to children.
  for (const int signal : {SIGPIPE, SIGXFSZ}) handle(signal, [](int) {});
  if (rlimit open_files{}; getrlimit(RLIMIT_NOFILE, &open_files) == 0) {
    open_files.rlim_cur = open_files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &open_files);
  }
}

void prepare_terminal() {
  terminal.progress.say = say;
  terminal.print = print;
  terminal.flush = flush_output;
  terminal.prints_to_terminal = isatty(STDOUT_FILENO) == 1;
  if (isatty(STDERR_FILENO) == 1 && environment_value({"TERM"}) != "dumb") terminal.show_status = show_status;
}

Exit run(int argc, const char* const* argv) {
  Exit status = Exit::done;
  try {
    const Command commands = freshet_command();
    if (const auto invocation = parse_command_line(commands, FRESHET_VERSION, argc, argv)) {
      if (!invocation->command->read_only) stop_on_signals();
      status = invocation->command->run(invocation->arguments, terminal);
    }
    flush_output();
    return status;
  } catch (const std::exception& cause) {
    const ShownError error = shown_error(cause);
    // A reader that has seen enough, such as `head`, is no failure.
    if (error.system_code() == EPIPE) return status;
    say(formatted("freshet: {}", error.what()));
    for (const std::string& line : error.lines) say(line);
    return error.exit();
  }
}

}  // namespace
}  // namespace freshet

int main(int argc, char** argv) {
  freshet::prepare_process();
  freshet::prepare_terminal();
  return static_cast<int>(freshet::run(argc, argv));
}
