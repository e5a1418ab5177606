#pragma once

#include <mutex>
#include <semaphore>

#include "engine/flows/metrics.h"
#include "engine/flows/pipeline/flow_states.h"
#include "engine/flows/pipeline/pipeline.h"
#include "engine/flows/pipeline/pipeline_run.h"
#include "engine/ingest/run.h"

namespace freshet {

/// Runs one flow of a pipeline, and keeps its failures to itself. One thread runs it, and any may ask it.
class FlowWorker {
 public:
  /// The arguments outlive it. `before` is what an earlier process published.
  FlowWorker(const Pipeline& pipeline, const PipelineFlow& flow, const PipelineLog& log, Progress& progress,
             FlowState before);

  /// Runs the flow by its schedule until Progress::stop. A scheduled run takes one of `turns`.
  void keep_going(std::counting_semaphore<>& turns);
  /// One try, which says its failure. Returns the exit status that the flow's own command would have.
  Exit attempt();

  FlowState state() const;
  FlowMetrics metrics() const;

 private:
  Exit run();
  void note_opened(const Run* run);
  void note_committed(const BatchReport& batch);
  bool has_recovered() const;
  /// Each returns false after Progress::stop.
  bool pause(Duration length, FlowActivity activity);
  bool await_schedule(Duration since_last_start);
  bool await_supplies();
  bool await_turn(std::counting_semaphore<>& turns);

  const Pipeline& pipeline_;
  const PipelineFlow& flow_;
  const PipelineLog& log_;
  Progress& progress_;

  mutable std::mutex mutex_;
  FlowState state_;
  /// Summed over all runs.
  WatchState totals_;
  /// Of a flow that follows, while it is open.
  const Run* run_ = nullptr;
  std::chrono::steady_clock::time_point opened_at_;
};

}  // namespace freshet
