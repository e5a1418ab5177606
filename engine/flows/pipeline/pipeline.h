#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "engine/base/progress.h"
#include "engine/flows/flow_settings.h"
#include "engine/flows/pipeline/schedule.h"

namespace freshet {

/// A table that one flow reads and another writes.
struct Supply {
  std::string table;
  /// The name of the flow that writes it.
  std::string flow;
};

struct PipelineFlow {
  std::string name;
  /// As the file spells them.
  std::string kind;
  std::string schedule_text;
  Schedule schedule;

  /// With the flow's share of the memory. Statements use only that, the state folder and the table, which may be empty.
  FlowSettings settings;
  /// Statements, and the options that they run with.
  std::string sql;
  GivenOptions sql_options;
  std::vector<Supply> supplies;

  /// The first supply that is no table yet, or null. Until it is one, it would be taken for a folder of files.
  const Supply* missing_supply(Progress& progress) const;
};

/// What a pipeline file says. Its relative paths start at the file's folder, which must be the current one.
struct Pipeline {
  /// Canonical.
  std::string path;
  std::vector<PipelineFlow> flows;
  /// The most scheduled flows that run at once.
  size_t concurrency = 1;
  std::string metrics_address;
  /// As LoadSettings::state.
  std::string state;
  /// The first and the longest pause before a failed flow is tried again.
  Duration first_retry = std::chrono::seconds(1);
  Duration longest_retry = std::chrono::minutes(5);
};

/// What a pipeline file is read for.
enum class PipelineUse {
  run,
  run_in_turn,  // No two flows run at once, so each may have all of the memory.
  inspect,      // Sources are not needed, nor the variables that they name.
};

/// Reads and checks the file at a canonical path. Throws a usage error that names the line and the key.
Pipeline read_pipeline(const std::string& path, PipelineUse use);
/// The same for a file as the user names it, whose folder becomes the current one.
Pipeline enter_pipeline(const std::string& file, PipelineUse use);

}  // namespace freshet
