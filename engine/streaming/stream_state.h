#pragma once

#include <memory>
#include <optional>

#include "engine/ledger/ledger.h"
#include "engine/streaming/budget.h"
#include "engine/streaming/mark.h"
#include "engine/streaming/scratch.h"
#include "engine/streaming/screening.h"
#include "engine/streaming/state/state_store.h"

namespace freshet {

/// What a stream keeps from batch to batch: its mark, its store and its lookup. One thread uses it at a time.
class StreamState {
 public:
  /// With Access::read_only, batches change only this object.
  StreamState(const StreamRequest& request, Access access);
  ~StreamState();

  const StreamRequest& request() const { return request_; }
  const Budget& budget() const { return budget_; }

  /// Starts a batch from the last commit of this flow, the first source's. Throws if the definition has changed.
  StreamMark& begin(const DeltaTable& table, const Ledger& ledger);
  StreamMark& mark() { return mark_; }
  StateStore& store();
  /// Room for the batch in hand.
  Scratch new_scratch() const;
  /// Null if there is none. It is read anew if its table has changed.
  const Lookup* current_lookup();

  /// The rules for a source's rows, with its time. Under them a row is late unless it is after the watermark.
  ScreenRules rules_for(size_t side) const;
  /// Notes what a batch read of a source. `keys` are those that state is kept by; throws if they no longer match it,
  /// or if the source's first rows are all bad. `is_last` says that nothing more waits.
  void note_read(size_t side, const ScreenCounts& counts, Type keys, bool is_last);

  /// Writes the batch's changes, for a commit with the result.
  Bookmark save();
  void committed();

 private:
  StreamRequest request_;
  Access access_;
  Budget budget_;
  std::unique_ptr<Storage> storage_;
  std::optional<Lookup> lookup_;
  StateSettings store_settings_;
  std::optional<StateStore> store_;
  /// Whether the store differs from the bookmark with these bytes.
  bool is_changed_ = false;
  std::string base_;
  std::string saved_;
  StreamMark mark_;
};

}  // namespace freshet
