#pragma once

#include <span>
#include <string>
#include <vector>

#include "engine/io/cloud/cloud_settings.h"

namespace freshet {

/// The part of CloudSettings that means the same on another machine. It holds secrets.
struct CloudAccess {
  std::vector<std::string> endpoints;
  Duration timeout{};
  CloudVariables variables;
};

/// How this call reaches those of the locations that are in buckets. Credentials that belong to a machine, as its role
/// or a file does, are left out: the other has its own.
CloudAccess cloud_access(std::span<const std::string> locations);

}  // namespace freshet
