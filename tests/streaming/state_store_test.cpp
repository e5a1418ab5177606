#include "engine/streaming/state/state_store.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <random>

#include "engine/streaming/state/shared_store.h"
#include "tests/io/scratch_folder.h"

namespace freshet {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr uint64_t kTinyMemory = 48 << 10;
constexpr uint64_t kAmpleMemory = 256 << 20;

/// A store in a table, with the part of a flow that commits it.
struct Site {
  explicit Site(uint64_t memory) : memory_bytes(memory) { reopen(); }

  void reopen(bool writable = true) {
    store.reset();
    store.emplace(*storage, StateSettings{"flow", folder / "cache", memory_bytes, writable, batch + 1}, saved.bytes);
  }
  void commit() {
    saved = store->save(++batch);
    store->committed();
  }
  void fill(uint64_t first, uint64_t count, int64_t expiry = kNeverExpires) {
    for (uint64_t key = first; key < first + count; ++key) {
      store->put({std::to_string(key)}, {std::string(100, static_cast<char>('a' + batch % 26)), expiry});
    }
  }
  /// The bytes of the saved files, or of those that the last batch wrote.
  uint64_t stored_bytes(bool only_new = false) const {
    uint64_t bytes = 0;
    for (const std::string& path : saved.files) {
      if (!only_new || path.starts_with(formatted("flow/state/{}-", batch))) bytes += storage->stat(path)->size;
    }
    return bytes;
  }
  /// Changes a byte in the first half of each of the cache's tables, which opening it does not read.
  void damage_cache() const {
    std::error_code absent;
    for (const auto& file : fs::directory_iterator(folder / "cache", absent)) {
      if (file.path().extension() != ".sst") continue;
      std::fstream(file.path(), std::ios::in | std::ios::out).seekp(file.file_size(absent) / 4) << "\x5a\xa5";
    }
  }

  ScratchFolder folder;
  std::unique_ptr<Storage> storage = open_storage(folder / "table");
  uint64_t memory_bytes;
  uint64_t batch = 0;
  SavedState saved;
  std::optional<StateStore> store;
};

using Key = std::pair<std::string, std::string>;
using Value = std::pair<std::string, int64_t>;
using Entries = std::vector<std::pair<Key, Value>>;

std::optional<Value> stored(StateStore& store, StateKey key) {
  std::optional<Value> found;
  store.update({&key, 1}, [&](size_t, std::optional<StateValue> held) {
    if (held) found.emplace(held->bytes, held->expiry);
    return std::nullopt;
  });
  return found;
}

struct Model {
  std::map<Key, Value> entries;
  int64_t time = std::numeric_limits<int64_t>::min();
};

/// Does the same random things to a store and to a map.
class Trial {
 public:
  Trial(uint64_t seed, uint64_t memory) : dice_(seed), site_(memory), lasting_share_(seed % 3 * 20) {}

  void run(int batches) {
    for (int batch = 0; batch < batches && !testing::Test::HasFailure(); ++batch) {
      for (uint64_t steps = below(10) == 0 ? 400 : below(40); steps > 0; --steps) step();
      if (below(4) > 0) expire(now_ += static_cast<int64_t>(below(3) * below(8)));
      if (below(80) == 0) expire(kNeverExpires);
      end_batch();
      uint64_t bytes = 0;
      for (const auto& [key, value] : model_.entries)
        bytes += key.first.size() + key.second.size() + value.first.size();
      ASSERT_EQ(store().keys(), model_.entries.size());
      ASSERT_EQ(store().bytes(), bytes);
    }
    expire(kNeverExpires);
  }

 private:
  StateStore& store() { return *site_.store; }
  uint64_t below(uint64_t bound) { return dice_() % bound; }

  std::string text(uint64_t number) {
    const std::array<std::string, 4> starts = {"", std::string(2, '\0'), "\xff\xff", "a start that many keys share"};
    return starts[number % 4] + std::string(number / 4 % 3, "\0\xff"[number % 2]) +
           (number < 12 ? "" : std::to_string(number / 12));
  }
  Key key() { return below(2) == 0 ? Key(text(below(900)), "") : Key(text(below(14)), text(below(60))); }
  Value value() {
    const int64_t expiry = below(100) < lasting_share_ ? kNeverExpires : now_ - 5 + static_cast<int64_t>(below(70));
    return {std::string(below(4) * below(90), static_cast<char>(dice_())), expiry};
  }

  static std::optional<Value> copy(std::optional<StateValue> value) {
    return value ? std::optional(Value(value->bytes, value->expiry)) : std::nullopt;
  }
  static StateStore::Take into(Entries& entries) {
    return [&](StateKey key, StateValue value) { entries.emplace_back(Key(key.group, key.item), *copy(value)); };
  }
  std::optional<Value> held(const Key& key) const {
    const auto found = model_.entries.find(key);
    return found == model_.entries.end() ? std::nullopt : std::optional(found->second);
  }
  void remember(const Key& key, const Value& value) {
    model_.entries[key] = {value.first, std::max(value.second, model_.time)};
  }

