// A pull subscription, through Pub/Sub's REST API with the SDK's credentials. Its own subscriber needs gRPC.

#include <cpr/session.h>
#include <google/cloud/oauth2/access_token_generator.h>

#include <atomic>
#include <nlohmann/json.hpp>

#include "engine/base/ascii.h"
#include "engine/base/error.h"
#include "engine/base/retry.h"
#include "engine/io/cloud/gcs/google.h"

namespace freshet::google {
namespace {

using namespace std::chrono_literals;

constexpr size_t kBatchMessages = 1000;
/// The service holds a pull for a while, if it has nothing to give.
constexpr Duration kLongPoll = 90s;
constexpr Duration kIdlePause = 200ms;

class PubSubQueue final : public QueueClient {
 public:
  PubSubQueue(const ClientSettings& settings, const std::string& subscription) : timeout_(settings.timeout) {
    const auto is_plain = [](char c) { return is_alphanumeric(c) || std::string_view("/-_.~+:").contains(c); };
    if (!subscription.starts_with("projects/") || !subscription.contains("/subscriptions/") ||
        !std::ranges::all_of(subscription, is_plain)) {
      fail(Exit::usage, "--queue must name a subscription in full: projects/PROJECT/subscriptions/NAME");
    }
    const std::string endpoint =
        settings.queue_endpoint.empty() ? "https://pubsub.googleapis.com" : settings.queue_endpoint;
    url_ = formatted("{}/v1/{}", endpoint, subscription);
    tokens_ = ::google::cloud::oauth2::MakeAccessTokenGenerator(*credentials_for(endpoint));
  }

  /// A message's body is the message as the API gives it, since an event is in its attributes.
  std::vector<QueueMessage> receive() override {
    std::vector<QueueMessage> messages;
    try {
      const auto reply = nlohmann::json::parse(post("pull", {{"maxMessages", kBatchMessages}}, kLongPoll, stopped_));
      for (const auto& received : reply.value("receivedMessages", nlohmann::json::array())) {
        const auto& message = received.at("message");
        messages.push_back({message.at("messageId"), received.at("ackId"), message.dump()});
      }
    } catch (const nlohmann::json::exception&) {
      throw Refusal(200, "", "the reply is not a list of messages");
    }
    if (messages.empty()) sleep_unless_stopped(kIdlePause, stopped_);
    return messages;
  }

  void stop_receiving() override { stopped_ = true; }
  size_t batch_size() const override { return kBatchMessages; }

  void remove(std::span<const std::string> receipts) override {
    try {
      post("acknowledge", {{"ackIds", std::vector(receipts.begin(), receipts.end())}}, {}, false);
    } catch (const Refusal& refusal) {
      if (refusal.status != 400) throw;  // As a subscription that delivers exactly once answers a late one.
    }
  }

 private:
  std::string post(std::string_view method, const nlohmann::json& body, Duration wait, const std::atomic<bool>& stop) {
    const auto token = tokens_->GetToken();
    if (!token)
      throw Refusal(token.status().code() == ::google::cloud::StatusCode::kUnavailable ? 0 : 401,
                    Refusal::kNoCredentials, "");
    cpr::Header headers{{"Content-Type", "application/json"}};
    if (!token->token.empty()) headers["Authorization"] = "Bearer " + token->token;
    cpr::Session session;
    session.SetUrl(cpr::Url(formatted("{}:{}", url_, method)));
    session.SetHeader(headers);
    session.SetBody(cpr::Body(body.dump()));
    session.SetRedirect(cpr::Redirect(false));
    session.SetTimeout(std::chrono::ceil<std::chrono::milliseconds>(timeout_ + wait));
    session.SetProgressCallback(cpr::ProgressCallback([&](auto...) { return !stop; }));
    cpr::Response reply = session.Post();
    if (reply.error) throw Refusal(0, "", reply.error.message);
    const auto status = static_cast<int>(reply.status_code);
    if (status != 200) throw Refusal(status, status == 404 ? "QueueNotFound" : "", reply.reason);
    return std::move(reply.text);
  }

  Duration timeout_;
  std::string url_;
  std::shared_ptr<::google::cloud::oauth2::AccessTokenGenerator> tokens_;
  std::atomic<bool> stopped_ = false;
};

}  // namespace
}  // namespace freshet::google

freshet::QueueClient* freshet::freshet_open_queue(const ClientSettings& settings, const std::string& queue) {
  return new google::PubSubQueue(settings, queue);
}
