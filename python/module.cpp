#include "python/bindings.h"

namespace nb = nanobind;

namespace freshet {
namespace {

void translate_error(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    const nb::object kind = nb::module_::import_("freshet.errors").attr("kind_of")(static_cast<int>(error.exit()));
    PyErr_SetString(kind.ptr(), full_message(shown_error(error)).c_str());
  }
}

}  // namespace
}  // namespace freshet

NB_MODULE(_native, module) {
  nb::set_leak_warnings(false);  // A daemon thread may keep its objects past the interpreter's end.
  nb::register_exception_translator(freshet::translate_error);
  module.attr("version") = FRESHET_VERSION;
  freshet::bind_calls(module);
  freshet::bind_reading(module);
  freshet::bind_spark(module);
}
