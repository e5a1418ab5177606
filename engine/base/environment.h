#pragma once

#include <initializer_list>
#include <string>

namespace freshet {

/// The first of these variables that is set and not empty, or "".
std::string environment_value(std::initializer_list<const char*> names);

}  // namespace freshet
