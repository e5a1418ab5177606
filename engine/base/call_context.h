#pragma once

// A program that has loaded the engine may make several calls at once. What is set for a whole call therefore belongs
// to its thread, and goes along with the work that `run_workers`, `Background` and `Ticker` hand to others.

#include <memory>
#include <utility>

namespace freshet {

struct CloudSettings;
struct StageLogs;

/// Each member may be null.
struct CallContext {
  std::shared_ptr<const CloudSettings> clouds;
  std::shared_ptr<StageLogs> stage_logs;
};

/// The calling thread's.
const CallContext& call_context();

/// Gives the calling thread a context until it is destroyed, on the same thread.
class InContext {
 public:
  explicit InContext(CallContext context);
  InContext(const InContext&) = delete;
  ~InContext();

 private:
  CallContext before_;
};

/// `work`, made to run in the calling thread's context on whichever thread it is called.
template <typename Work>
auto in_this_context(Work work) {
  return [context = call_context(), work = std::move(work)] mutable {
    const InContext inherited(context);
    return work();
  };
}

}  // namespace freshet
