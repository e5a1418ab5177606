// Each story is run once for every change that it makes to the table's disk, with a mishap at that change. The table
// must then be readable and hold no record twice; it must hold all of them if the run reported success; and it must
// hold all of them once after another run.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>

#include "engine/base/formatted.h"
#include "engine/columns/json_text.h"
#include "engine/delta/compaction.h"
#include "engine/delta/scan.h"
#include "engine/delta/vacuum.h"
#include "engine/ingest/batch.h"
#include "engine/ingest/flow.h"
#include "engine/ingest/load.h"
#include "engine/ingest/planner.h"
#include "engine/ledger/bad_records.h"
#include "engine/ledger/upkeep.h"
#include "tests/io/faulty_disk.h"

namespace freshet {
namespace {

/// The ids of rows and the texts of bad records, sorted.
using Records = std::vector<std::string>;

/// A source and its table, and the records that the table should have.
class Site {
 public:
  Site() {
    settings.source = scratch_ / "in";
    settings.table = scratch_ / "deep/table";
    settings.state = scratch_ / "state";
    settings.read.settle = {};
    settings.resources.threads = 1;
  }

  /// Adds a row to a file.
  void add_row(const std::string& name, std::string_view more_fields = "") {
    const std::string id = std::to_string(++last_id_);
    add(name, formatted(R"({{"id":{}{}}})", id, more_fields), id);
  }
  void add_bad_record(const std::string& name) {
    const std::string text = formatted("{{oops {}", ++last_id_);
    add(name, text, text);
  }
  /// Gives the file other contents: one new row.
  void rewrite(const std::string& name) {
    scratch_.put("in/" + name);
    records_by_file_.erase(name);
    add_row(name);
  }

  void load(Storage& storage) const {
    Progress progress;
    Flow flow(settings, Purpose::load, progress, storage);
    freshet::load(flow, {});
  }
  void load() const { load(*open_storage(settings.table)); }

  Records wanted() const {
    Records all;
    for (const auto& [name, records] : records_by_file_) all.append_range(records);
    std::ranges::sort(all);
    return all;
  }

  Records stored() const {
    const std::unique_ptr<Storage> storage = open_storage(settings.table);
    const DeltaTable table(*storage);
    Records all;
    if (!table.exists()) return all;
    const Type ids = Type::structure({{"id", Type::of(Kind::int64)}});
    for (const DataFile& file : table.files()) {
      scan_file(table, file, ids, [&](const Column& chunk) {
        for (size_t row = 0; row < chunk.length; ++row) {
          append_json(all.emplace_back(), ids.fields[0].type, chunk.children[0], row, JsonStyle::display);
        }
        return true;
      });
    }
    const Ledger ledger(table, sources_of(table).at(0).id, settings.state, Access::read_only);
    read_bad_records(*storage, ledger.history(), [&](const BatchNote&, const BadRecordView& bad) {
      all.emplace_back(bad.record);
      return true;
    });
    std::ranges::sort(all);
    return all;
  }

  LoadSettings settings;

 private:
  void add(const std::string& name, const std::string& line, const std::string& record) {
    scratch_.put("in/" + name, contents_of(scratch_ / ("in/" + name)).value_or("") + line + "\n");
    records_by_file_[name].push_back(record);
  }

  ScratchFolder scratch_;
  std::map<std::string, Records> records_by_file_;
  int last_id_ = 0;
};

struct Story {
  std::string name;
  /// What happened before, on a sound disk.
  void (*prepare)(Site&);
  /// Parts of paths that the run must change, or the story is not about what it says.
  std::vector<std::string> touches;
  void (*run)(const Site&, Storage&) = [](const Site& site, Storage& storage) { site.load(storage); };

