#include "engine/connectors/web_call.h"

#include "engine/base/error.h"
#include "engine/base/module.h"
#include "engine/base/text.h"
#include "engine/connectors/rest/http.h"

namespace freshet::rest {

FRESHET_ENTRY void freshet_web_call(const WebCall& call, Progress& progress, WebAnswer& answer) {
  const Limits limits{.attempts = 4,
                      .longest_wait = std::chrono::minutes(1),
                      .timeout = std::chrono::seconds(30),
                      .response_bytes = 64 * kMiB};
  const std::optional<Url> url = Url::of(call.url);
  if (!url) fail(Exit::usage, "{} is no URL that can be requested", printable(call.url));
  Request request{!call.json.empty(), *url, {{"Accept", "application/json"}}, call.json, call.method};
  if (request.posts) request.headers.emplace_back("Content-Type", "application/json");
  if (!call.bearer_token.empty()) request.headers.emplace_back("Authorization", "Bearer " + call.bearer_token);
  const std::unique_ptr<Reply> reply = Http(limits, limits.response_bytes, progress, true).send(request);
  answer = {reply->status, std::string(reply->body.view()), Http::is_for_now(*reply)};
}

}  // namespace freshet::rest
