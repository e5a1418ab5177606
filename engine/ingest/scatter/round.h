#pragma once

#include <functional>
#include <string>
#include <vector>

#include "engine/ingest/flow.h"
#include "engine/ingest/scatter/message.h"

namespace freshet {

/// Runs packed tasks on the flow's cluster, and gives `take` the reply of each that succeeded. One whose failure may
/// pass is run again. After that, it throws the first failure.
void run_round(const Flow& flow, std::variant<ListOrder, BuildOrder> order, std::vector<std::string> tasks,
               const std::function<void(size_t task, TaskReply& reply)>& take);

/// Throws the error of a worker that has not found at `location` what the driver has.
[[noreturn]] void fail_unshared(std::string_view host, std::string_view location, std::string_view how);

/// Whether a source has this file or folder.
bool source_has(const std::string& root, std::string_view path);

}  // namespace freshet
