#pragma once

// What this module's clients share.

#include <aws/core/auth/AWSCredentialsProvider.h>
#include <aws/core/client/AWSError.h>
#include <aws/core/client/ClientConfiguration.h>

#include <memory>
#include <mutex>
#include <string>

#include "engine/io/cloud/clients.h"

namespace Aws::S3 {
class S3Client;
}
namespace Aws::SQS {
class SQSClient;
}

namespace freshet::aws {

/// The settings and the credentials of some clients. Making one starts the SDK.
class Account {
 public:
  explicit Account(ClientSettings settings);

  const ClientSettings& settings() const { return settings_; }
  /// The settings' key, or else the usual chain, which is asked only when a request is signed.
  const std::shared_ptr<Aws::Auth::AWSCredentialsProvider>& credentials() const { return credentials_; }
  /// With no retries, and no look at the metadata service. An empty `region` is the variables' or the profile's.
  Aws::Client::ClientConfiguration configuration(const std::string& endpoint, const std::string& region,
                                                 Duration timeout) const;

  template <typename Outcome>
  auto result_of(Outcome outcome) const {
    if (!outcome.IsSuccess()) refuse(outcome.GetError());
    return outcome.GetResultWithOwnership();
  }

 private:
  [[noreturn]] void refuse(const Aws::Client::AWSError<Aws::Client::CoreErrors>& error) const;

  ClientSettings settings_;
  std::shared_ptr<Aws::Auth::AWSCredentialsProvider> credentials_;
};

/// An S3 client that moves to the bucket's region once a reply names it.
class RegionalS3 {
 public:
  explicit RegionalS3(ClientSettings settings) : account_(std::move(settings)) { move_to({}); }

  const Account& account() const { return account_; }
  const std::string& bucket() const { return account_.settings().location.bucket; }
  std::string region() const;

  /// The result of `call(client)`.
  template <typename Call>
  auto make(const Call& call) {
    const auto [client, used_region] = current();
    auto outcome = call(*client);
    if (!outcome.IsSuccess()) follow(outcome.GetError().GetResponseHeaders(), used_region);
    return account_.result_of(std::move(outcome));
  }

 private:
  std::pair<std::shared_ptr<const Aws::S3::S3Client>, std::string> current() const;
  void follow(const Aws::Http::HeaderValueCollection& headers, const std::string& used_region);
  void move_to(const std::string& region);

  Account account_;
  mutable std::mutex mutex_;
  std::string region_;
  std::shared_ptr<const Aws::S3::S3Client> client_;
};

/// `region` and `queue_url` may be empty. The URL decides what the rest leave open.
std::unique_ptr<Aws::SQS::SQSClient> sqs_client(const Account& account, std::string region,
                                                const std::string& queue_url);

}  // namespace freshet::aws
