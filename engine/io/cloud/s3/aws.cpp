#include "engine/io/cloud/s3/aws.h"

#include <aws/core/Aws.h>
#include <aws/core/auth/AWSCredentialsProviderChain.h>
#include <aws/core/client/DefaultRetryStrategy.h>

namespace freshet::aws {
namespace {

constexpr unsigned kMostConnections = 512;
constexpr int64_t kLongestConnectMs = 5000;

std::shared_ptr<Aws::Auth::AWSCredentialsProvider> provider_for(const CloudVariables& variables) {
  // The SDK is never shut down: its threads and its statics end in no safe order.
  static std::once_flag started;
  std::call_once(started, [] { Aws::InitAPI({}); });
  if (first_variable(variables, {"AWS_SKIP_SIGNATURE"}) == "true") {
    return std::make_shared<Aws::Auth::AnonymousAWSCredentialsProvider>();
  }
  const std::string id = first_variable(variables, {"AWS_ACCESS_KEY_ID"});
  const std::string secret = first_variable(variables, {"AWS_SECRET_ACCESS_KEY"});
  if (id.empty() || secret.empty()) return std::make_shared<Aws::Auth::DefaultAWSCredentialsProviderChain>();
  return std::make_shared<Aws::Auth::SimpleAWSCredentialsProvider>(id, secret,
                                                                   first_variable(variables, {"AWS_SESSION_TOKEN"}));
}

}  // namespace

Account::Account(ClientSettings settings)
    : settings_(std::move(settings)), credentials_(provider_for(settings_.variables)) {}

Aws::Client::ClientConfiguration Account::configuration(const std::string& endpoint, const std::string& region,
                                                        Duration timeout) const {
  const std::string named =
      region.empty() ? first_variable(settings_.variables, {"AWS_DEFAULT_REGION", "AWS_REGION"}) : region;
  Aws::Client::ClientConfiguration config(Aws::Client::ClientConfigurationInitValues{.shouldDisableIMDS = true});
  if (!named.empty()) config.region = named;
  if (!endpoint.empty()) config.endpointOverride = endpoint;
  config.retryStrategy = std::make_shared<Aws::Client::DefaultRetryStrategy>(0);
  config.maxConnections = kMostConnections;
  config.requestTimeoutMs = std::chrono::ceil<std::chrono::milliseconds>(timeout).count();
  config.connectTimeoutMs = std::min(config.requestTimeoutMs, kLongestConnectMs);
  config.disableExpectHeader = true;
  config.allowSystemProxy = true;
  config.caFile = first_variable(settings_.variables, {"AWS_CA_BUNDLE"});
  // Other stores than Amazon's know few of its checksums, and TLS or the signature covers the body.
  config.checksumConfig.requestChecksumCalculation = Aws::Client::RequestChecksumCalculation::WHEN_REQUIRED;
  config.checksumConfig.responseChecksumValidation = Aws::Client::ResponseChecksumValidation::WHEN_REQUIRED;
  return config;
}

void Account::refuse(const Aws::Client::AWSError<Aws::Client::CoreErrors>& error) const {
  const bool was_cut = error.GetErrorType() == Aws::Client::CoreErrors::NETWORK_CONNECTION;
  const int status = was_cut ? 0 : std::max(static_cast<int>(error.GetResponseCode()), 0);
  if (status == 403 && credentials_->GetAWSCredentials().IsEmpty()) throw Refusal(status, Refusal::kNoCredentials, "");
  throw Refusal(status, error.GetExceptionName(), error.GetMessage());
}

}  // namespace freshet::aws
