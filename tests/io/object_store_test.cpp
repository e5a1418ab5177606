#include <gmock/gmock.h>

#include <random>

#include "engine/base/background.h"
#include "engine/base/error.h"
#include "engine/io/cloud/lease.h"
#include "engine/io/cloud/object_input.h"
#include "engine/io/paths.h"
#include "engine/io/source_cleanup.h"
#include "engine/io/source_reader.h"
#include "tests/io/memory_bucket.h"

namespace freshet {
namespace {

std::string noise(size_t bytes) {
  std::mt19937_64 dice(bytes);
  std::string text(bytes, '\0');
  for (size_t at = 0; at + sizeof(uint64_t) <= bytes; at += 1021) {
    const uint64_t word = dice();
    std::memcpy(&text[at], &word, sizeof word);
  }
  return text;
}

bool reads_right(const Input& input, std::string_view whole, uint64_t offset, size_t length) {
  std::string read(length, '\0');
  read.resize(input.read_at(offset, read));
  return read == whole.substr(std::min<size_t>(offset, whole.size()), length);
}

TEST(Location, HasOneSpelling) {
  EXPECT_EQ(canonical_location("S3A://b//x/./y z/"), "s3://b/x/y z");
  EXPECT_EQ(canonical_location("gcs://b"), "gs://b");
  EXPECT_EQ(canonical_location("wasbs://c@a.blob.core.windows.net/x"), "abfss://c@a.dfs.core.windows.net/x");
  EXPECT_EQ(canonical_location("az://c@a/x"), "abfss://c@a.dfs.core.windows.net/x");
  for (const char* wrong : {"s3://", "s3:///x", "s3://b/../x", "s3://host:9000/b"})
    EXPECT_THROW(canonical_location(wrong), Error);
  EXPECT_FALSE(is_remote("dir/s3://b"));
}

TEST(ObjectInput, GivesTheRightBytesForAnyReads) {
  MemoryBucket& store = MemoryBucket::make();
  const std::string whole = noise(3 * kMiB + 17);
  store.put("a", whole, {});
  for (const uint64_t memory : {uint64_t{1}, kMiB, kReadAheadBytes}) {
    const std::unique_ptr<Input> input = open_object(*store.bucket, "a", memory);
    for_each_in_flight(3, 3, [&](size_t seed) {
      std::mt19937_64 dice(seed);
      for (uint64_t offset = 0, read = 0; read < 100; ++read) {
        const size_t length = dice() % (dice() % 2 == 0 ? 100 : 300'000);
        if (dice() % 3 == 0) offset = dice() % (whole.size() + 100);
        EXPECT_TRUE(reads_right(*input, whole, std::exchange(offset, offset + length), length));
      }
    });
  }
}

TEST(ObjectInput, FetchesEachByteOfARunOnceInFewRequests) {
  MemoryBucket& store = MemoryBucket::make();
  const std::string whole = noise(40 * kMiB);
  store.put("a", whole, {});
  const std::unique_ptr<Input> input = open_object(*store.bucket, "a");
  // Each pair of blocks is read in the wrong order, as by two threads.
  for (uint64_t block = 0; block < 160; ++block)
    ASSERT_TRUE(reads_right(*input, whole, (block ^ 1) * 256 * kKiB, 256 * kKiB));
  EXPECT_EQ(store.bytes_sent, whole.size());
  EXPECT_LT(store.gets, 25);
}

TEST(ObjectReader, GivesSmallObjectsWholeAndOthersOpenInOrder) {
  MemoryBucket& store = MemoryBucket::make();
  std::vector<std::string> names;
  for (size_t i = 0; i < 40; ++i)
    store.put(names.emplace_back(std::to_string(i)), noise(i % 2 == 0 ? 100 + i : 5000 + i), {});
  const std::unique_ptr<SourceReader> reader = open_source_reader(store.url, IoMode::automatic, 16 * kKiB * 2);
  const std::vector<std::string_view> paths(names.begin(), names.end());
  size_t next = 0;
  reader->read(paths, 1000, [&](size_t index, const SourceFile& file) {
    const std::string& whole = store.objects.at(names[index]).bytes;
    EXPECT_EQ(index, next++);
    EXPECT_TRUE(file.whole ? file.contents == whole
                           : file.is_open && reads_right(*reader->open(paths[index]).input, whole, 0, 9999));
  });
  EXPECT_EQ(next, names.size());
}

TEST(ObjectStorage, SendsLargeFilesInPartsAndAbortsThoseLeftUnfinished) {
  MemoryBucket& store = MemoryBucket::make();
  const std::unique_ptr<Storage> storage = open_storage(store.url + "/t");
  for (const size_t size : {size_t{0}, 5 * kMiB, 10 * kMiB, 10 * kMiB + 1}) {
    const std::string path = formatted("d/{}", size);
    const std::unique_ptr<Output> output = storage->create(path);
    output->write(noise(size));
    output->finish();
    EXPECT_TRUE(storage->read(path) == noise(size));
  }
  storage->create("left")->write(noise(6 * kMiB));
  EXPECT_EQ(store.aborts, 1);
  EXPECT_THAT(storage->list(""), testing::ElementsAre(testing::Field(&StoredFile::name, "d")));
}

TEST(ObjectStorage, RefusesAStoreThatIgnoresTheCondition) {
  MemoryBucket& store = MemoryBucket::make();
  EXPECT_TRUE(open_storage(store.url)->put_if_absent("a", "1"));
  EXPECT_FALSE(open_storage(store.url)->put_if_absent("a", "2"));
  store.ignores_conditions = true;
  EXPECT_THROW(open_storage(store.url)->put_if_absent("a", "3"), Error);
  EXPECT_EQ(store.objects.at("a").bytes, "1");
}

TEST(ObjectCleanup, AnObjectThatIsGoneIsNoFailure) {
  const MemoryBucket& store = MemoryBucket::make();
  EXPECT_EQ(move_source_file(store.url + "/a", store.url + "/done/a", {}), Cleanup::gone);
  EXPECT_EQ(remove_source_file(store.url + "/a", {}), Cleanup::gone);
}

TEST(Lease, IsHeldUntilItIsReleasedOrOld) {
  MemoryBucket& store = MemoryBucket::make();
  std::unique_ptr<Lock> first = try_lease(*store.bucket, "lock");
  EXPECT_TRUE(first && !try_lease(*store.bucket, "lock"));
  store.objects.at("lock").seconds -= 60;
  std::unique_ptr<Lock> second = try_lease(*store.bucket, "lock");
  first.reset();
  EXPECT_TRUE(second && is_leased(*store.bucket, "lock"));
  second.reset();
  EXPECT_FALSE(is_leased(*store.bucket, "lock"));
}

}  // namespace
}  // namespace freshet
