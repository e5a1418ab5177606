#include "engine/connectors/rest/http.h"

#include <cpr/session.h>
#include <curl/curl.h>

#include <algorithm>
#include <exception>
#include <map>
#include <mutex>

#include "engine/base/environment.h"
#include "engine/base/retry.h"
#include "engine/base/text.h"
#include "engine/connectors/rest/cursor.h"
#include "engine/ingest/execute.h"

namespace freshet::rest {
namespace {

constexpr Duration kFirstRetry = std::chrono::milliseconds(250);
constexpr Duration kConnectTimeout = std::chrono::seconds(20);
/// The user is told of a longer wait.
constexpr Duration kLongWait = std::chrono::seconds(5);
/// No server is believed that asks for more.
constexpr int64_t kLongestAskedSeconds = 86'400;

/// When each server may next be asked. All the flows of a process share it, and it outlasts their failures.
class Turns {
 public:
  /// How long the server has asked to be left alone.
  Duration barred_for(const std::string& origin) {
    const std::scoped_lock lock(mutex_);
    return servers_[origin].barred_until - Clock::now();
  }

  void bar(const std::string& origin, Duration time) {
    const std::scoped_lock lock(mutex_);
    servers_[origin].barred_until = std::max(servers_[origin].barred_until, Clock::now() + time);
  }

  /// Books the next turn, and returns the time until it.
  Duration take(const std::string& origin, Duration gap) {
    const std::scoped_lock lock(mutex_);
    Server& server = servers_[origin];
    const Clock::time_point now = Clock::now();
    const Clock::time_point turn = std::max({now, server.next, server.barred_until});
    server.next = turn + gap;
    return turn - now;
  }

