#include <nanobind/stl/string.h>

#include "python/bindings.h"

namespace nb = nanobind;

namespace freshet {
namespace {

Invocation asked(const std::string& command, nb::handle places, nb::handle options) {
  return invocation_of(command_named(command), places_of(places), keywords_of(options));
}

nb::bytes python_bytes(std::string_view text) { return nb::bytes(text.data(), text.size()); }

nb::bytes call_command(const std::string& command, nb::handle places, nb::handle options) {
  const Invocation invocation = asked(command, places, options);
  return python_bytes(run_released([&](Front& front) { return invocation.command->run(invocation.arguments, front); }));
}

}  // namespace

void bind_calls(nb::module_& module) { module.def("call", call_command); }

}  // namespace freshet
