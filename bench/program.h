#pragma once

#include <string>

namespace freshet {

/// The `freshet` program of this build: the running one, or, where this code is in a library that another program such
/// as Python loaded, the one that was built or installed with the library, or else the one on PATH.
std::string freshet_program();

}  // namespace freshet
