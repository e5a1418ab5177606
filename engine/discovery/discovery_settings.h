#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

#include "engine/base/units.h"

namespace freshet {

enum class DiscoveryMode { automatic, listing, inotify, fanotify, sqs, azure_queue, pubsub };

/// As --discovery spells them, in that order.
inline constexpr std::string_view kDiscoveryModeNames = "auto|listing|inotify|fanotify|sqs|azure-queue|pubsub";

std::string_view name_of(DiscoveryMode mode);

struct DiscoverySettings {
  DiscoveryMode mode = DiscoveryMode::automatic;
  /// The pause between listings while files keep coming. It grows while none do, and with the time a listing takes.
  Duration interval = std::chrono::milliseconds(250);
  /// How often a notification mode lists everything all the same, for changes that raise no event. Never if unset.
  std::optional<Duration> backfill_interval = std::chrono::hours(1);

  /// Whether `automatic` must take a queue for a bucket, which it otherwise does only if one is named.
  bool wants_events = false;
  /// As MessageQueue takes them.
  std::string queue;
  std::string region;
  unsigned receivers = 8;
};

}  // namespace freshet
