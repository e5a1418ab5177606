#include "engine/flows/heartbeat.h"

#include <gtest/gtest.h>

#include "engine/ledger/flow_lock.h"
#include "engine/ledger/ledger.h"
#include "engine/ledger/wire.h"
#include "tests/io/scratch_folder.h"

namespace freshet {
namespace {

TEST(Heartbeat, HoldsTheKindWhateverTheModeIsCalled) {
  const ScratchFolder scratch;
  const auto storage = open_storage(scratch / "table");
  storage->put(flow_lock("a"), "");
  const Heartbeat beat{.root = "/in",
                       .kind = SourceKind::table,
                       .discovery = "query",
                       .backlog = 2,
                       .right_backlog = 3,
                       .retained_log_bytes = 4};
  write_heartbeat(*storage, "a", beat);
  EXPECT_EQ(read_heartbeat(*storage, "a"), beat);
}

TEST(Heartbeat, TheFirstVersionIsRead) {
  const ScratchFolder scratch;
  const auto storage = open_storage(scratch / "table");
  WireWriter out;
  for (const uint64_t number : {5, 6}) out.number(number);
  for (const char* text : {"postgresql://host/shop", "cdc"}) out.text(text);
  for (const uint64_t number : {7, 8}) out.number(number);
  out.text("");
  for (const uint64_t number : {0, 9}) out.number(number);
  storage->put(flow_folder("a") + "/heartbeat", seal("freshet heartbeat 1\n", out.view()));
  EXPECT_EQ(read_heartbeat(*storage, "a"), (Heartbeat{.time_ms = 5,
                                                      .process = 6,
                                                      .root = "postgresql://host/shop",
                                                      .kind = SourceKind::connector,
                                                      .discovery = "cdc",
                                                      .backlog = 7,
                                                      .behind_since_ms = 8,
                                                      .retained_log_bytes = 9}));
}

}  // namespace
}  // namespace freshet
