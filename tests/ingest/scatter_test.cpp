#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "engine/base/formatted.h"
#include "engine/ingest/flow.h"
#include "engine/ingest/run_observer.h"
#include "engine/ingest/scatter/cluster.h"
#include "engine/ingest/scatter/message.h"
#include "engine/ingest/scatter/slices.h"
#include "tests/io/faulty_disk.h"

namespace freshet {
namespace {

std::vector<WorkFile> files_of_sizes(const std::vector<uint64_t>& sizes) {
  std::vector<WorkFile> files;
  files.reserve(sizes.size());
  for (const uint64_t bytes : sizes) files.push_back({.listed_bytes = bytes});
  return files;
}

TEST(Slices, CoverEachFileOnceAndAreEven) {
  std::mt19937 random(1);
  for (int round = 0; round < 300; ++round) {
    std::vector<uint64_t> sizes(1 + random() % 60);
    for (uint64_t& bytes : sizes) bytes = uint64_t{random() % 1000} << (random() % 22);
    const unsigned tasks = 1 + random() % 12;
    std::vector<FileSlice> slices = slice_files(files_of_sizes(sizes), false, 2, tasks);

    ASSERT_EQ(slices.size(), std::min<size_t>(tasks, sizes.size()));
    uint64_t total = 0;
    for (const FileSlice& slice : slices) total += slice.weight;
    EXPECT_LE(slices.front().weight, total / slices.size() + 2 * (std::ranges::max(sizes) + kMiB));
    std::ranges::sort(slices, {}, &FileSlice::begin);
    uint32_t end = 0;
    for (const FileSlice& slice : slices) {
      EXPECT_EQ(slice.begin, end);
      EXPECT_GT(end = slice.end, slice.begin);
    }
    EXPECT_EQ(end, sizes.size());
  }
}

TEST(Slices, FollowTheBatchAndTheCluster) {
  const auto count = [](size_t files, uint64_t bytes, unsigned slots) {
    return slice_files(files_of_sizes(std::vector(files, bytes)), false, slots, 0).size();
  };
  EXPECT_EQ(count(0, 0, 8), 0);
  EXPECT_EQ(count(10, kKiB, 8), 1);
  EXPECT_EQ(count(1, 100 * kGiB, 8), 1);
  EXPECT_EQ(count(100'000, kKiB, 8), 8);
  EXPECT_EQ(count(200, 100 * kMiB, 8), 24);
}

/// Runs tasks here, and lets a test change each reply.
class OwnCluster final : public Cluster {
 public:
  unsigned slots() const override { return 2; }
  std::vector<std::string> run(const std::string& brief, std::span<const std::string> tasks, const Progress&) override {
    std::vector<std::string> replies;
    for (const std::string& task : tasks) {
      Progress progress;
      meddle(replies.emplace_back(run_task(brief, task, 1, progress)));
    }
    rounds.push_back(tasks.size());
    return replies;
  }

  std::function<void(std::string&)> meddle = [](std::string&) {};
  std::vector<size_t> rounds;
};

class Scatter : public testing::Test {
 protected:
  Scatter() {
    for (int file = 0; file < 4; ++file) scratch_.put(formatted("in/{}.json", file), formatted("{{\"n\":{}}}\n", file));
  }

  LoadSummary load_all() {
    LoadSettings settings{.source = scratch_ / "in", .table = scratch_ / "table", .state = scratch_ / "state"};
    settings.scatter = {.cluster = &cluster_, .tasks = 4};
    Progress progress;
    Flow flow(settings, Purpose::load, progress);
    return load(flow, {});
  }

  void expect_failure(const std::string& text) {
    EXPECT_THAT([&] { load_all(); }, testing::ThrowsMessage<Error>(testing::HasSubstr(text)));
    EXPECT_FALSE(DeltaTable(*open_storage(scratch_ / "table")).exists());
  }

  void change_replies(const std::function<void(TaskReply&)>& change) {
    cluster_.meddle = [change](std::string& bytes) {
      auto reply = unpack_message<TaskReply>(bytes);
      change(reply);
      bytes = pack_message(reply);
    };
  }

  ScratchFolder scratch_;
  OwnCluster cluster_;
};

TEST_F(Scatter, RedoesOnlyTheWrongGuesses) {
  scratch_.put("in/1.json", "{\"n\":1.5}\n");
  scratch_.put("in/2.json", "{\"other\":true}\n");
  EXPECT_EQ(load_all().rows_written, 4);
  EXPECT_THAT(cluster_.rounds, testing::ElementsAre(4, 2));
}

TEST_F(Scatter, RefusesAnotherRelease) {
  const std::string other = "freshet 9.8.7, task format 6\n";
  Progress progress;
  const auto refusal = unpack_message<TaskReply>(run_task(other, "", 1, progress));
  EXPECT_THAT(std::get<TaskFailure>(refusal.result).message, testing::HasSubstr("runs freshet 9.8.7, task format 6"));

  cluster_.meddle = [&](std::string& reply) { reply.replace(0, reply.find('\n') + 1, other); };
  expect_failure("runs freshet 9.8.7, task format 6; install one release");
}

TEST_F(Scatter, RefusesADamagedReply) {
  cluster_.meddle = [](std::string& reply) { reply[reply.size() - 9] ^= 1; };
  expect_failure("damaged on its way");
  cluster_.meddle = [](std::string& reply) { reply.clear(); };
  expect_failure("damaged on its way");
}

TEST_F(Scatter, RefusesAClockThatIsAhead) {
  change_replies([](TaskReply& reply) { reply.ended_ns += Duration(std::chrono::minutes(10)).count(); });
  expect_failure("ahead of the driver's");
}

TEST_F(Scatter, RunsATaskAgainWhoseFailureMayPass) {
  change_replies([](TaskReply& reply) { reply.result = TaskFailure{Exit::failed, "no room", ENOSPC}; });
  expect_failure("no room");
  EXPECT_THAT(std::exchange(cluster_.rounds, {}), testing::ElementsAre(4, 4, 4));

  int replies = 0;
  change_replies([&](TaskReply& reply) {
    if (++replies == 3) reply.result = TaskFailure{Exit::failed, "no room", ENOSPC};
  });
  EXPECT_EQ(load_all().rows_written, 4);
  EXPECT_THAT(cluster_.rounds, testing::ElementsAre(4, 1));
}

}  // namespace
}  // namespace freshet
