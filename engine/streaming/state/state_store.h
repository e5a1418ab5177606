#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/io/storage.h"

namespace freshet {

/// The expiry of an entry that stays until it is erased.
inline constexpr int64_t kNeverExpires = std::numeric_limits<int64_t>::max();

/// Any bytes, in two parts, so that `scan` can find all of one group without a search for those that have none.
struct StateKey {
  std::string_view group;
  /// Empty for an entry that is only ever asked for by its whole key, which is cheaper.
  std::string_view item;
};

struct StateValue {
  std::string_view bytes;
  /// In the caller's unit of time. One that `expire` has passed already is kept as the latest time it was given.
  int64_t expiry = kNeverExpires;
};

/// What a bookmark keeps of a store.
struct SavedState {
  std::string bytes;
  /// For Bookmark::files.
  std::vector<std::string> files;
};

struct StateSettings {
  /// The flow's folder in the table: see `flow_folder`.
  std::string flow_folder;
  /// This store's own folder on a local disk, made when it is needed. A temporary one serves if it cannot be written.
  std::string cache_folder;
  /// For all that the store holds in memory, RocksDB's share too.
  uint64_t memory_bytes = 256 << 20;
  /// False for a dry run: nothing is written to the table or to `cache_folder`, and `save` is not called.
  bool writable = true;
  /// The number of the batch that comes next, for the names of files that are written before `save`.
  uint64_t next_batch = 1;
};

/// A stream's keyed state: in memory while it fits, in RocksDB beyond, and saved in the table with each batch. Several
/// operators share one store by starting their groups with a byte of their own.
///
/// One thread uses it at a time, and never from inside one of its own callbacks. Views that it hands out last until the
/// callback returns. To abandon a batch, also after any throw, destroy the store and open
/// another from the last committed bookmark.
class StateStore {
 public:
  using Take = std::function<void(StateKey key, StateValue value)>;

  /// `saved` is SavedState::bytes of the last commit, or empty. `storage`, the table's, outlives the store.
  StateStore(Storage& storage, StateSettings settings, std::string_view saved);
  /// Leaves a large committed state in the cache folder, so that the next run need not read it.
  ~StateStore();

  void put(StateKey key, StateValue value);
  /// `put` for a key that the caller knows to be absent, such as one with a serial number. Spares the search.
  void insert(StateKey key, StateValue value);
  void erase(StateKey key);

  /// The fast way for many keys, best some thousands at a time. Calls `change` for each in order, with what the key
  /// holds by then, so keys may repeat. It returns the new value, which is copied at once, or nothing to leave the key
  /// as it is.
  void update(std::span<const StateKey> keys,
              const std::function<std::optional<StateValue>(size_t index, std::optional<StateValue> held)>& change);

  /// Gives `take` the group's entries whose items are not empty and lie in [first, end), in the order of their bytes.
  /// An empty `end` is no bound.
  void scan(std::string_view group, std::string_view first, std::string_view end, const Take& take);

  /// Removes the entries whose expiry is at most `time`, and gives them to `take` by expiry and then in an order that
  /// depends on their keys alone. An earlier time than the last counts as the last. kNeverExpires removes all, and lets
  /// time start again.
  void expire(int64_t time, const Take& take);

  /// Exact counts of the live entries, and of the bytes of their keys and values.
  uint64_t keys() const;
  uint64_t bytes() const;

  /// Writes the changes since the last commit to files of the batch with this number. After a conflict it may be called
  /// again, with or without more changes.
  SavedState save(uint64_t batch);
  /// Says that the result of the last `save` was committed. No change may come between the two.
  void committed();

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace freshet
