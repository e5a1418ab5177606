#include "engine/flows/heartbeat.h"

#include "engine/ingest/flow.h"
#include "engine/ledger/wire.h"

namespace freshet {
namespace {

constexpr std::string_view kHeartbeatKind = "freshet heartbeat 2\n";
/// It has neither the kind nor the right side's backlog.
constexpr std::string_view kFirstHeartbeatKind = "freshet heartbeat 1\n";
constexpr int kMostMissedBeats = 6;

std::string heartbeat_path(std::string_view flow_id) { return flow_folder(flow_id) + "/heartbeat"; }

}  // namespace

bool Heartbeat::is_stale() const {
  return std::chrono::milliseconds(now_ms() - time_ms) > kMostMissedBeats * kHeartbeatInterval;
}

std::optional<Heartbeat> read_heartbeat(const Storage& storage, std::string_view flow_id) {
  const std::string sealed = storage.read(heartbeat_path(flow_id)).value_or("");
  const std::optional<std::string_view> current = unseal(kHeartbeatKind, sealed);
  const std::optional<std::string_view> body = current ? current : unseal(kFirstHeartbeatKind, sealed);
  if (!body) return std::nullopt;
  WireReader in(*body);
  Heartbeat heartbeat{.time_ms = static_cast<int64_t>(in.number()),
                      .process = in.number(),
                      .root = std::string(in.text()),
                      .discovery = std::string(in.text()),
                      .backlog = in.number(),
                      .behind_since_ms = static_cast<int64_t>(in.number()),
                      .failure = std::string(in.text()),
                      .ended = in.number() != 0};
  if (current) {
    heartbeat.kind = static_cast<SourceKind>(in.number());
    heartbeat.right_backlog = in.number();
  } else if (heartbeat.discovery == "cdc" || heartbeat.discovery == "query") {
    heartbeat.kind = SourceKind::connector;
  } else if (heartbeat.discovery == "commits") {
    heartbeat.kind = SourceKind::table;
  }
  if (!in.done()) heartbeat.retained_log_bytes = in.number();
  return heartbeat;
}

void write_heartbeat(Storage& storage, std::string_view flow_id, const Heartbeat& heartbeat) {
  if (!storage.stat(flow_lock(flow_id))) return;
  WireWriter out;
  out.number(heartbeat.time_ms);
  out.number(heartbeat.process);
  out.text(heartbeat.root);
  out.text(heartbeat.discovery);
  out.number(heartbeat.backlog);
  out.number(heartbeat.behind_since_ms);
  out.text(heartbeat.failure);
  out.number(heartbeat.ended ? 1 : 0);
  out.number(static_cast<uint64_t>(heartbeat.kind));
  out.number(heartbeat.right_backlog);
  if (heartbeat.retained_log_bytes) out.number(*heartbeat.retained_log_bytes);
  storage.put(heartbeat_path(flow_id), seal(kHeartbeatKind, out.view()));
}

void remove_heartbeat(Storage& storage, std::string_view flow_id) {
  if (const std::string path = heartbeat_path(flow_id); storage.stat(path)) storage.remove(path);
}

}  // namespace freshet
