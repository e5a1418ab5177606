#pragma once

#include "engine/connectors/settings.h"
#include "engine/flows/option_table.h"
#include "engine/flows/options.h"
#include "engine/streaming/settings.h"

namespace freshet {

/// Everything that a flow of any kind can be told.
struct FlowSettings : LoadSettings {
  FlowKind kind = FlowKind::load;
  /// Whether it keeps going once it has caught up.
  bool follows = false;
  /// The options that a sync was given, each after a space, for commands that messages suggest.
  std::string flags;
  SyncSettings sync;
  StreamSettings stream;
};

/// `settings_from`, with the options that this kind of flow takes.
FlowSettings flow_settings_from(FlowKind kind, const GivenOptions& given, const GivenOptions& stored = {});

}  // namespace freshet
