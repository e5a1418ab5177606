// A bucket's rules can only be replaced as a whole. They are edited as the XML that S3 sent, since the SDK's model of
// them drops what it does not know, and that would remove others' settings.

#include <aws/core/utils/json/JsonSerializer.h>
#include <aws/core/utils/xml/XmlSerializer.h>
#include <aws/s3/S3Client.h>
#include <aws/s3/model/GetBucketNotificationConfigurationRequest.h>
#include <aws/s3/model/HeadBucketRequest.h>
#include <aws/s3/model/PutBucketNotificationConfigurationRequest.h>
#include <aws/sqs/SQSClient.h>
#include <aws/sqs/model/CreateQueueRequest.h>
#include <aws/sqs/model/DeleteQueueRequest.h>
#include <aws/sqs/model/GetQueueAttributesRequest.h>
#include <aws/sqs/model/GetQueueUrlRequest.h>
#include <aws/sqs/model/SetQueueAttributesRequest.h>

#include <sstream>

#include "engine/base/formatted.h"
#include "engine/base/text.h"
#include "engine/io/cloud/s3/aws.h"

namespace freshet::aws {
namespace {

namespace model = Aws::S3::Model;
namespace sqs = Aws::SQS::Model;
using Aws::Utils::Xml::XmlDocument;
using Aws::Utils::Xml::XmlNode;
using Client = const Aws::S3::S3Client&;

/// Null if `parent` is.
XmlNode child(XmlNode parent, const char* name) { return parent.IsNull() ? parent : parent.FirstChild(name); }
std::string text_of(XmlNode node) { return node.IsNull() ? "" : Aws::Utils::Xml::DecodeEscapedXmlText(node.GetText()); }

BucketRule rule_of(const XmlNode& node) {
  BucketRule rule{.id = text_of(child(node, "Id")), .on_creation = false};
  for (const char* kind : {"Queue", "Topic", "CloudFunction"}) rule.target += text_of(child(node, kind));
  if (node.GetName() == "EventBridgeConfiguration") rule.target = "EventBridge";
  for (XmlNode event = child(node, "Event"); !event.IsNull(); event = event.NextNode("Event")) {
    rule.on_creation |= text_of(event).starts_with("s3:ObjectCreated");
  }
  for (XmlNode filter = child(child(child(node, "Filter"), "S3Key"), "FilterRule"); !filter.IsNull();
       filter = filter.NextNode("FilterRule")) {
    const bool is_prefix = equals_ignoring_case(text_of(child(filter, "Name")), "prefix");
    (is_prefix ? rule.prefix : rule.suffix) = text_of(child(filter, "Value"));
  }
  return rule;
}

void copy_into(XmlNode parent, const XmlNode& node) {
  XmlNode copy = parent.CreateChildElement(node.GetName());
  if (node.FirstChild().IsNull() && !text_of(node).empty()) copy.SetText(text_of(node));
  for (XmlNode inner = node.FirstChild(); !inner.IsNull(); inner = inner.NextNode()) copy_into(copy, inner);
}

class RulesRequest final : public model::PutBucketNotificationConfigurationRequest {
 public:
  explicit RulesRequest(std::string xml) : xml_(std::move(xml)) {}
  Aws::String SerializePayload() const override { return xml_; }

 private:
  std::string xml_;
};

class S3Notifications final : public NotificationClient {
 public:
  explicit S3Notifications(const ClientSettings& settings) : s3_(settings) {}

  std::vector<BucketRule> rules() override {
    std::vector<BucketRule> found;
    for_each_rule([&](const XmlNode& node) { found.push_back(rule_of(node)); });
    return found;
  }

  void add_rule(const BucketRule& rule) override {
    XmlDocument document = rules_without(rule.id);
    XmlNode added = document.GetRootElement().CreateChildElement("QueueConfiguration");
    added.CreateChildElement("Id").SetText(rule.id);
    added.CreateChildElement("Queue").SetText(rule.target);
    added.CreateChildElement("Event").SetText("s3:ObjectCreated:*");
    if (!rule.prefix.empty()) {
      XmlNode filter = added.CreateChildElement("Filter").CreateChildElement("S3Key").CreateChildElement("FilterRule");
      filter.CreateChildElement("Name").SetText("prefix");
      filter.CreateChildElement("Value").SetText(rule.prefix);
    }
    store(document, false);
  }