  void step() {
    const Key chosen = key();
    const StateKey view = {chosen.first, chosen.second};
    const uint64_t kind = below(10);
    if (kind < 4) {
      const Value given = value();
      (store().*(kind == 0 && !held(chosen) ? &StateStore::insert : &StateStore::put))(view,
                                                                                       {given.first, given.second});
      remember(chosen, given);
    } else if (kind < 6) {
      store().erase(view);
      model_.entries.erase(chosen);
    } else if (kind < 8) {
      EXPECT_EQ(stored(store(), view), held(chosen));
    } else if (kind == 8) {
      scan(chosen.first, below(2) == 0 ? "" : chosen.second, below(2) == 0 ? "" : text(below(60)));
    } else {
      update();
    }
  }

  void update() {
    std::vector<Key> keys(below(100) == 0 ? 700 : below(20));
    std::vector<StateKey> views;
    for (Key& each : keys) {
      each = key();
      views.push_back({each.first, each.second});
    }
    Value given;
    store().update(views, [&](size_t index, std::optional<StateValue> before) -> std::optional<StateValue> {
      EXPECT_EQ(copy(before), held(keys[index]));
      if (below(4) == 0) return std::nullopt;
      given = value();
      StateValue result = {given.first, given.second};
      if (before && below(3) == 0) result = {before->bytes.substr(before->bytes.size() / 2), before->expiry};
      remember(keys[index], *copy(result));
      return result;
    });
  }

  void scan(const std::string& group, const std::string& first, const std::string& end) {
    Entries wanted;
    for (auto at = model_.entries.lower_bound({group, first}); at != model_.entries.end(); ++at) {
      if (at->first.first != group || (!end.empty() && at->first.second >= end)) break;
      if (!at->first.second.empty()) wanted.emplace_back(*at);
    }
    Entries found;
    store().scan(group, first, end, into(found));
    EXPECT_EQ(found, wanted);
  }

  void expire(int64_t time) {
    Entries wanted;
    std::erase_if(model_.entries, [&](const auto& entry) {
      if (entry.second.second <= time) wanted.emplace_back(entry);
      return entry.second.second <= time;
    });
    std::ranges::stable_sort(
        wanted, {}, [](const auto& entry) { return std::pair(entry.second.second, entry.first.first.size()); });
    model_.time = time == kNeverExpires ? Model().time : time;
    Entries found;
    store().expire(time, into(found));
    EXPECT_EQ(found, wanted);
  }

  void end_batch() {
    const uint64_t fate = below(20);
    if (fate == 0 || fate == 1) store().save(site_.batch + 1);  // A conflict.
    if (fate == 0) return;
    if (fate > 2) {
      site_.commit();
      committed_ = model_;
      EXPECT_EQ(site_.storage->list("flow/state").size(), site_.saved.files.size());
      if (fate == 3) site_.damage_cache();
      if (fate > 8) return;
    }
    site_.store.reset();
    if (fate == 4) fs::remove_all(site_.folder / "cache");
    if (fate == 5) site_.damage_cache();
    model_ = committed_;
    if (fate == 6) {
      site_.reopen(false);
      for (int steps = 0; steps < 100; ++steps) step();
      model_ = committed_;
    }
    site_.reopen();
  }