 private:
  struct Server {
    Clock::time_point next;
    Clock::time_point barred_until;
  };
  std::mutex mutex_;
  std::map<std::string, Server> servers_;
};

Turns turns;

/// In seconds since 1970.
std::optional<int64_t> date_of(const std::string& text) {
  const time_t seconds = curl_getdate(text.c_str(), nullptr);
  return seconds < 0 ? std::nullopt : std::optional(seconds);
}

/// How long the server wants no requests. A date is by its own clock.
std::optional<Duration> asked_wait(const Reply& reply) {
  const int64_t now = date_of(reply.header("Date")).value_or(now_ms() / 1000);
  std::optional<int64_t> seconds;
  if (const std::string after = reply.header("Retry-After"); !after.empty() && reply.status >= 400) {
    seconds =
        whole_part(after).or_else([&] { return date_of(after).transform([&](int64_t then) { return then - now; }); });
  } else if (reply.header("X-RateLimit-Remaining") == "0") {
    // Some servers count to the reset, and others from 1970. Some count in other units, which would be a long wait.
    seconds = whole_part(reply.header("X-RateLimit-Reset"));
    if (seconds > kLongestAskedSeconds) *seconds -= now;
    if (seconds > kLongestAskedSeconds) seconds.reset();
  }
  if (!seconds) return std::nullopt;
  return std::chrono::seconds(std::clamp<int64_t>(*seconds, 0, kLongestAskedSeconds));
}

/// The errno of a failure that may pass, or 0.
int passing_code(cpr::ErrorCode code) {
  using enum cpr::ErrorCode;
  if (code == OPERATION_TIMEDOUT) return ETIMEDOUT;
  if (code == COULDNT_CONNECT || code == COULDNT_RESOLVE_HOST || code == COULDNT_RESOLVE_PROXY) return ECONNREFUSED;
  const bool is_lasting = code == PEER_FAILED_VERIFICATION || code == SSL_CACERT_BADFILE || code == URL_MALFORMAT ||
                          code == UNSUPPORTED_PROTOCOL || code == TOO_LARGE;
  return is_lasting ? 0 : ECONNRESET;
}

void take_header(Reply& reply, std::string_view line) {
  // A proxy's reply, or an interim one, may come first.
  if (line.starts_with("HTTP/")) return reply.headers.clear();
  line = line.substr(0, line.find_first_of("\r\n"));
  const size_t colon = line.find(':');
  if (colon != std::string_view::npos) reply.headers.emplace_back(line.substr(0, colon), trim(line.substr(colon + 1)));
}

}  // namespace

std::string Reply::header(std::string_view name) const {
  std::string values;
  for (const auto& [own, value] : headers) {
    if (equals_ignoring_case(own, name)) values.append(values.empty() ? "" : ", ").append(value);
  }
  return values;
}

Http::Http(const Limits& limits, uint64_t most_held_bytes, Progress& progress, bool stoppable)
    : limits_(limits),
      most_held_bytes_(most_held_bytes),
      progress_(progress),
      stoppable_(stoppable),
      session_(std::make_unique<cpr::Session>()) {
  session_->SetRedirect(cpr::Redirect(false));
  session_->SetUserAgent("freshet");
  session_->SetTimeout(std::chrono::ceil<std::chrono::milliseconds>(limits.timeout));
  session_->SetConnectTimeout(std::chrono::ceil<std::chrono::milliseconds>(kConnectTimeout));
  session_->SetProgressCallback(cpr::ProgressCallback([this](auto...) { return !(stoppable_ && progress_.stop); }));
  if (const std::string file = environment_value({"CURL_CA_BUNDLE", "SSL_CERT_FILE"}); !file.empty()) {
    curl_easy_setopt(session_->GetCurlHolder()->handle, CURLOPT_CAINFO, file.c_str());
  }
}

Http::~Http() = default;

bool Http::is_for_now(const Reply& reply) {
  const int status = reply.status;
  return status == 408 || status == 429 || (status >= 500 && status != 501) || (status == 403 && asked_wait(reply));
}

void Http::pause(Duration time) const {
  if (!sleep_unless_stopped(time, progress_.stop)) throw Stopped();
}

std::unique_ptr<Reply> Http::send(const Request& request) {
  const std::string& origin = request.url.origin;
  Backoff backoff(kFirstRetry);
  for (int64_t attempt = 1;; ++attempt) {
    if (const Duration barred = turns.barred_for(origin); barred > std::min(kLongWait, limits_.longest_wait)) {
      const std::string cause = formatted("{} asks for no requests for {}", origin, format_duration(barred));
      if (barred > limits_.longest_wait) fail_busy("{}, which is past `longest_wait`; sync again then", cause);
      progress_.say(cause + "; waiting");
    }
    pause(turns.take(origin, limits_.gap));
    try {
      std::unique_ptr<Reply> reply = send_once(request);
      if (const std::optional<Duration> asked = asked_wait(*reply)) turns.bar(origin, *asked);
      if (!is_for_now(*reply) || attempt >= limits_.attempts) return reply;
    } catch (const Error& error) {
      // A server that was never reached is more likely misspelt than down.
      const bool was_never_there = error.system_code() == ECONNREFUSED && !has_connected_ && attempt > 1;
      if (!is_passing(error.system_code()) || was_never_there || attempt >= limits_.attempts) throw;
    }
    if (const Duration time = backoff.next(); time > turns.barred_for(origin)) pause(time);
  }
}

std::unique_ptr<Reply> Http::send_once(const Request& request) {
  cpr::Header headers;
  for (const auto& [name, value] : request.headers) {
    if (std::ranges::any_of(name + value, [](unsigned char c) { return c < ' ' || c == 0x7F; })) {
      fail(Exit::usage, "the header {} would hold a line break or another control character", printable(name));
    }
    headers[name] = value;
  }
  auto reply = std::make_unique<Reply>(most_held_bytes_);
  std::exception_ptr failure;
  session_->SetUrl(request.url.whole());
  session_->SetHeader(headers);
  session_->SetHeaderCallback(cpr::HeaderCallback([&](std::string_view line, intptr_t) {
    take_header(*reply, line);
    return true;
  }));
  session_->SetWriteCallback(cpr::WriteCallback([&](std::string_view bytes, intptr_t) {
    try {
      if (reply->body.size() + bytes.size() > limits_.response_bytes) {
        fail("the response to {} is past the limit of {}; ask for smaller pages, or raise `response_size`",
             request.shown(), format_bytes(limits_.response_bytes));
      }
      reply->body.append(bytes);
    } catch (...) {
      failure = std::current_exception();
    }
    return !failure;
  }));
  request.posts ? session_->SetBody(cpr::Body(request.body)) : session_->RemoveContent();

  const int64_t start_us = now_ns() / 1000;
  const cpr::Response response = request.verb == "DELETE"  ? session_->Delete()
                                 : request.verb == "PATCH" ? session_->Patch()
                                 : request.posts           ? session_->Post()
                                                           : session_->Get();
  if (failure) std::rethrow_exception(failure);
  if (response.error) {
    if (progress_.stop) throw Stopped();
    const bool is_late = response.error.code == cpr::ErrorCode::OPERATION_TIMEDOUT;
    throw Error(Exit::failed,
                formatted("{} failed: {}{}", request.shown(), printable(response.error.message),
                          is_late ? "; `timeout` sets how long a response may take" : ""),
                passing_code(response.error.code));
  }
  has_connected_ = true;
  reply->url = request.url;
  reply->status = static_cast<int>(response.status_code);
  const std::optional<int64_t> date = date_of(reply->header("Date"));
  reply->server_us = date ? *date * kMicrosPerSecond - (now_ns() / 1000 - start_us) : start_us;
  return reply;
}

}  // namespace freshet::rest
