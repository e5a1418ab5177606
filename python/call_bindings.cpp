#include <nanobind/stl/string.h>

#include "api/running_tasks.h"
#include "engine/flows/summary.h"
#include "python/bindings.h"

namespace nb = nanobind;

namespace freshet {
namespace {

Invocation asked(const std::string& command, nb::handle places, nb::handle options) {
  return invocation_of(command_named(command), places_of(places), keywords_of(options));
}

nb::tuple call_command(const std::string& command, nb::handle places, nb::handle options) {
  const Task::Work work = work_of(asked(command, places, options));
  Exit status = Exit::done;
  const std::string output = run_released([&](Front& front) {
    front.row_style = JsonStyle::marked;
    return status = work(front);
  });
  return nb::make_tuple(python_bytes(output), static_cast<int>(status));
}

nb::object program_arguments(const std::string& command, nb::handle places, nb::handle options) {
  const Invocation invocation = asked(command, places, options);
  if (!needs_own_process(invocation)) return nb::none();
  nb::list words;
  for (const std::string& word : words_of(invocation)) words.append(python_bytes(word));
  return words;
}

/// A command that follows its source.
class Following {
 public:
  Following(const std::string& command, nb::handle places, nb::handle options)
      : task_(new Task(work_of(asked(command, places, options)))) {}
  Following(const Following&) = delete;
  ~Following() {
    if (!task_->is_inherited()) delete task_;
  }

  /// Waits for news, logs the messages, and returns the output and whether it is the last.
  nb::tuple news() {
    Task::News news;
    without_gil([&] { news = task().news(std::chrono::seconds(1)); });
    for (const std::string& message : news.messages) log_message(message);
    return nb::make_tuple(python_bytes(news.output), news.has_ended);
  }

  nb::bytes state() const {
    const WatchState state = task().state();
    JsonLine json = summary_json(state.total);
    json.text("discovery", state.discovery)
        .number("backlog", state.backlog)
        .number("lag_ms", state.lag_ms(now_ms()))
        .number("failures", state.failures)
        .text_or_null("failure", state.failure);
    add_gauges(json, state.gauges);
    return python_bytes(json.line());
  }

  Task& task() const { return *task_; }

 private:
  Task* task_;
};

}  // namespace

void bind_calls(nb::module_& module) {
  module.def("call", call_command);
  module.def("program_arguments", program_arguments);
  module.def("end_all", [] { without_gil(end_running_tasks); });
  nb::class_<Following>(module, "Following")
      .def(nb::init<const std::string&, nb::handle, nb::handle>())
      .def("news", &Following::news)
      .def("state", &Following::state)
      .def("has_opened", [](const Following& self) { return self.task().has_opened(); })
      .def("is_inherited", [](const Following& self) { return self.task().is_inherited(); })
      .def("stop", [](const Following& self) { self.task().stop(); })
      .def("check", [](const Following& self) { self.task().result(); });
}

}  // namespace freshet
