#pragma once

#include <optional>

#include "cli/front.h"
#include "engine/base/ticker.h"

namespace freshet {

/// While it lives, and if the front has a status line, shows there how far a load is, its rate and the time left.
class ProgressBar {
 public:
  explicit ProgressBar(const Front& front);
  ~ProgressBar();

 private:
  const Front& front_;
  std::optional<Ticker> painter_;
};

}  // namespace freshet
