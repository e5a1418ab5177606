#pragma once

#include <deque>
#include <optional>

#include "engine/base/progress.h"
#include "engine/base/retry.h"
#include "engine/base/ticker.h"
#include "engine/flows/pipeline/pipeline.h"

namespace freshet {

/// A Progress for each flow of a pipeline. Its messages go to the front's after the flow's name, and it stops when the
/// front's does.
class ProgressGroup {
 public:
  /// The arguments outlive it.
  ProgressGroup(const Pipeline& pipeline, Progress& front) {
    for (const PipelineFlow& flow : pipeline.flows) {
      members_.emplace_back().say = [&](std::string_view line) { front.say(formatted("{}: {}", flow.name, line)); };
    }
    ticker_.emplace([this, &front] {
      if (front.stop) stop();
      return kStopCheckInterval;
    });
  }

  Progress& operator[](size_t flow) { return members_[flow]; }

  void stop() {
    for (Progress& member : members_) member.stop = true;
  }

 private:
  std::deque<Progress> members_;
  std::optional<Ticker> ticker_;
};

}  // namespace freshet
