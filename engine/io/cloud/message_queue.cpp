#include "engine/io/cloud/message_queue.h"

#include <ranges>

#include "engine/base/background.h"
#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/io/cloud/bucket.h"
#include "engine/io/cloud/cloud_settings.h"
#include "engine/io/cloud/notifications.h"

namespace freshet {

MessageQueue::MessageQueue(const ObjectLocation& source, std::string name, const std::string& region)
    : name_(std::move(name)) {
  if (source.cloud == Cloud::s3 && !name_.contains(':')) name_ = find_queue(source, name_);
  if (name_.empty())
    fail(Exit::usage, "give the queue that gets the events of {} with --queue", printable(source.url()));
  const bool is_url = source.cloud == Cloud::s3 || name_.contains(':');
  if (is_url && source.cloud != Cloud::gcs) name_ = checked_url(name_, "--queue");
  ClientSettings settings = client_settings(source);
  settings.queue_region = region;
  if (!settings.endpoint.empty() && settings.queue_endpoint.empty() && (!is_url || source.cloud == Cloud::gcs)) {
    fail(Exit::usage, "the store has an endpoint of its own, so the queue needs one too: give --endpoint {}=URL",
         source.cloud == Cloud::gcs ? "pubsub" : "azure-queue");
  }
  requests_ = std::make_unique<Requests>(source.cloud, "queue", settings.queue_endpoint);
  const auto open = cloud_entry<decltype(freshet_open_queue)>(source.cloud, "freshet_open_queue");
  client_.reset(open(settings, name_));
}

std::vector<QueueMessage> MessageQueue::receive() {
  std::vector<QueueMessage> messages;
  requests_->make("read the queue", name_, [&](bool) {
    try {
      if (!stopped_) messages = client_->receive();
    } catch (const Refusal&) {
      if (!stopped_) throw;
    }
  });
  return messages;
}

void MessageQueue::stop_receiving() {
  stopped_ = true;
  client_->stop_receiving();
}

void MessageQueue::remove(std::span<const std::string> receipts) {
  const auto batches = receipts | std::views::chunk(client_->batch_size());
  for_each_in_flight(batches.size(), kRequestsInFlight / 2, [&](size_t batch) {
    requests_->make("delete messages from", name_, [&](bool) { client_->remove(batches[batch]); });
  });
}

}  // namespace freshet