  void remove_rule(const std::string& id) override { store(rules_without(id), true); }

  std::string find_queue(const std::string& name) override {
    return s3_.account().result_of(queues().GetQueueUrl(sqs::GetQueueUrlRequest().WithQueueName(name))).GetQueueUrl();
  }

  std::string create_queue(const std::string& name) override {
    return s3_.account().result_of(queues().CreateQueue(sqs::CreateQueueRequest().WithQueueName(name))).GetQueueUrl();
  }

  std::string admit_bucket(const std::string& queue_url) override {
    constexpr auto kArn = sqs::QueueAttributeName::QueueArn;
    const auto asking = sqs::GetQueueAttributesRequest().WithQueueUrl(queue_url).AddAttributeNames(kArn);
    auto attributes = s3_.account().result_of(queues().GetQueueAttributes(asking)).GetAttributes();
    const std::string& arn = attributes[kArn];
    const std::string bucket_arn = formatted("{}:s3:::{}", arn.substr(0, arn.find(":sqs:")), s3_.bucket());
    std::string policy = R"({"Version":"2012-10-17","Statement":[{"Effect":"Allow","Action":"sqs:SendMessage",)"
                         R"("Principal":{"Service":"s3.amazonaws.com"},"Resource":)";
    append_json_string(policy, arn);
    append_json_string(policy += R"(,"Condition":{"ArnLike":{"aws:SourceArn":)", bucket_arn);
    s3_.account().result_of(
        queues().SetQueueAttributes(sqs::SetQueueAttributesRequest().WithQueueUrl(queue_url).AddAttributes(
            sqs::QueueAttributeName::Policy, policy + "}}}]}")));
    return arn;
  }

  void delete_queue(const std::string& queue_url) override {
    s3_.account().result_of(queues().DeleteQueue(sqs::DeleteQueueRequest().WithQueueUrl(queue_url)));
  }

 private:
  void for_each_rule(const std::function<void(const XmlNode&)>& take) {
    std::stringbuf reply;
    model::GetBucketNotificationConfigurationRequest request;
    request.SetBucket(s3_.bucket());
    request.SetResponseStreamFactory([&] { return Aws::New<Aws::IOStream>("freshet", &reply); });
    s3_.make([&](Client client) { return client.GetBucketNotificationConfiguration(request); });
    const XmlDocument document = XmlDocument::CreateFromXmlString(reply.str());
    if (!document.WasParseSuccessful() || document.GetRootElement().GetName() != "NotificationConfiguration") {
      throw Refusal(200, "", "the reply is not the bucket's rules");
    }
    for (XmlNode node = document.GetRootElement().FirstChild(); !node.IsNull(); node = node.NextNode()) take(node);
  }

  XmlDocument rules_without(const std::string& id) {
    XmlDocument document = XmlDocument::CreateWithRootNode("NotificationConfiguration");
    document.GetRootElement().SetAttributeValue("xmlns", "http://s3.amazonaws.com/doc/2006-03-01/");
    for_each_rule([&](const XmlNode& node) {
      if (rule_of(node).id != id) copy_into(document.GetRootElement(), node);
    });
    return document;
  }

  /// S3 tries each rule's target unless `unchecked`, and one that another has broken would keep ours from going.
  void store(const XmlDocument& document, bool unchecked) {
    RulesRequest request(document.ConvertToString());
    request.SetBucket(s3_.bucket());
    request.SetNotificationConfiguration(model::NotificationConfiguration());
    if (unchecked) request.SetSkipDestinationValidation(true);
    s3_.make([&](Client client) { return client.PutBucketNotificationConfiguration(request); });
  }

  /// A bucket sends only to queues of its own region, which even a refusal names.
  Aws::SQS::SQSClient& queues() {
    if (queues_) return *queues_;
    try {
      s3_.make([&](Client client) { return client.HeadBucket(model::HeadBucketRequest().WithBucket(s3_.bucket())); });
    } catch (const Refusal& refusal) {
      if (refusal.status != 403 && refusal.status != 404) throw;
    }
    return *(queues_ = sqs_client(s3_.account(), s3_.region(), {}));
  }

  RegionalS3 s3_;
  std::unique_ptr<Aws::SQS::SQSClient> queues_;
};

}  // namespace
}  // namespace freshet::aws

freshet::NotificationClient* freshet::freshet_open_notifications(const ClientSettings& settings) {
  return new aws::S3Notifications(settings);
}
