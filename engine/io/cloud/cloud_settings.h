#pragma once

// How one call reaches the clouds.

#include <atomic>
#include <chrono>
#include <string>
#include <string_view>
#include <vector>

#include "engine/base/call_context.h"
#include "engine/base/units.h"
#include "engine/io/cloud/cloud_variables.h"

namespace freshet {

enum class Service { s3, azure, gcs, sqs, azure_queue, pubsub };

struct CloudSettings {
  /// Each is a URL, for any store, or `SERVICE=URL`.
  std::vector<std::string> endpoints;
  /// How long a request may make no progress before it is made again.
  Duration timeout = std::chrono::seconds(20);
  /// Once set, a request that fails is not made again. It outlives all that is opened under these settings.
  const std::atomic<bool>* stop = nullptr;
  /// Credentials that stand in for the environment's.
  CloudVariables variables;
};

/// Puts the calling thread, and the work that it hands to others, under these settings and the environment as it is
/// now. Throws a usage error for a malformed endpoint or an unknown variable.
class CloudScope {
 public:
  explicit CloudScope(CloudSettings settings);

 private:
  InContext context_;
};

/// Those of the calling thread's scope, or else the defaults. Their `variables` include the environment's.
std::shared_ptr<const CloudSettings> cloud_settings();

/// From the endpoints or the variables, with no final '/'. Empty for the vendor's own.
std::string endpoint_of(Service service, const CloudSettings& settings);
/// Checks an address that will be shown in messages. Throws a usage error that names `what` and not the URL.
std::string checked_url(std::string url, std::string_view what);

}  // namespace freshet
