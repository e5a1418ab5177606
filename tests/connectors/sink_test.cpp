#include <gtest/gtest.h>

#include <cstdlib>
#include <map>
#include <numeric>
#include <random>

#include "engine/delta/merge/read_ahead.h"
#include "engine/delta/merge/sorter.h"
#include "tests/connectors/sink_rig.h"

namespace freshet {
namespace {

using Key = std::pair<int64_t, std::string>;
using Source = std::map<Key, Item>;
using Texts = std::vector<std::string>;

Texts sorted(Texts texts) {
  std::ranges::sort(texts);
  return texts;
}

std::vector<Item> items_of(const Source& source) {
  std::vector<Item> items;
  for (const auto& [key, item] : source) items.push_back(item);
  return items;
}

/// A history, built from one state of the source after another.
class History {
 public:
  explicit History(bool tracks_only_count) : tracks_only_count_(tracks_only_count) {}

  void see(const Source& source, int64_t at) {
    std::erase_if(current_, [&](const auto& entry) {
      const auto& [item, start] = entry.second;
      const auto now = source.find(entry.first);
      if (now != source.end() && (tracks_only_count_ ? now->second.count == item.count : now->second == item))
        return false;
      closed_.push_back(formatted("{} {} {} 0", item.text(), start, at));
      return true;
    });
    for (const auto& [key, item] : source) current_.try_emplace(key, item, at).first->second.first = item;
  }

  Texts rows() const {
    Texts rows = closed_;
    for (const auto& [key, version] : current_)
      rows.push_back(formatted("{} {} -1 1", version.first.text(), version.second));
    return sorted(rows);
  }

 private:
  bool tracks_only_count_;
  std::map<Key, std::pair<Item, int64_t>> current_;
  Texts closed_;
};

/// The seed's bits choose how the table is kept, partitioned and tracked, and whether everything spills.
class SinkModel : public testing::TestWithParam<int> {
 protected:
  SinkModel() {
    if (keeps_history_) rig_.job.settings.keeping = Keeping::history;
    if ((GetParam() & 2) != 0) rig_.settings.partition_by = {"group"};
    if ((GetParam() & 4) != 0) rig_.settings.resources.memory_bytes = 16'000;
  }

  int64_t below(int64_t limit) { return static_cast<int64_t>(random_() % limit); }
  Item any_item() {
    return {below(14) - 1,
            std::string(below(2) + 1, 'k'),
            0,
            below(3) - 1,
            below(3),
            std::string(below(3) * 150, 'a' + below(2))};
  }

  void track_count() {
    if (tracks_only_count_) rig_.job.settings.tracked = {"count"};
  }

  void check(const Source& source) {
    Texts wanted;
    for (const auto& [key, item] : source) wanted.push_back(item.text());
    ASSERT_EQ(rig_.rows(), keeps_history_ ? history_.rows() : sorted(wanted));
  }

  /// Changes the source, and tells the sink as a log does.
  void change(Source& source, int64_t time_us) {
    Item item = any_item();
    const auto old = source.find(any_item().key());
    const bool omits_body = below(2) == 0;
    if (below(150) == 0) {
      rig_.flush();
      rig_.sink->truncate(time_us);
      source.clear();
    } else if (old == source.end()) {
      if (source.emplace(item.key(), item).second) rig_.send(item, ChangeKind::insert, time_us);
    } else if (below(6) == 0) {
      rig_.send({old->first.first, old->first.second}, ChangeKind::remove, time_us);
      source.erase(old);
    } else {
      const bool moves = below(2) == 0 && !source.contains(item.key());
      if (omits_body) item.body = old->second.body;
      if (!moves) std::tie(item.id, item.tag) = old->first;
      if (moves) rig_.send({old->first.first, old->first.second}, ChangeKind::remove, time_us);
      rig_.send(item, ChangeKind::update, time_us, omits_body, moves);
      source.erase(old);
      source[item.key()] = item;
    }
  }

