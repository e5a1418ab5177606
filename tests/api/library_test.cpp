#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "freshet/freshet.h"

namespace {

using testing::HasSubstr;

class Library : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_NE(mkdtemp(root_.data()), nullptr);
    source_ = root_ + "/in";
    table_ = root_ + "/table";
    setenv("XDG_CACHE_HOME", root_.c_str(), 1);
    std::filesystem::create_directory(source_);
  }
  void TearDown() override { std::filesystem::remove_all(root_); }

  void put(const std::string& name, const std::string& text) const { std::ofstream(source_ + '/' + name) << text; }

  std::string root_ = std::filesystem::temp_directory_path() / "freshet-library-XXXXXX";
  std::string source_;
  std::string table_;
};

freshet::Failure failure_of(const std::function<void()>& call) {
  try {
    call();
  } catch (const freshet::Failure& failure) {
    return failure;
  }
  throw std::logic_error("nothing failed");
}

TEST_F(Library, LoadsEachFileOnceAndSaysSo) {
  put("a.json", "{\"id\": 1}\n{broken\n");
  put("b.csv", "id\n2\n");
  put("c.tsv", "id\n3\n");
  std::string said;
  const freshet::Options options = {{"glob", "*.json"}, {"glob", "*.csv"}, {"cloudFiles.maxFilesPerTrigger", "1"}};
  const freshet::Summary summary = freshet::load(source_, table_, options, {[&](auto line) { said += line; }});
  EXPECT_EQ(summary.rows_written, 2U);
  EXPECT_EQ(summary.bad_records, 1U);
  EXPECT_EQ(summary.table_version, 1);
  EXPECT_THAT(said, HasSubstr("a.json line 2"));
  EXPECT_EQ(freshet::load(source_, table_, options).rows_written, 0U);
  EXPECT_THAT(freshet::run_sql("SELECT id FROM '" + table_ + "'"),
              testing::UnorderedElementsAre(R"({"id":1})", R"({"id":2})"));
  EXPECT_EQ(freshet::command("history", {table_}).size(), 2U);
}

TEST_F(Library, FailuresHaveTheirKinds) {
  const freshet::Failure unknown = failure_of([&] { freshet::load(source_, table_, {{"thread", "1"}}); });
  EXPECT_EQ(unknown.kind(), freshet::FailureKind::usage);
  EXPECT_THAT(unknown.what(), HasSubstr("did you mean threads"));
  EXPECT_EQ(failure_of([&] { freshet::load(root_ + "/absent", table_); }).kind(), freshet::FailureKind::failed);
  EXPECT_EQ(failure_of([&] { freshet::load(source_, table_, {{"min-files", "1"}}); }).kind(),
            freshet::FailureKind::limit_passed);
  EXPECT_EQ(failure_of([&] { freshet::command("status", {}); }).kind(), freshet::FailureKind::usage);
  EXPECT_EQ(failure_of([&] { freshet::command("bench", {"quick"}); }).kind(), freshet::FailureKind::usage);
}

TEST_F(Library, WatchesUntilItIsStoppedOrItsCallerThrows) {
  put("a.json", "{\"id\": 1}\n");
  std::atomic<bool> stop = false;
  uint64_t rows = 0;
  freshet::watch(source_, table_, {}, {.stop = &stop}, [&](const freshet::Summary& batch) {
    rows += batch.rows_written;
    rows == 1 ? put("b.json", "{\"id\": 2}\n") : stop.store(true);
  });
  EXPECT_EQ(rows, 2U);
  put("c.json", "{\"id\": 3}\n");
  EXPECT_THROW(freshet::watch(source_, table_, {}, {}, [](const auto&) { throw std::range_error("enough"); }),
               std::range_error);
  EXPECT_EQ(freshet::load(source_, table_).rows_written, 0U);
}

TEST_F(Library, AColumnOutlivesItsBatchAndItsStream) {
  put("a.csv", "id,name\n7,x\n,y\n");
  ArrowArrayStream stream = freshet::read(source_);
  ArrowSchema schema{};
  ASSERT_EQ(stream.get_schema(&stream, &schema), 0);
  EXPECT_STREQ(schema.children[0]->name, "id");
  EXPECT_STREQ(schema.children[0]->format, "l");
  schema.release(&schema);

  ArrowArray batch{};
  ASSERT_EQ(stream.get_next(&stream, &batch), 0);
  ArrowArray ids = *batch.children[0];
  batch.children[0]->release = nullptr;
  batch.release(&batch);
  ASSERT_EQ(stream.get_next(&stream, &batch), 0);
  EXPECT_EQ(batch.release, nullptr);
  stream.release(&stream);

  EXPECT_EQ(ids.length, 2);
  EXPECT_EQ(ids.null_count, 1);
  EXPECT_EQ(*static_cast<const int64_t*>(ids.buffers[1]), 7);
  ids.release(&ids);
}

}  // namespace
