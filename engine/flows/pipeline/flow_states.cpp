#include "engine/flows/pipeline/flow_states.h"

#include "engine/flows/pipeline/pipeline.h"
#include "engine/ledger/ledger.h"
#include "engine/ledger/wire.h"

namespace freshet {
namespace {

constexpr std::string_view kStatesKind = "freshet pipeline 1\n";
constexpr std::string_view kStatesFile = "flows";

}  // namespace

std::unique_ptr<Storage> open_pipeline_folder(const Pipeline& pipeline) {
  return open_storage(formatted("{}/pipelines/{:016x}", state_folder(pipeline.state), checksum(pipeline.path)));
}

std::vector<FlowState> read_flow_states(const Storage& folder) {
  const std::string sealed = folder.read(kStatesFile).value_or("");
  std::vector<FlowState> flows;
  for (WireReader in(unseal(kStatesKind, sealed).value_or("")); !in.done();) {
    flows.push_back({.name = std::string(in.text()),
                     .source_id = std::string(in.text()),
                     .activity = static_cast<FlowActivity>(in.number()),
                     .failures = in.number(),
                     .failure = std::string(in.text()),
                     .last_success_ms = static_cast<int64_t>(in.number()),
                     .next_run_ms = static_cast<int64_t>(in.number())});
  }
  return flows;
}

void write_flow_states(Storage& folder, const std::vector<FlowState>& flows) {
  WireWriter out;
  for (const FlowState& flow : flows) {
    out.text(flow.name);
    out.text(flow.source_id);
    out.number(static_cast<uint64_t>(flow.activity));
    out.number(flow.failures);
    out.text(flow.failure);
    out.number(flow.last_success_ms);
    out.number(flow.next_run_ms);
  }
  folder.put(kStatesFile, seal(kStatesKind, out.view()));
}

}  // namespace freshet
