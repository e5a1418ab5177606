#include "engine/ledger/cache_database.h"

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/io/scratch_folder.h"

namespace freshet {
namespace {

/// Whether so many files that overlap were ingested and compacted into fewer.
bool compacts_in(const std::string& folder) {
  constexpr int64_t kFiles = 40;
  const auto cache = CacheDatabase::create(folder, CacheDatabase::base_options());
  for (int64_t version = 1; version <= kFiles; ++version) {
    SortedFile file = cache->new_file("next");
    file.put_mark({version, 0});
    file.finish();
    if (!cache->ingest({&file, 1}, {version, 0})) return false;
  }
  std::vector<rocksdb::LiveFileMetaData> files;
  cache->db().GetLiveFilesMetaData(&files);
  return std::ssize(files) < kFiles;
}

TEST(CacheDatabase, TheChildOfAForkCompactsWithoutItsParentsThreads) {
#ifdef __SANITIZE_THREAD__
  GTEST_SKIP() << "ThreadSanitizer lets no such child start a thread";
#endif
  const ScratchFolder scratch;
  ASSERT_TRUE(compacts_in(scratch.path() + "/parent"));
  const pid_t child = ::fork();
  if (child == 0) {
    ::alarm(120);
    ::_exit(compacts_in(scratch.path() + "/child") ? 0 : 1);
  }
  int status = -1;
  ASSERT_EQ(::waitpid(child, &status, 0), child);
  EXPECT_EQ(status, 0);
}

}  // namespace
}  // namespace freshet
