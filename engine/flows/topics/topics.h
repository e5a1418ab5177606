#pragma once

// The parts of the option table, each in a file of its own, and the words that they are written in.

#include <vector>

#include "engine/base/error.h"
#include "engine/flows/flow_settings.h"

namespace freshet::topics {

using enum ValueKind;
using S = FlowSettings&;
using V = const OptionValue&;

std::vector<Topic> source_topics();
std::vector<Topic> reader_topics();
std::vector<Topic> query_topics();
std::vector<Topic> sync_topics();
std::vector<Topic> stream_topics();
std::vector<Topic> catalog_topics();

}  // namespace freshet::topics
