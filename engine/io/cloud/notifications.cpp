#include "engine/io/cloud/notifications.h"

#include <xxhash.h>

#include <algorithm>

#include "engine/base/ascii.h"
#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/base/url_text.h"
#include "engine/io/cloud/requests.h"

namespace freshet {
namespace {

constexpr std::string_view kOurStart = "freshet-";
/// A queue's name has at most 80.
constexpr size_t kBucketBytesInName = 48;

/// One source's bucket and queue, with their requests retried.
class Site {
 public:
  explicit Site(const ObjectLocation& source)
      : settings_(client_settings(source)), url_(source.url()), requests_(Cloud::s3, "bucket", settings_.endpoint) {
    if (source.cloud != Cloud::s3) {
      fail(Exit::usage, "only S3's notifications can be managed; the manual gives the set-up for Azure and GCS");
    }
    client_.reset(
        cloud_entry<decltype(freshet_open_notifications)>(Cloud::s3, "freshet_open_notifications")(settings_));
    name = formatted("{}{}-{:016x}", kOurStart, source.bucket.substr(0, kBucketBytesInName),
                     XXH3_64bits(url_.data(), url_.size()));
    std::ranges::replace_if(name, [](char letter) { return !is_alphanumeric(letter); }, '-');
    if (!source.key.empty()) prefix = form_encode(source.key) + '/';
  }

  void request(std::string_view action, const std::function<void(NotificationClient&)>& call) {
    requests_.make(action, url_, [&](bool) { call(*client_); });
  }

  std::vector<BucketRule> rules() {
    std::vector<BucketRule> found;
    request("read the notification rules for", [&](NotificationClient& client) { found = client.rules(); });
    return found;
  }

  /// Empty if there is none.
  std::string queue_url(const std::string& queue) {
    std::string url;
    request("look for the queue of", [&](NotificationClient& client) {
      try {
        url = client.find_queue(queue);
      } catch (const Refusal& refusal) {
        if (code_of(refusal) != ENXIO) throw;
      }
    });
    return url;
  }

  bool overlaps(const BucketRule& rule) const {
    return rule.prefix.starts_with(prefix) || prefix.starts_with(rule.prefix);
  }

  /// Of the queue and of the rule.
  std::string name;
  std::string prefix;

 private:
  ClientSettings settings_;
  std::string url_;
  Requests requests_;
  std::unique_ptr<NotificationClient> client_;
};

}  // namespace

std::string set_up_notifications(const ObjectLocation& source, const ChangeGate& gate) {
  Site site(source);
  const std::vector<BucketRule> rules = site.rules();
  for (const BucketRule& rule : rules) {
    if (rule.id == site.name || !rule.on_creation || !site.overlaps(rule)) continue;
    fail(
        "the bucket's rule {} already sends new objects under '{}' to {}, and S3 allows no second rule for them; send "
        "them on to a queue through SNS or EventBridge, and give that with --queue",
        printable(rule.id), printable(rule.prefix), printable(rule.target));
  }
  const bool has_rule = std::ranges::contains(rules, site.name, &BucketRule::id);
  std::string url = site.queue_url(site.name);
  if (!url.empty() && has_rule) return url;

  if (url.empty() && gate(formatted("create the queue {}", site.name))) {
    site.request("create the queue for", [&](NotificationClient& client) { url = client.create_queue(site.name); });
  }
  BucketRule rule{.id = site.name, .prefix = site.prefix};
  if (gate(formatted("let the bucket {} send to the queue", source.bucket))) {
    site.request("set the queue's policy for",
                 [&](NotificationClient& client) { rule.target = client.admit_bucket(url); });
  }
  if (!has_rule && gate(formatted("add the rule {} for new objects under '{}', beside {}", site.name, site.prefix,
                                  counted(rules.size(), "other rule")))) {
    site.request("add the notification rule for", [&](NotificationClient& client) { client.add_rule(rule); });
  }
  return url;
}

void tear_down_notifications(const ObjectLocation& source, const ChangeGate& gate) {
  Site site(source);
  const std::vector<BucketRule> rules = site.rules();
  if (std::ranges::contains(rules, site.name, &BucketRule::id) &&
      gate(formatted("remove the rule {}, and keep {}", site.name, counted(rules.size() - 1, "other rule")))) {
    site.request("remove the notification rule for",
                 [&](NotificationClient& client) { client.remove_rule(site.name); });
  }
  if (const std::string url = site.queue_url(site.name); !url.empty() && gate(formatted("delete the queue {}", url))) {
    site.request("delete the queue of", [&](NotificationClient& client) { client.delete_queue(url); });
  }
}

std::vector<ListedRule> list_notifications(const ObjectLocation& source) {
  Site site(source);
  std::vector<ListedRule> listed;
  for (const BucketRule& rule : site.rules()) {
    if (!site.overlaps(rule)) continue;
    const bool is_ours = rule.id.starts_with(kOurStart) && rule.target.ends_with(':' + rule.id);
    listed.push_back({rule, is_ours, is_ours ? site.queue_url(rule.id) : ""});
  }
  return listed;
}

std::string find_queue(const ObjectLocation& source, const std::string& name) {
  Site site(source);
  std::string url = site.queue_url(name.empty() ? site.name : name);
  if (!url.empty()) return url;
  if (!name.empty()) fail("the queue {} does not exist in the bucket's region; give its URL", printable(name));
  fail("{} has no queue; make one with `freshet notifications setup {}`, or give yours with --queue",
       printable(source.url()), shell_word(source.url()));
}

}  // namespace freshet
