#pragma once

#include <string>

#include "engine/ingest/run_observer.h"
#include "engine/ingest/watch_state.h"

namespace freshet {

class DeltaTable;

/// An open flow of any kind, whose lock it holds. One thread runs it, and any may ask for its state.
class Run {
 public:
  virtual ~Run() = default;

  virtual const std::string& source_id() const = 0;
  /// The source's folder or address, without secrets.
  virtual const std::string& root() const = 0;

  /// For the upkeep before and after `catch_up`.
  virtual DeltaTable& table() = 0;

  /// Stores what is new, and returns the sums without the time. Throws any failure; earlier batches stay.
  virtual LoadSummary catch_up(const RunObserver& observer) = 0;
  /// Returns after Progress::stop. Outlasts failures that may pass, and throws any other. It writes no checkpoints:
  /// another DeltaTable must.
  virtual void follow(const RunObserver& observer) = 0;

  virtual WatchState state() const = 0;
};

}  // namespace freshet
