#pragma once

// What each cloud's module offers: its SDK behind the same few calls. A call makes its request once, from any thread,
// and throws Refusal if that fails. Retries and messages are in requests.h, for all of them.

#include <cstdint>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "engine/base/buffer.h"
#include "engine/base/module.h"
#include "engine/base/units.h"
#include "engine/io/cloud/cloud_variables.h"
#include "engine/io/cloud/location.h"

namespace freshet {

class Refusal : public std::runtime_error {
 public:
  /// The code for a failure to find any credentials.
  static constexpr const char* kNoCredentials = "NoCredentials";

  Refusal(int http_status, std::string service_code, const std::string& message)
      : std::runtime_error(message), status(http_status), code(std::move(service_code)) {}

  /// 0 if no reply came.
  int status;
  /// Such as `NoSuchBucket`.
  std::string code;
};

struct ClientSettings {
  ObjectLocation location;
  /// Empty for the vendor's own.
  std::string endpoint;
  std::string queue_endpoint;
  std::string queue_region;
  Duration timeout{};
  CloudVariables variables;

  bool operator==(const ClientSettings&) const = default;
};

struct ObjectInfo {
  uint64_t size = 0;
  int64_t modified_seconds = 0;
  /// Names this version: an ETag without its quotes, or a generation.
  std::string tag;
};

struct ObjectEntry {
  std::string key;
  ObjectInfo info;
};

struct ListRequest {
  std::string prefix;
  /// Whether what lies past the next '/' is given as one folder.
  bool by_folder = false;
  /// Only for a store that `lists_in_order`: the first page starts past this key.
  std::string after;
  std::string token;
};

struct ObjectPage {
  std::vector<ObjectEntry> objects;
  /// Whole prefixes, ending in '/'.
  std::vector<std::string> folders;
  /// Empty on the last page. Others may have nothing on them.
  std::string token;
};

struct ObjectPiece {
  /// Of the whole object.
  ObjectInfo info;
  Buffer bytes;
};

/// What must be under a key for a write to happen. By default anything may.
struct Condition {
  bool absent = false;
  std::string tag;
};

/// One object, sent in parts that are numbered from 0 and started in that order. Several may be on their way at once.
/// All but the last are a multiple of 256 KiB, and at least 5 MiB.
class UploadClient {
 public:
  virtual ~UploadClient() = default;
  virtual void put_part(size_t number, std::string_view bytes) = 0;
  virtual void complete() = 0;
  virtual void abort() = 0;
};

class BucketClient {
 public:
  virtual ~BucketClient() = default;

  /// Whether keys come in the order of their bytes, so that a listing may be cut into ranges.
  virtual bool lists_in_order() const = 0;
  /// Whether an object can be seen while it is being written.
  virtual bool shows_unfinished() const { return false; }

  virtual ObjectPage list(const ListRequest& request) = 0;
  virtual ObjectInfo head(const std::string& key) = 0;
  /// Up to `length` bytes. With a `tag`, of that version only.
  virtual ObjectPiece get(const std::string& key, uint64_t offset, uint64_t length, const std::string& tag) = 0;
  /// Returns the new tag.
  virtual std::string put(const std::string& key, std::string_view bytes, const Condition& condition) = 0;
  virtual void remove(const std::string& key, const std::string& tag) = 0;
  virtual std::unique_ptr<UploadClient> start_upload(const std::string& key) = 0;
};

struct QueueMessage {
  /// The same at each delivery.
  std::string id;
  std::string receipt;
  std::string body;
};

class QueueClient {
 public:
  virtual ~QueueClient() = default;

  /// Waits a while for some messages, which the queue then hides for a while.
  virtual std::vector<QueueMessage> receive() = 0;
  /// Makes each `receive`, now and later, end within a second or two.
  virtual void stop_receiving() = 0;
  /// The most receipts that `remove` takes.
  virtual size_t batch_size() const = 0;
  /// A receipt that is out of date is no failure.
  virtual void remove(std::span<const std::string> receipts) = 0;
};

/// One of an S3 bucket's notification rules.
struct BucketRule {
  std::string id;
  /// An ARN, or "EventBridge".
  std::string target;
  /// Form-encoded, as S3 has them.
  std::string prefix;
  std::string suffix;
  bool on_creation = true;
};

/// Sets up an S3 bucket's events. Each change leaves the bucket's other rules as they are, and may be made twice.
class NotificationClient {
 public:
  virtual ~NotificationClient() = default;

  virtual std::vector<BucketRule> rules() = 0;
  virtual void add_rule(const BucketRule& rule) = 0;
  virtual void remove_rule(const std::string& id) = 0;

  /// Its URL, in the bucket's region.
  virtual std::string find_queue(const std::string& name) = 0;
  virtual std::string create_queue(const std::string& name) = 0;
  /// Lets the bucket send to the queue, and returns the queue's ARN.
  virtual std::string admit_bucket(const std::string& queue_url) = 0;
  virtual void delete_queue(const std::string& queue_url) = 0;
};

// The modules' entries. The caller owns the results. Only S3's has the last.
FRESHET_ENTRY BucketClient* freshet_open_bucket(const ClientSettings& settings);
FRESHET_ENTRY QueueClient* freshet_open_queue(const ClientSettings& settings, const std::string& queue);
FRESHET_ENTRY NotificationClient* freshet_open_notifications(const ClientSettings& settings);

}  // namespace freshet
