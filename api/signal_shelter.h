#pragma once

namespace freshet {

/// While it lives, a closed socket and a file-size limit are failed writes for this thread and those that it starts.
/// When the last one goes, SIGIO, which the engine ignores while it holds leases, is as the program had it.
class SignalShelter {
 public:
  SignalShelter();
  SignalShelter(const SignalShelter&) = delete;
  ~SignalShelter();
};

}  // namespace freshet