  friend void PrintTo(const Story& story, std::ostream* out) { *out << story.name; }
};

void load_in_batches(Site& site, int batches) {
  site.settings.plan.max_files = 1;
  for (int file = 0; file < batches; ++file) site.add_row(formatted("old{}.json", file));
  site.add_bad_record("old0.json");
  site.load();
  site.settings.plan.max_files = PlanSettings().max_files;
}

/// With no grace at all, so that all which may ever be removed is.
void keep_up(const Site& site, Storage& storage) {
  const std::atomic<bool> stop = false;
  const VacuumSettings at_once{Duration::zero(), Duration::zero(), Duration::zero(), Duration::zero()};
  DeltaTable table(storage);
  const std::string id = sources_of(table).at(0).id;
  compact(table, {.everything = true}, stop);
  vacuum(table, at_once, stop);
  table.checkpoint();
  write_snapshot(table, id, site.settings.state);
  expire_log(table, at_once, stop);
  sweep_ledger(table, id, Duration::zero());
}

Story first_load() {
  return {"FirstLoad",
          [](Site& site) {
            site.settings.partition_by = {"day"};
            site.add_row("a.json", R"(,"day":1)");
            site.add_row("b.json", R"(,"day":2)");
          },
          {"day=2/", ".manifest"}};
}

Story later_load() {
  return {"LaterLoad",
          [](Site& site) {
            load_in_batches(site, 10);
            site.add_row("old3.json");
            site.add_row("new.json", R"(,"added":true)");
            site.add_bad_record("new.json");
          },
          {"/bad/", ".checkpoint.parquet"}};
}

Story replacement() {
  return {"Replacement",
          [](Site& site) {
            site.add_row("a.json");
            site.add_bad_record("a.json");
            site.add_row("b.json");
            site.load();
            site.rewrite("a.json");
            site.settings.plan.on_change = OnChange::replace;
          },
          {".parquet"}};
}

Story cleaning() {
  return {"Cleaning",
          [](Site& site) {
            site.settings.clean = {CleanMode::remove, {}};
            site.add_row("a.json");
          },
          {"/cleaning"}};
}

Story upkeep() {
  return {"Upkeep",
          [](Site& site) { load_in_batches(site, 3); },
          {".snapshot", ".checkpoint.parquet", "0000.json"},
          keep_up};
}

bool succeeds(const Story& story, const Site& site, FaultyDisk& disk) {
  try {
    story.run(site, *disk.storage(site.settings.table));
    return true;
  } catch (const Error&) {
    return false;
  }
}

/// What is wrong after a mishap, or nothing. The table held `before` when the run began.
std::string damage(const Story& story, const Site& site, const Records& before, bool reported_success) try {
  const Records wanted = site.wanted();
  const Records found = site.stored();
  if (found != wanted && (reported_success || found != before)) return "it holds " + testing::PrintToString(found);
  story.run(site, *open_storage(site.settings.table));
  site.load();
  return site.stored() == wanted ? "" : "after recovery it holds " + testing::PrintToString(site.stored());
} catch (const Error& error) {
  return error.what();
}

// A filesystem may store changes to different folders in any order.
bool nothing(const std::string&) { return false; }
bool the_log(const std::string& path) { return path.contains("/_delta_log"); }
bool all_but_the_log(const std::string& path) { return !the_log(path); }

class Faults : public testing::TestWithParam<Story> {
 protected:
  /// `mishap` runs the story with its fault at a step, and says whether the last run reported success.
  static void at_every_step(const std::function<bool(const Site&, FaultyDisk&, size_t step)>& mishap) {
    const Story& story = GetParam();
    std::string touched;
    for (size_t step = 0;; ++step) {
      Site site;
      story.prepare(site);
      const Records before = site.stored();
      FaultyDisk disk;
      const bool reported_success = mishap(site, disk, step);
      const std::vector<FaultyDisk::Step> steps = disk.steps();
      const std::string place = step < steps.size() ? steps[step].call + " " + steps[step].path : "the end";
      ASSERT_EQ(damage(story, site, before, reported_success), "") << "at step " << step << ", " << place;
      touched += place + "\n";
      if (step >= steps.size()) break;
    }
    for (const std::string& part : story.touches) EXPECT_THAT(touched, testing::HasSubstr(part));
  }
};

TEST_P(Faults, OneCallFails) {
  at_every_step([](const Site& site, FaultyDisk& disk, size_t step) {
    disk.fail_at(step, step % 2 == 0 ? ENOSPC : EIO);
    return succeeds(GetParam(), site, disk);
  });
}

TEST_P(Faults, PowerIsLost) {
  for (const auto survives : {nothing, the_log, all_but_the_log}) {
    at_every_step([&](const Site& site, FaultyDisk& disk, size_t step) {
      disk.halt_at(step);
      const bool reported_success = succeeds(GetParam(), site, disk);
      disk.lose_power(survives);
      return reported_success;
    });
  }
}

// The second run sees what the first never made durable, and must not build on it.
TEST_P(Faults, PowerIsLostAfterAKilledRunAndItsSuccessor) {
  at_every_step([](const Site& site, FaultyDisk& disk, size_t step) {
    disk.halt_at(step);
    if (!succeeds(GetParam(), site, disk)) {
      disk.recover();
      EXPECT_TRUE(succeeds(GetParam(), site, disk));
    }
    disk.lose_power(all_but_the_log);
    return true;
  });
}

INSTANTIATE_TEST_SUITE_P(Stories, Faults,
                         testing::Values(first_load(), later_load(), replacement(), cleaning(), upkeep()),
                         testing::PrintToStringParamName());

TEST(Rotation, BetweenPlanningAndReadingDoublesNothing) {
  Site site;
  site.add_row("a.json");
  site.load();
  site.add_row("a.1.json");
  {
    Progress progress;
    Flow flow(site.settings, Purpose::load, progress);
    Planner planner(flow);
    planner.survey();
    const Work work = planner.next().value_or(Work());
    ASSERT_EQ(work.files.size(), 1);
    std::filesystem::rename(flow.root() + "/a.1.json", flow.root() + "/a.2.json");
    std::filesystem::rename(flow.root() + "/a.json", flow.root() + "/a.1.json");
    EXPECT_EQ(store_batch(flow, work, {}).summary.files_loaded, 0);
  }
  site.load();
  EXPECT_EQ(site.stored(), site.wanted());
}

TEST(FaultCheck, FailsWhenAnyKindOfSyncIsTakenOut) {
  const auto damage_without = [](const std::string& call, const std::string& pattern) {
    const Story story = later_load();
    Site site;
    story.prepare(site);
    FaultyDisk disk;
    disk.ignore_syncs([&](size_t, const FaultyDisk::Step& step) {
      return step.call == call && testing::Value(step.path, testing::ContainsRegex(pattern));
    });
    // A checkpoint would stand in for the commit.
    Progress progress;
    const std::unique_ptr<Storage> storage = disk.storage(site.settings.table);
    std::optional<Flow> flow(std::in_place, site.settings, Purpose::load, progress, *storage);
    flow->table().set_inline_checkpoints(false);
    load(*flow, {});
    flow.reset();
    disk.lose_power();
    return damage(story, site, {}, true);
  };
  EXPECT_EQ(damage_without("sync_file", "no such path"), "");
  for (const char* file : {"\\.parquet$", "/bad/", "/_freshet/[^/]*/[^/]*$", "/_delta_log/"}) {
    EXPECT_NE(damage_without("sync_file", file), "") << file;
  }
  for (const char* folder : {"/table/?$", "/bad$", "/bad/[0-9]+$", "/_freshet/[^/]*$", "/_delta_log$"}) {
    EXPECT_NE(damage_without("sync_folder", folder), "") << folder;
  }
}

}  // namespace
}  // namespace freshet
