#pragma once

#include "bench/method.h"

namespace freshet {

/// For `sync`, `stream`, `python` and `spark`, whose cases a script of bench/peers sets up and checks. The commands
/// that it asks for are run and measured here.
Method staged_method(Measure measure);

}  // namespace freshet
