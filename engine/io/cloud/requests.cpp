#include "engine/io/cloud/requests.h"

#include <algorithm>
#include <array>

#include "engine/base/error.h"
#include "engine/base/retry.h"
#include "engine/base/stages.h"
#include "engine/base/text.h"
#include "engine/io/cloud/cloud_settings.h"

namespace freshet {
namespace {

using namespace std::chrono_literals;

/// About twenty seconds of pauses. An endpoint that has never answered is more likely wrong than down.
constexpr int kMostTries = 12;
constexpr int kMostFirstTries = 6;
constexpr Duration kFirstPause = 50ms;
constexpr Duration kLongestPause = 5s;

struct CloudNames {
  std::string_view module;
  std::string_view credentials;
};

/// In the order of Cloud.
constexpr auto kClouds = std::to_array<CloudNames>(
    {{"s3", "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, AWS_PROFILE, or the machine's role"},
     {"azure",
      "AZURE_STORAGE_CONNECTION_STRING, AZURE_STORAGE_ACCOUNT_KEY, AZURE_STORAGE_SAS_TOKEN, or the Entra sign-in"},
     {"gcs", "GOOGLE_APPLICATION_CREDENTIALS, `gcloud auth application-default login`, or the machine's account"}});

bool has_code(const Refusal& refusal, std::initializer_list<std::string_view> codes) {
  return std::ranges::any_of(codes, [&](std::string_view code) { return refusal.code.ends_with(code); });
}

/// A URL's query may be a signature, and the text of a refused signature repeats the request's headers.
std::string safe_detail(const Refusal& refusal) {
  std::string detail = refusal.status == 0 ? "" : formatted("HTTP {}", refusal.status);
  if (!refusal.code.empty()) detail += (detail.empty() ? "" : " ") + excerpt(refusal.code);
  const int code = code_of(refusal);
  if (code == EKEYREJECTED || code == EACCES || code == ENXIO || code == ENOENT) return detail;
  std::string_view message = refusal.what();
  message = trim(message.substr(0, message.find_first_of("?\r\n")));
  if (!message.empty()) detail += (detail.empty() ? "" : ": ") + excerpt(message, 200);
  return detail;
}

}  // namespace

bool is_store_failure(int system_code) {
  return system_code == ENOTCONN || system_code == ENXIO || system_code == EKEYREJECTED;
}

int code_of(const Refusal& refusal) {
  const int status = refusal.status;
  if (status == 401 || has_code(refusal, {Refusal::kNoCredentials, "InvalidAccessKeyId", "SignatureDoesNotMatch",
                                          "ExpiredToken", "InvalidToken", "InvalidTokenId", "TokenRefreshRequired",
                                          "InvalidClientTokenId", "UnrecognizedClient", "UnrecognizedClientException",
                                          "AuthenticationFailed", "InvalidAuthenticationInfo"})) {
    return EKEYREJECTED;
  }
  if (has_code(refusal,
               {"NoSuchBucket", "ContainerNotFound", "NonExistentQueue", "QueueDoesNotExist", "QueueNotFound"})) {
    return ENXIO;
  }
  if (status == 501) return ENOTSUP;
  // A failure with a good status is a body that was cut short.
  if (status < 300 || status >= 500 || status == 408 || status == 429 ||
      has_code(refusal, {"ConditionalRequestConflict", "OperationAborted", "RequestTimeout", "IncompleteBody",
                         "RequestThrottled", "ThrottlingException", "PermanentRedirect"})) {
    return ENOTCONN;
  }
  if (status == 412 || status == 304 || has_code(refusal, {"BlobAlreadyExists"})) return EEXIST;
  if (has_code(refusal, {"RequestTimeTooSkewed", "InvalidObjectState"})) return EINVAL;
  if (status == 403 || has_code(refusal, {"AccessDenied", "AccessDeniedException"})) return EACCES;
  if (status == 404) return ENOENT;
  return status == 416 ? ERANGE : EINVAL;
}

void Requests::make(std::string_view action, std::string_view subject, const std::function<void(bool)>& attempt) {
  static const std::atomic<bool> never = false;
  const std::shared_ptr<const CloudSettings> settings = cloud_settings();
  const std::atomic<bool>& stop = settings->stop != nullptr ? *settings->stop : never;
  Backoff backoff(kFirstPause, kLongestPause);
  for (int tries = 1;; ++tries) {
    try {
      count_requests();
      attempt(tries > 1);
      has_answered_ = has_succeeded_ = true;
      return;
    } catch (const Refusal& given) {
      // Credentials that were found before are missing only while their own server is.
      const bool lacks_token = has_succeeded_ && given.code == Refusal::kNoCredentials;
      const Refusal refusal = lacks_token ? Refusal(0, "", "the credentials could not be renewed") : given;
      if (refusal.status != 0) has_answered_ = true;
      const bool may_retry = code_of(refusal) == ENOTCONN && tries < (has_answered_ ? kMostTries : kMostFirstTries);
      if (!may_retry || !sleep_unless_stopped(backoff.next(), stop)) report(action, subject, refusal, tries);
    }
  }
}

void Requests::report(std::string_view action, std::string_view subject, const Refusal& refusal, int tries) const {
  const int code = code_of(refusal);
  const std::string_view credentials = kClouds[std::to_underlying(cloud_)].credentials;
  const std::string server = endpoint_.empty() ? "the service" : endpoint_;
  std::string cause = "the request was refused";
  std::string advice;
  if (refusal.code == Refusal::kNoCredentials) {
    cause = "no credentials were found";
    advice = formatted("; they come from {}", credentials);
  } else if (code == EKEYREJECTED) {
    cause = "the credentials are wrong or have expired";
    advice = formatted("; check {}", credentials);
  } else if (code == ENXIO) {
    cause = formatted("the {} does not exist", cloud_ == Cloud::azure && noun_ == "bucket" ? "container" : noun_);
    advice = "; check its name";
  } else if (code == EACCES) {
    cause = "access is denied";
    advice = "; grant it to these credentials";
  } else if (code == ENOENT) {
    cause = "there is no such object";
  } else if (code == ENOTCONN) {
    cause = formatted("{} {} in {} {}", server, refusal.status == 0 ? "gave no answer" : "kept failing", tries,
                      tries == 1 ? "try" : "tries");
  }
  throw Error(Exit::failed,
              formatted("cannot {} {}: {} ({}){}", action, printable(subject), cause, safe_detail(refusal), advice),
              code);
}

ClientSettings client_settings(const ObjectLocation& location) {
  constexpr std::array kStores = {Service::s3, Service::azure, Service::gcs};
  constexpr std::array kQueues = {Service::sqs, Service::azure_queue, Service::pubsub};
  const auto cloud = std::to_underlying(location.cloud);
  const std::shared_ptr<const CloudSettings> settings = cloud_settings();
  return {.location = location,
          .endpoint = endpoint_of(kStores[cloud], *settings),
          .queue_endpoint = endpoint_of(kQueues[cloud], *settings),
          .timeout = settings->timeout,
          .variables = settings->variables};
}

std::string_view module_of(Cloud cloud) { return kClouds[std::to_underlying(cloud)].module; }

}  // namespace freshet
