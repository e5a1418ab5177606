#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "engine/base/progress.h"
#include "engine/connectors/rest/description.h"
#include "engine/connectors/rest/json_view.h"
#include "engine/connectors/rest/spool.h"
#include "engine/connectors/rest/url.h"

namespace cpr {
class Session;
}

namespace freshet::rest {

using Clock = std::chrono::steady_clock;
using Headers = std::vector<std::pair<std::string, std::string>>;

struct Request {
  bool posts = false;
  Url url;
  /// Of two with one name, the later counts.
  Headers headers;
  std::string body;
  /// PATCH or DELETE, in place of POST or GET.
  std::string verb;

  std::string shown() const { return (!verb.empty() ? verb : posts ? "POST" : "GET") + ' ' + url.shown(); }
};

struct Reply {
  explicit Reply(uint64_t most_held_bytes) : body(most_held_bytes) {}

  /// The values of all headers of this name, with commas between them.
  std::string header(std::string_view name) const;

  /// What was asked, in the end.
  Url url;
  int status = 0;
  Headers headers;
  /// Decompressed.
  Spool body;
  /// A time by the server's clock at which it had not yet looked for what it sent.
  int64_t server_us = 0;
  /// Set by whoever has checked the body.
  JsonView json;
};

/// A connection that keeps to the limits. It follows no redirect. One thread uses it at a time.
class Http {
 public:
  /// `limits` and `progress` outlive it. A request that is not `stoppable` is finished once it has begun.
  Http(const Limits& limits, uint64_t most_held_bytes, Progress& progress, bool stoppable);
  ~Http();

  /// Tries again after a lost connection, a rate limit or a server's error. Returns the last reply, whatever its
  /// status, and throws if there was none.
  std::unique_ptr<Reply> send(const Request& request);

  /// Whether a reply says that the same request may succeed later.
  static bool is_for_now(const Reply& reply);

 private:
  std::unique_ptr<Reply> send_once(const Request& request);
  void pause(Duration time) const;

  const Limits& limits_;
  uint64_t most_held_bytes_;
  Progress& progress_;
  bool stoppable_;
  bool has_connected_ = false;
  std::unique_ptr<cpr::Session> session_;
};

}  // namespace freshet::rest
