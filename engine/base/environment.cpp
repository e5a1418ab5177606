#include "engine/base/environment.h"

#include <cstdlib>

namespace freshet {

std::string environment_value(std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (const char* value = std::getenv(name); value != nullptr && *value != '\0') return value;
  }
  return {};
}

}  // namespace freshet
