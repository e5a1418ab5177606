#include "engine/io/cloud/cloud_settings.h"

#include <algorithm>
#include <array>
#include <ranges>

#include "engine/base/error.h"

namespace freshet {
namespace {

struct ServiceNames {
  std::string_view name;
  std::array<const char*, 2> variables;
};

/// In the order of Service.
constexpr auto kServices =
    std::to_array<ServiceNames>({{"s3", {"AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"}},
                                 {"azure", {"AZURE_STORAGE_ENDPOINT", "AZURE_ENDPOINT"}},
                                 {"gcs", {"CLOUD_STORAGE_EMULATOR_ENDPOINT", "STORAGE_EMULATOR_HOST"}},
                                 {"sqs", {"AWS_ENDPOINT_URL_SQS", ""}},
                                 {"azure-queue", {"AZURE_STORAGE_QUEUE_ENDPOINT", ""}},
                                 {"pubsub", {"PUBSUB_EMULATOR_HOST", ""}}});

/// The service's name, which is empty for a bare URL, and the URL.
std::pair<std::string_view, std::string_view> split_endpoint(std::string_view text) {
  const size_t equals = text.find('=');
  if (equals >= text.find(':')) return {{}, text};
  return {text.substr(0, equals), text.substr(equals + 1)};
}

std::string given_endpoint(const CloudSettings& settings, std::string_view service) {
  for (const std::string& text : settings.endpoints | std::views::reverse) {
    if (const auto [name, url] = split_endpoint(text); name == service)
      return checked_url(std::string(url), "--endpoint");
  }
  return {};
}

CallContext context_under(CloudSettings settings) {
  for (const std::string& text : settings.endpoints) {
    const auto [name, url] = split_endpoint(text);
    if (!name.empty() && !std::ranges::contains(kServices, name, &ServiceNames::name)) {
      fail(Exit::usage, "--endpoint takes URL or SERVICE=URL, for s3, azure, gcs, sqs, azure-queue or pubsub");
    }
    checked_url(std::string(url), "--endpoint");
  }
  settings.variables = with_environment(settings.variables);
  CallContext context = call_context();
  context.clouds = std::make_shared<CloudSettings>(std::move(settings));
  return context;
}

}  // namespace

std::string checked_url(std::string url, std::string_view what) {
  if (!(url.starts_with("http://") || url.starts_with("https://")) ||
      url.find_first_of("@?# \r\n") != std::string::npos) {
    fail(Exit::usage, "{} must be an http:// or https:// URL with no credentials or query", what);
  }
  while (url.ends_with('/')) url.pop_back();
  return url;
}

CloudScope::CloudScope(CloudSettings settings) : context_(context_under(std::move(settings))) {}

std::shared_ptr<const CloudSettings> cloud_settings() {
  return call_context().clouds ? call_context().clouds : context_under({}).clouds;
}

std::string endpoint_of(Service service, const CloudSettings& settings) {
  const auto& [name, variables] = kServices[std::to_underlying(service)];
  std::string url = given_endpoint(settings, name);
  if (url.empty() && service <= Service::gcs) url = given_endpoint(settings, {});
  if (!url.empty()) return url;
  for (const char* variable : variables) {
    url = first_variable(settings.variables, {variable});
    // Emulators are named by host and port.
    if (!url.empty()) return checked_url(url.contains("://") ? url : "http://" + url, variable);
  }
  return {};
}

}  // namespace freshet
