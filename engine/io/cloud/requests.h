#pragma once

// Retries and messages for every cloud. What went wrong is in an Error's system code:
//
//   ENOENT  no such object          EEXIST  a condition failed        ERANGE   a range past the end
//   EACCES  denied                  ENOTSUP not implemented           EINVAL   refused for another reason
//   ENXIO   no such bucket or queue EKEYREJECTED  wrong or no credentials      ENOTCONN still failing after retries

#include <atomic>
#include <functional>
#include <string>
#include <string_view>

#include "engine/io/cloud/clients.h"

namespace freshet {

/// Whether a failure with this code is the whole store's, and so no reason to hold one file back.
bool is_store_failure(int system_code);

/// Makes one service's requests. Thread-safe.
class Requests {
 public:
  /// `noun` is "bucket" or "queue".
  Requests(Cloud cloud, std::string_view noun, std::string endpoint)
      : cloud_(cloud), noun_(noun), endpoint_(std::move(endpoint)) {}

  /// Calls `attempt` until it throws no Refusal that may pass, with pauses that grow. It is told whether an earlier
  /// call failed, which may have taken effect all the same. Throws "cannot ACTION SUBJECT: CAUSE", with no secret.
  void make(std::string_view action, std::string_view subject, const std::function<void(bool repeated)>& attempt);

 private:
  [[noreturn]] void report(std::string_view action, std::string_view subject, const Refusal& refusal, int tries) const;

  Cloud cloud_;
  std::string_view noun_;
  std::string endpoint_;
  std::atomic<bool> has_answered_ = false;
  std::atomic<bool> has_succeeded_ = false;
};

/// The errno in the table above.
int code_of(const Refusal& refusal);

/// What a cloud's module needs to reach `location`.
ClientSettings client_settings(const ObjectLocation& location);

std::string_view module_of(Cloud cloud);

/// An entry of the module for `cloud`.
template <typename Function>
Function* cloud_entry(Cloud cloud, const char* entry) {
  return module_entry<Function>(module_of(cloud), entry, "reach an object store");
}

}  // namespace freshet
