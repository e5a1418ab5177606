#include "engine/io/cloud/azure/account.h"

#include <azure/core/base64.hpp>
#include <azure/core/exception.hpp>
#include <azure/identity/default_azure_credential.hpp>

#include "engine/base/error.h"

namespace freshet::azure {
namespace {

constexpr uint64_t kSlowBytesPerSecond = 256 * kKiB;

std::string address_of(std::string host, std::string_view service) {
  constexpr std::string_view kOurs = ".dfs.";
  if (const size_t at = host.find(kOurs); at != std::string::npos) host.replace(at, kOurs.size(), service);
  return "https://" + host;
}

void move_to(Azure::Core::Url& url, const std::string& endpoint) {
  if (endpoint.empty()) return;
  const auto signature = url.GetQueryParameters();
  url = Azure::Core::Url(endpoint);
  url.SetQueryParameters(signature);
}

}  // namespace

Account::Account(const ClientSettings& settings) try {
  const std::string name = settings.location.account();
  // A key or a signature is for the account that the variables name, and goes to no other.
  const std::string named = azure_account_of(settings.variables);
  const bool is_named = named.empty() || named == name;
  const auto secret = [&](std::initializer_list<const char*> variables) {
    return is_named ? first_variable(settings.variables, variables) : "";
  };
  const std::string connection = secret({"AZURE_STORAGE_CONNECTION_STRING"});
  std::string account_key = secret({"AZURE_STORAGE_ACCOUNT_KEY", "AZURE_STORAGE_KEY"});
  std::string signature = account_key.empty() ? secret({"AZURE_STORAGE_SAS_TOKEN"}) : "";
  if (!connection.empty()) {
    auto parts = Azure::Storage::_internal::ParseConnectionString(connection);
    blobs = std::move(parts.BlobServiceUrl);
    queues = std::move(parts.QueueServiceUrl);
    account_key = parts.AccountKey;
  } else {
    if (!signature.empty() && !signature.starts_with('?')) signature.insert(0, "?");
    blobs = Azure::Core::Url(address_of(settings.location.host, ".blob.") + signature);
    queues = Azure::Core::Url(address_of(settings.location.host, ".queue.") + signature);
  }
  move_to(blobs, settings.endpoint);
  move_to(queues, settings.queue_endpoint);
  if (!account_key.empty()) {
    Azure::Core::Convert::Base64Decode(account_key);
    key = std::make_shared<Azure::Storage::StorageSharedKeyCredential>(name, account_key);
  } else if (blobs.GetQueryParameters().empty() && blobs.GetScheme() == "https") {
    tokens = std::make_shared<Azure::Identity::DefaultAzureCredential>();
  }
} catch (const std::exception&) {
  fail(Exit::usage,
       "the Azure credentials are malformed; check AZURE_STORAGE_CONNECTION_STRING, AZURE_STORAGE_ACCOUNT_KEY and "
       "AZURE_STORAGE_SAS_TOKEN");
}

Azure::Core::Context deadline(Duration timeout, uint64_t bytes) {
  const auto allowed =
      std::chrono::ceil<std::chrono::milliseconds>(timeout) + std::chrono::seconds(bytes / kSlowBytesPerSecond);
  return Azure::Core::Context().WithDeadline(std::chrono::system_clock::now() + allowed);
}

void refuse() {
  try {
    throw;
  } catch (const Refusal&) {
    throw;
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const Azure::Core::RequestFailedException& error) {
    const auto status = static_cast<int>(error.StatusCode);
    const std::string_view words = error.Message.empty() ? error.ReasonPhrase : error.Message;
    // Azurite gives a wrong key the code for a denial.
    if (words.starts_with("Server failed to authenticate")) throw Refusal(status, "AuthenticationFailed", "");
    throw Refusal(status, error.ErrorCode, status == 0 ? error.what() : std::string(words));
  } catch (const Azure::Core::Credentials::AuthenticationException&) {
    throw Refusal(401, Refusal::kNoCredentials, "");
  } catch (const std::exception& error) {
    throw Refusal(0, "", error.what());  // A deadline, or a reply that was cut short.
  }
}

}  // namespace freshet::azure
