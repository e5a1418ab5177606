#include "engine/streaming/feed_position.h"

#include "engine/ledger/wire.h"

namespace freshet {
namespace {

constexpr uint64_t kPositionFormat = 1;

}  // namespace

std::string write_position(const FeedPosition& position) {
  WireWriter out;
  out.number(kPositionFormat);
  out.text(position.table_id);
  out.number(position.version);
  out.number(position.files_taken);
  out.fixed(position.commit_checksum);
  for (uint64_t end = 0; const FileRun& run : position.snapshot) {
    out.near(end, run.first);
    out.number(run.count);
    end = run.first + run.count;
  }
  return std::string(out.view());
}

FeedPosition read_position(std::string_view bytes) {
  WireReader in(bytes);
  in.check_format(kPositionFormat, "the stream's place in its source table");
  FeedPosition position{.table_id = std::string(in.text()),
                        .version = static_cast<int64_t>(in.number()),
                        .files_taken = in.number(),
                        .commit_checksum = in.fixed()};
  for (uint64_t end = 0; !in.done();) {
    const FileRun run = {in.near(end), in.number()};
    position.snapshot.push_back(run);
    end = run.first + run.count;
  }
  return position;
}

}  // namespace freshet