  std::mt19937_64 random_{static_cast<uint64_t>(GetParam())};
  const bool keeps_history_ = (GetParam() & 1) != 0;
  const bool tracks_only_count_ = keeps_history_ && (GetParam() & 8) != 0;
  History history_{tracks_only_count_};
  SinkRig rig_;
};

/// By default four, which have each pairing of the first three bits. FRESHET_SEEDS is how many to take in their place.
std::vector<int> seeds() {
  const char* count = std::getenv("FRESHET_SEEDS");  // NOLINT(concurrency-mt-unsafe)
  if (count == nullptr) return {0, 5, 6, 11};
  std::vector<int> all(std::stoi(count));
  std::ranges::iota(all, 0);
  return all;
}

INSTANTIATE_TEST_SUITE_P(Seeds, SinkModel, testing::ValuesIn(seeds()));

TEST_P(SinkModel, FollowsALog) {
  track_count();
  rig_.open();
  Source source;
  for (int64_t time_us = 1; time_us <= 150; ++time_us) {
    for (int64_t changes = below(12); changes > 0; --changes) change(source, time_us);
    history_.see(source, time_us);
    if (time_us == 60 || time_us == 110) rig_.widen();
    if (below(8) != 0) continue;
    rig_.commit();
    ASSERT_NO_FATAL_FAILURE(check(source)) << time_us;
    if (below(4) == 0) rig_.open();
  }
}

TEST_P(SinkModel, FollowsScans) {
  track_count();
  rig_.open();
  Source source;
  for (int64_t time_us = 1; time_us <= 16; ++time_us) {
    const bool keys_only = time_us % 3 == 0;
    for (int64_t changes = below(12); changes > 0; --changes) {
      const Item item = any_item();
      keys_only || below(4) == 0 ? void(source.erase(item.key())) : void(source[item.key()] = item);
    }
    history_.see(source, time_us);
    rig_.scan({.time_us = time_us, .keys_only = keys_only, .removes_others = true}, items_of(source));
    ASSERT_NO_FATAL_FAILURE(check(source)) << time_us;
    rig_.scan({.time_us = time_us, .removes_others = true}, items_of(source));
    ASSERT_EQ(rig_.last.batches, 0);
  }
}

TEST_P(SinkModel, TakesChangesInAnyOrderAndRepeatedly) {
  track_count();
  rig_.shape.sequence = "seq";
  rig_.open();
  Source source;
  std::vector<std::pair<Item, ChangeKind>> events;
  for (int64_t seq = 1; seq <= 150; ++seq) {
    Item item = any_item();
    item.seq = seq;
    const bool removes = below(3) == 0;
    removes ? void(source.erase(item.key())) : void(source[item.key()] = item);
    events.insert(events.end(), below(2) + 1, {item, removes ? ChangeKind::remove : ChangeKind::update});
    history_.see(source, seq);
  }
  // A version keeps only the last of its untracked changes, so it cannot be taken apart at the others.
  if (!tracks_only_count_) std::ranges::shuffle(events, random_);
  for (const auto& [item, kind] : events) {
    rig_.send(item, kind);
    if (below(20) == 0) rig_.commit();
  }
  rig_.commit();
  check(source);

  rig_.open();
  std::ranges::shuffle(events, random_);
  for (const auto& [item, kind] : events) rig_.send(item, kind);
  rig_.commit();
  EXPECT_EQ(rig_.last.batches, 0);
}

TEST_P(SinkModel, AppendsWhatAScanHasMoreOftenThanTheTable) {
  rig_.job.settings.keeping = Keeping::automatic;
  rig_.shape.key.clear();
  if (keeps_history_) rig_.shape.sequence = "seq";
  rig_.open();
  std::vector<Item> source;
  Texts wanted;
  for (int64_t seq = 0; seq < 10; ++seq) {
    for (int64_t rows = below(12); rows > 0; --rows) {
      source.push_back({below(2), "k", below(5) == 0 ? -1 : seq - below(2), below(2)});
      wanted.push_back(source.back().text());
    }
    std::vector<Item> window = source;
    std::erase_if(window, [&](const Item& item) { return item.seq >= 0 && item.seq < seq - 2; });
    rig_.scan({}, window);
    ASSERT_EQ(rig_.rows(), sorted(wanted));
  }
}

TEST(Sink, AScanWinsThoughItsCursorWentDown) {
  SinkRig rig;
  rig.shape.sequence = "seq";
  rig.job.settings.keeping = Keeping::history;
  rig.open();
  rig.scan({}, {{1, "k", 5}, {2, "k", 9}, {3, "k", -1}});
  rig.scan({}, {{1, "k", 7}, {3, "k", -1, 0, 1}});
  rig.scan({}, {{1, "k", 6, 0, 1}});
  rig.scan({.keys_only = true, .removes_others = true}, {{2, "k"}, {3, "k"}});
  rig.scan({}, {{1, "k", 2}});
  EXPECT_EQ(rig.rows(), (Texts{"1 k 2 0 0  9 -1 1", "1 k 5 0 0  5 7 0", "1 k 6 0 1  7 9 0", "2 k 9 0 0  9 -1 1",
                               "3 k -1 0 1  -1 -1 1"}));
}

TEST(Sink, ALateChangeSplitsAVersionThatAnUntrackedChangeConfirmed) {
  SinkRig rig;
  rig.shape.sequence = "seq";
  rig.job.settings = {.keeping = Keeping::history, .tracked = {"count"}};
  rig.open();
  for (const Item& item : {Item{1, "k", 1}, Item{1, "k", 5, 1}, Item{1, "k", 2, 2}, Item{1, "k", 3, 0, 7}}) {
    rig.send(item);
    rig.commit();
  }
  EXPECT_EQ(rig.rows(), (Texts{"1 k 3 0 7  3 5 0", "1 k 5 1 0  1 3 0", "1 k 5 1 0  5 -1 1"}));
}

TEST(Sink, KeepsEveryVersionOfAKeyThatChangesOften) {
  SinkRig rig;
  rig.job.settings = {.keeping = Keeping::history, .tracked = {"count"}};
  rig.open();
  History history(true);
  for (int64_t time_us = 1; time_us < 5000; ++time_us) {
    const Item item{1, "k", time_us, 0, time_us / 3};
    rig.send(item, ChangeKind::update, time_us);
    history.see({{item.key(), item}}, time_us);
  }
  rig.commit();
  EXPECT_EQ(rig.rows(), history.rows());
}

TEST(Sink, FollowsKeysThatOneStatementShiftsOverEachOther) {
  SinkRig rig;
  rig.open();
  rig.scan({}, {{1, "k", 10}, {2, "k", 20}});
  for (const int64_t id : {1, 2}) {
    rig.send({id, "k", id * 10}, ChangeKind::remove, 5);
    rig.send({id + 1, "k", id * 10}, ChangeKind::update, 5, false, true);
  }
  rig.commit();
  EXPECT_EQ(rig.rows(), (Texts{"2 k 10 0 0 ", "3 k 20 0 0 "}));
}

TEST(Sink, RewritesOnlyTheFileThatHoldsTheKeyAndKeepsFilesFewAndNarrow) {
  SinkRig rig;
  rig.open();
  std::vector<Item> items;
  items.reserve(40'000);
  for (int64_t id = 0; id < 40'000; ++id) {
    items.push_back({id * 2, "k", 0, 0, 0, std::to_string(id) + std::string(2000, 'x')});
  }
  rig.scan({}, items);
  const auto paths = [&] {
    Texts found;
    for (const DataFile& file : rig.flow->table().files()) found.push_back(file.path);
    return sorted(found);
  };
  const Texts before = paths();
  ASSERT_GE(before.size(), 2);
  rig.send({2, "k", 1});
  rig.commit();
  Texts kept;
  std::ranges::set_intersection(before, paths(), std::back_inserter(kept));
  EXPECT_EQ(kept.size(), before.size() - 1);
  EXPECT_EQ(rig.last.fates, (RowFates{.read = 1, .updated = 1}));

  for (int64_t id = 0; id < 100; ++id) {
    rig.send({100'000 + id, "k"}, ChangeKind::insert);
    rig.commit();
  }
  EXPECT_LE(paths().size(), before.size() + 4);
  EXPECT_TRUE(std::ranges::includes(paths(), kept));
}

TEST(Sink, PlansAgainAfterAnotherWritersCommit) {
  SinkRig rig;
  rig.open();
  rig.scan({}, {{1, "k"}, {2, "k"}});
  rig.send({1, "k", 1});
  rig.flush();
  DeltaTable other(rig.flow->storage());
  ASSERT_TRUE(other.commit({.removed = other.files()}));
  rig.commit();
  EXPECT_EQ(rig.rows(), Texts{"1 k 1 0 0 "});
}

/// Enough changes, to rows in several files, that those files are read while the changes arrive.
class LongMerge : public testing::Test {
 protected:
  static constexpr int64_t kRows = 20'000;

  static Item item(int64_t id, int64_t seq) {
    return {id, "k", seq, 0, 0, std::to_string(id) + std::string(2000, 'x')};
  }

  void SetUp() override {
    rig_.settings.resources.threads = 2;
    rig_.open();
    for (int64_t id = 0; id < kRows; ++id) items_.push_back(item(id, 0));
    rig_.scan({}, items_);
    ASSERT_GE(rig_.flow->table().files().size(), 2);
    for (int64_t id = 0; id < kRows; id += 4) {
      rig_.send(items_[id] = item(id, 1));
      if (id % 400 == 0) rig_.flush();
    }
    rig_.flush();
  }

  void expect_items() {
    Texts wanted;
    for (const Item& kept : items_) wanted.push_back(kept.text());
    EXPECT_TRUE(rig_.rows() == sorted(wanted));
  }

  SinkRig rig_;
  std::vector<Item> items_;
};

TEST_F(LongMerge, KeepsTheRowsThatItDoesNotChange) {
  rig_.commit();
  EXPECT_EQ(rig_.last.fates, (RowFates{.read = kRows / 4, .updated = kRows / 4}));
  expect_items();
}

TEST_F(LongMerge, WidensTheRowsThatItHasAlreadyRead) {
  rig_.widen();
  rig_.send(items_[1] = {1, "k", 1, 0, int64_t{1} << 40, ""});
  rig_.commit();
  expect_items();
}

TEST_F(LongMerge, BringsBackNoRowThatAnotherWriterRemovedMeanwhile) {
  DeltaTable other(rig_.flow->storage());
  ASSERT_TRUE(other.commit({.removed = other.files()}));
  rig_.commit();
  std::erase_if(items_, [](const Item& kept) { return kept.seq == 0; });
  expect_items();
}

TEST(ReadAhead, GivesAFileWholeAndOnceOrNotAtAll) {
  SinkRig rig;
  rig.open();
  std::vector<Item> items;
  items.reserve(2000);
  for (int64_t id = 0; id < 2000; ++id) items.push_back({id, "k", 0, 0, 0, std::string(2000, 'x')});
  rig.scan({}, items);
  const DeltaTable& table = rig.flow->table();
  const StoredRows rows(table, table.files(), table.schema(), {0, 1, 2, 3, 4, 5, 6});
  ASSERT_EQ(rows.files().size(), 1);
  const auto rows_given = [&](int64_t key, size_t memory_bytes) {
    ReadAhead ahead(table, 0, memory_bytes);
    ahead.expect(cell_of(Kind::int32, {.integer = key}));
    size_t given = 0;
    const auto count = [&](const Column& chunk) { given += chunk.length; };
    const bool was_held = ahead.hand_over(rows, 0, count);
    EXPECT_EQ(was_held, given > 0);
    EXPECT_FALSE(ahead.hand_over(rows, 0, count));
    return given;
  };
  EXPECT_EQ(rows_given(7, 64 * kMiB), 2000);
  EXPECT_EQ(rows_given(2000, 64 * kMiB), 0);
  // The file is far smaller than its rows.
  EXPECT_EQ(rows_given(7, kMiB), 0);
  std::filesystem::remove(std::filesystem::path(rig.settings.table) / rows.files()[0].path);
  EXPECT_EQ(rows_given(7, 64 * kMiB), 0);
}

TEST(Sorter, GivesAnyRangeInOrderWhateverItsMemory) {
  const ScratchFolder folder;
  std::mt19937 random(1);
  for (const size_t memory_bytes : {2'000, 200'000, 20'000'000}) {
    Sorter sorter(folder / "spill", memory_bytes, 2);
    Sorter::Feed feed(sorter);
    std::map<std::string, std::string> wanted;
    while (wanted.size() < 5000) {
      const std::string key = std::string(random() % 20, '\0') + std::to_string(random());
      if (wanted.emplace(key, std::string(random() % 100, 'v')).second) feed.add(key, wanted[key]);
    }
    feed.flush();
    sorter.finish();
    Texts ends = sorter.dividers(3);
    ends.emplace_back();
    auto next = wanted.begin();
    for (std::string from; const std::string& to : ends) {
      for (Sorter::Cursor cursor(sorter, std::exchange(from, to), to); cursor.has_record(); cursor.next(), ++next) {
        ASSERT_EQ(cursor.key(), next->first);
        ASSERT_EQ(cursor.value(), next->second);
      }
    }
    EXPECT_EQ(next, wanted.end());
  }
}

}  // namespace
}  // namespace freshet
