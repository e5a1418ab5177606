#include <aws/core/http/URI.h>
#include <aws/sqs/SQSClient.h>
#include <aws/sqs/SQSEndpointProvider.h>
#include <aws/sqs/model/DeleteMessageBatchRequest.h>
#include <aws/sqs/model/ReceiveMessageRequest.h>

#include "engine/io/cloud/s3/aws.h"

namespace freshet::aws {
namespace {

namespace sqs = Aws::SQS::Model;

constexpr int kBatchMessages = 10;
/// The SDK cannot end a request early, and a watch that is told to stop waits for this one.
constexpr std::chrono::seconds kLongPoll(2);

class SqsQueue final : public QueueClient {
 public:
  SqsQueue(const ClientSettings& settings, std::string url)
      : account_(settings), url_(std::move(url)), client_(sqs_client(account_, settings.queue_region, url_)) {}

  std::vector<QueueMessage> receive() override {
    sqs::ReceiveMessageRequest request;
    request.SetQueueUrl(url_);
    request.SetMaxNumberOfMessages(kBatchMessages);
    request.SetWaitTimeSeconds(kLongPoll.count());
    std::vector<QueueMessage> messages;
    const auto result = account_.result_of(client_->ReceiveMessage(request));
    for (const sqs::Message& message : result.GetMessages()) {
      messages.push_back({message.GetMessageId(), message.GetReceiptHandle(), message.GetBody()});
    }
    return messages;
  }

  void stop_receiving() override {}
  size_t batch_size() const override { return kBatchMessages; }

  /// An entry that fails leaves its message to come again.
  void remove(std::span<const std::string> receipts) override {
    sqs::DeleteMessageBatchRequest request;
    request.SetQueueUrl(url_);
    for (const std::string& receipt : receipts) {
      const std::string id = std::to_string(request.GetEntries().size());
      request.AddEntries(sqs::DeleteMessageBatchRequestEntry().WithId(id).WithReceiptHandle(receipt));
    }
    account_.result_of(client_->DeleteMessageBatch(request));
  }

 private:
  Account account_;
  std::string url_;
  std::unique_ptr<Aws::SQS::SQSClient> client_;
};

}  // namespace

std::unique_ptr<Aws::SQS::SQSClient> sqs_client(const Account& account, std::string region,
                                                const std::string& queue_url) {
  const ClientSettings& settings = account.settings();
  std::string endpoint = settings.queue_endpoint;
  const std::string host = queue_url.empty() ? "" : Aws::Http::URI(queue_url).GetAuthority();
  if (host.contains(".amazonaws.com")) {
    // [….]sqs[-fips].REGION.…, or the older REGION.queue.amazonaws.com.
    const size_t service = host.find("sqs");
    const size_t start = service == std::string::npos ? 0 : host.find('.', service) + 1;
    if (region.empty() && !host.starts_with("queue.")) region = host.substr(start, host.find('.', start) - start);
  } else if (endpoint.empty() && !host.empty()) {
    endpoint = queue_url.substr(0, queue_url.find('/', queue_url.find(host)));
  }
  // An emulator of S3 is never followed by a request to Amazon.
  if (endpoint.empty() && !settings.endpoint.contains(".amazonaws.com")) endpoint = settings.endpoint;
  const Aws::SQS::SQSClientConfiguration config(account.configuration(endpoint, region, settings.timeout + kLongPoll));
  return std::make_unique<Aws::SQS::SQSClient>(account.credentials(), nullptr, config);
}

}  // namespace freshet::aws

freshet::QueueClient* freshet::freshet_open_queue(const ClientSettings& settings, const std::string& queue) {
  return new aws::SqsQueue(settings, queue);
}
