#pragma once

#include <string>

#include "engine/base/progress.h"

namespace freshet {

/// One request to a JSON API, for those who are no connector.
struct WebCall {
  /// GET, POST, PATCH or DELETE.
  std::string method;
  std::string url;
  /// Each is left out if it is empty.
  std::string bearer_token;
  std::string json;
};

struct WebAnswer {
  int status = 0;
  std::string body;
  /// Whether the status says that the same request may succeed later.
  bool is_for_now = false;
};

/// `freshet_web_call` in the module `rest`. Tries a few times after a lost connection, a rate limit or a server's
/// error, follows no redirect, and throws if there was no reply.
using WebCallEntry = void(const WebCall& call, Progress& progress, WebAnswer& answer);

}  // namespace freshet
