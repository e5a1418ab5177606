#pragma once

// What the parts of freshet._native share. An Error that escapes from a bound function becomes the exception of its
// exit status in freshet.errors.

#include <nanobind/nanobind.h>

#include <functional>
#include <string>
#include <vector>

#include "api/call.h"
#include "api/task.h"

namespace freshet {

/// Runs `work` on a thread of its own, and waits without the GIL. What it says goes to `logging`. Ctrl-C sets its
/// Progress::stop, and is raised once it has returned. `work` must not touch Python's objects. Returns what it printed.
/// `meanwhile` is called now and then on this thread, with the GIL; its exception stops the work as Ctrl-C does.
std::string run_released(const Task::Work& work, const char* level = "info",
                         const std::function<void()>& meanwhile = {});

/// Calls `work` on this thread without the GIL. It must not throw.
void without_gil(const std::function<void()>& work);

/// Gives a line to the logger `freshet`.
void log_message(const std::string& line, const char* level = "info");

inline nanobind::bytes python_bytes(std::string_view text) { return nanobind::bytes(text.data(), text.size()); }

/// Bytes of a path or an option, which need not be UTF-8: as os.fsencode gives them.
std::string bytes_of(nanobind::handle value);
std::vector<std::string> places_of(nanobind::handle places);
/// Takes what freshet._options.encoded returns, which can be pickled.
std::vector<Keyword> keywords_of(nanobind::handle options);

void bind_calls(nanobind::module_& module);
void bind_reading(nanobind::module_& module);
void bind_spark(nanobind::module_& module);

}  // namespace freshet
