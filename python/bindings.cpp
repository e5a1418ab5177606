#include "python/bindings.h"

#include <cxxabi.h>
#include <unistd.h>

namespace nb = nanobind;

namespace freshet {
namespace {

constexpr auto kSignalCheck = std::chrono::milliseconds(20);

}  // namespace

void without_gil(const std::function<void()>& work) {
  PyThreadState* const thread = PyEval_SaveThread();
  work();
  try {
    PyEval_RestoreThread(thread);
  } catch (const abi::__forced_unwind&) {
    // Python before 3.14 ends a daemon thread here once it is exiting. Unwinding through nanobind would abort.
    for (;;) ::pause();
  }
}

void log_message(const std::string& line, const char* level) {
  // Importing it takes longer than a small load, and until someone has, nobody listens below warnings.
  if (level == std::string_view("info") && !nb::borrow<nb::dict>(PyImport_GetModuleDict()).contains("logging")) return;
  nb::module_::import_("logging").attr("getLogger")("freshet").attr(level)("%s", nb::str(line.data(), line.size()));
}

std::string run_released(const Task::Work& work, const char* level, const std::function<void()>& meanwhile) {
  auto task = std::make_unique<Task>(work);
  std::string output;
  try {
    for (Task::News news; !news.has_ended;) {
      without_gil([&] { news = task->news(kSignalCheck); });
      output += news.output;
      for (const std::string& message : news.messages) log_message(message, level);
      if (PyErr_CheckSignals() != 0) throw nb::python_error();
      if (meanwhile) meanwhile();
    }
  } catch (const nb::python_error&) {
    without_gil([&] { task.reset(); });
    throw;
  }
  task->result();
  return output;
}

std::string bytes_of(nb::handle value) {
  const auto bytes = nb::cast<nb::bytes>(nb::module_::import_("os").attr("fsencode")(value));
  return {bytes.c_str(), bytes.size()};
}

std::vector<std::string> places_of(nb::handle places) {
  std::vector<std::string> texts;
  for (const nb::handle place : places) texts.push_back(bytes_of(place));
  return texts;
}

std::vector<Keyword> keywords_of(nb::handle options) {
  std::vector<Keyword> keywords;
  for (const nb::handle option : options) keywords.emplace_back(bytes_of(option[0]), places_of(option[1]));
  return keywords;
}

}  // namespace freshet
