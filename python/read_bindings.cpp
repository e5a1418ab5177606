// A consumer asks for batches on any thread, with or without the GIL, and may hold it while it waits for another of its
// threads. So only the main thread takes the GIL here, and the rest is left for Python to call when it next can.

#include <unistd.h>

#include <atomic>

#include "api/arrow_export.h"
#include "api/arrow_stream.h"
#include "python/bindings.h"

namespace nb = nanobind;

namespace freshet {
namespace {

/// Cleared before the interpreter ends.
std::atomic<bool> python_listens = true;

void warn_soon(const std::string& message) {
  const auto log = [](void* text) {
    const std::unique_ptr<std::string> line(static_cast<std::string*>(text));
    try {
      log_message(*line, "warning");
      return 0;
    } catch (nb::python_error& error) {
      error.restore();
      return -1;
    }
  };
  auto* const line = new std::string(message);
  if (!python_listens || Py_AddPendingCall(log, line) != 0) delete line;
}

/// The consumer will report a failed stream in its own way. What the signal's handler raised follows that.
bool was_interrupted() {
  if (!python_listens || ::gettid() != ::getpid()) return false;
  const nb::gil_scoped_acquire gil;
  if (PyErr_CheckSignals() == 0) return false;
  const auto raise = [](void* raised) {
    PyErr_SetRaisedException(static_cast<PyObject*>(raised));
    return -1;
  };
  Py_AddPendingCall(raise, PyErr_GetRaisedException());
  return true;
}

/// As Arrow's PyCapsule interface asks, it releases what no consumer has moved out.
template <typename Exported>
nb::capsule capsule_of(Exported exported, const char* name) {
  return nb::capsule(new Exported(exported), name, [](void* pointer) noexcept {
    const std::unique_ptr<Exported> own(static_cast<Exported*>(pointer));
    if (own->release != nullptr) own->release(own.get());
  });
}

struct OpenSource {
  OpenSource(nb::handle source, nb::handle options)
      : read(std::make_shared<SourceRead>(bytes_of(source), keywords_of(options))) {
    run_released([this](Front& front) { return read->open(front); }, "warning");
  }

  std::shared_ptr<SourceRead> read;
};

}  // namespace

void bind_reading(nb::module_& module) {
  nb::module_::import_("atexit").attr("register")(nb::cpp_function([] { python_listens = false; }));
  nb::class_<OpenSource>(module, "Source")
      .def(nb::init<nb::handle, nb::handle>())
      .def("schema", [](const OpenSource& self) { return capsule_of(arrow_schema(self.read->type()), "arrow_schema"); })
      .def("stream",
           [](const OpenSource& self) {
             return capsule_of(arrow_stream(self.read, {warn_soon, was_interrupted}), "arrow_array_stream");
           })
      .def("report", [](const OpenSource& self) { return python_bytes(self.read->report()); });
}

}  // namespace freshet
