#pragma once

// What the engine keeps for a whole process, when that process is someone else's and may make several calls at once.

#include <memory>

#include "engine/io/cloud/cloud_settings.h"

namespace freshet {

/// While it lives, a closed socket and a file-size limit are failed writes for this thread and those that it starts.
/// When the last one goes, SIGIO, which the engine ignores while it holds leases, is as the program had it.
class SignalShelter {
 public:
  SignalShelter();
  SignalShelter(const SignalShelter&) = delete;
  ~SignalShelter();
};

/// Puts a call's settings in force until the result is destroyed. Requests give up once all such calls are stopped.
/// Throws a usage error if a running call has other settings.
std::shared_ptr<void> share_clouds(CloudSettings settings);

}  // namespace freshet