  std::mt19937_64 dice_;
  Site site_;
  uint64_t lasting_share_;
  Model model_;
  Model committed_;
  int64_t now_ = -100;
};

TEST(StateStore, AgreesWithAMapInMemory) {
  for (uint64_t seed = 0; seed < 3; ++seed) Trial(seed, kAmpleMemory).run(150);
}

TEST(StateStore, AgreesWithAMapBeyondMemory) {
  for (uint64_t seed = 3; seed < 9; ++seed) Trial(seed, kTinyMemory << (seed % 2 * 2)).run(70);
}

TEST(StateStore, CommitsWriteLittleAndTheLogStaysShort) {
  Site site(kAmpleMemory);
  site.fill(0, 10'000);
  site.commit();
  const uint64_t whole = site.stored_bytes();
  uint64_t written = 0;
  for (uint64_t batch = 0; batch < 400; ++batch) {
    site.fill(batch * 7919 % 9900, 100);
    site.commit();
    written += site.stored_bytes(true);
    ASSERT_LE(site.saved.files.size(), 24);
    ASSERT_LE(site.stored_bytes(), 4 * whole);
  }
  EXPECT_LE(written / 400, whole / 15);
  site.store.reset();
  fs::remove_all(site.folder / "cache");
  site.reopen();
  uint64_t keys = 0;
  site.store->expire(kNeverExpires, [&](StateKey, StateValue) { ++keys; });
  EXPECT_EQ(keys, 10'000);
}

TEST(StateStore, ExpiryWritesNothingAndDropsWholeFiles) {
  Site site(kAmpleMemory);
  for (int64_t time = 1; time <= 3; ++time) {
    site.fill(time * 100, 100, time);
    site.commit();
  }
  const std::string last = site.saved.files.back();
  site.store->expire(2, [](StateKey, StateValue) {});
  site.commit();
  EXPECT_THAT(site.saved.files, testing::ElementsAre(last));
}

TEST(StateStore, AWarmFolderSparesReadingTheLog) {
  Site site(kAmpleMemory);
  site.fill(0, 20'000);
  site.commit();
  const std::string first = site.saved.files.front();
  site.reopen();
  site.fill(0, 10);
  site.commit();
  site.storage->remove(first);
  site.reopen();
  EXPECT_EQ(stored(*site.store, {"3"})->first[0], 'b');
  EXPECT_EQ(stored(*site.store, {"19999"})->first[0], 'a');

  site.store.reset();
  fs::remove_all(site.folder / "cache");
  EXPECT_THAT([&] { site.reopen(); }, ThrowsMessage<Error>(HasSubstr(first + " is missing")));
}

TEST(StateStore, ShortRunsLeaveFewFilesInTheFolder) {
  Site site(kAmpleMemory);
  site.fill(0, 20'000);
  for (uint64_t run = 0; run < 50; ++run) {
    site.commit();
    site.reopen();
    site.fill(run * 700, 700);
  }
  const auto is_table = [](const fs::directory_entry& file) { return file.path().extension() == ".sst"; };
  EXPECT_LE(std::ranges::count_if(fs::directory_iterator(site.folder / "cache"), is_table), 12);
  for (uint64_t run = 0; run < 50; ++run) {
    EXPECT_EQ(stored(*site.store, {std::to_string(run * 700)})->first[0], 'a' + (run + 1) % 26);
  }
}

TEST(StateStore, ACopyThatWentItsOwnWayIgnoresTheFolder) {
  Site site(kTinyMemory);
  site.fill(0, 1000);
  site.commit();
  fs::copy(site.folder / "table", site.folder / "copy", fs::copy_options::recursive);
  const auto storage = open_storage(site.folder / "copy");
  SavedState saved;
  {
    StateStore copy(*storage, {"flow", site.folder / "other", kAmpleMemory}, site.saved.bytes);
    copy.put({"7"}, {"the copy's"});
    saved = copy.save(2);
  }
  site.fill(0, 1000);
  site.commit();
  site.store.reset();
  StateStore copy(*storage, {"flow", site.folder / "cache", kTinyMemory}, saved.bytes);
  EXPECT_EQ(stored(copy, {"7"})->first, "the copy's");
  EXPECT_EQ(stored(copy, {"8"})->first[0], 'a');
}

TEST(StateStore, AFolderThatCannotBeMadeIsNoFault) {
  Site site(kTinyMemory);
  site.folder.put("cache", "a file");
  site.fill(0, 1000);
  site.commit();
  site.reopen();
  EXPECT_EQ(stored(*site.store, {"0"})->first[0], 'a');
}

TEST(SharedStore, IsNotUsedAgainOnceItsLogCouldNotBeWritten) {
  Site site(kTinyMemory);
  site.folder.put("table/flow/state", "a file");
  SharedStore shared(*site.store);
  EXPECT_THAT([&] { shared.use([&](StateStore&) { site.fill(0, 1000); }); },
              ThrowsMessage<Error>(HasSubstr("flow/state")));
  EXPECT_THAT([&] { shared.use([](StateStore&) { FAIL(); }); }, ThrowsMessage<Error>(HasSubstr("flow/state")));
}

TEST(StateStore, DamageAndNewerFormatsAreRefusedByName) {
  Site site(kAmpleMemory);
  site.fill(0, 10);
  site.commit();
  const std::string path = site.saved.files.front();
  const std::string whole = *site.storage->read(path);
  for (size_t place = 0; place < whole.size(); place += place < 40 ? 1 : 97) {
    std::string damaged = whole;
    damaged[place] ^= 4;
    site.storage->put(path, damaged);
    EXPECT_THAT([&] { site.reopen(); }, ThrowsMessage<Error>(HasSubstr(path + " is damaged")));
    site.storage->put(path, whole.substr(0, place));
    EXPECT_THAT([&] { site.reopen(); }, ThrowsMessage<Error>(HasSubstr(path + " is cut short")));
  }
  site.saved.bytes[0] = 2;
  EXPECT_THAT([&] { site.reopen(); }, ThrowsMessage<Error>(HasSubstr("has format 2")));
}

}  // namespace
}  // namespace freshet
