#include "engine/ingest/holds.h"

#include <algorithm>

#include "engine/ledger/ledger.h"
#include "engine/ledger/wire.h"

namespace freshet {
namespace {

constexpr std::string_view kHoldsKind = "freshet holds 1\n";

std::string holds_path(std::string_view flow_id) { return flow_folder(flow_id) + "/holds"; }

}  // namespace

std::vector<Hold> read_holds(const Storage& storage, std::string_view flow_id) {
  const std::string sealed = storage.read(holds_path(flow_id)).value_or("");
  std::vector<Hold> holds;
  for (WireReader in(unseal(kHoldsKind, sealed).value_or("")); !in.done();) {
    Hold hold{std::string(in.text()), in.number() != 0, std::string(in.text()), in.version()};
    if (hold.reason.empty() && !holds.empty()) hold.reason = holds.back().reason;
    holds.push_back(std::move(hold));
  }
  return holds;
}

void write_holds(Storage& storage, std::string_view flow_id, std::vector<Hold> holds) {
  std::ranges::stable_sort(holds, {}, &Hold::path);
  WireWriter out;
  std::string_view last_reason;
  for (size_t i = 0; i < holds.size(); ++i) {
    const Hold& hold = holds[i];
    if (i + 1 < holds.size() && holds[i + 1].path == hold.path) continue;
    out.text(hold.path);
    out.number(hold.waiting);
    // Many files are held for one reason, which is then given once.
    out.text(std::exchange(last_reason, hold.reason) == hold.reason ? std::string_view() : last_reason);
    out.version(hold.version);
  }
  const std::string path = holds_path(flow_id);
  const std::optional<std::string> stored = storage.read(path);
  if (holds.empty()) {
    if (stored) storage.remove(path);
  } else if (const std::string sealed = seal(kHoldsKind, out.view()); stored != sealed) {
    storage.put(path, sealed);
  }
}

}  // namespace freshet
