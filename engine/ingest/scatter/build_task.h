#pragma once

#include "engine/ingest/scatter/message.h"

namespace freshet {

/// Turns a task's files, which lie below `root`, into data files in the order's table.
BuildReply run_build_task(const std::string& root, BuildOrder order, BuildTask task, Progress& progress);

}  // namespace freshet
