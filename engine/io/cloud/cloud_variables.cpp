#include "engine/io/cloud/cloud_variables.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <ranges>

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/io/paths.h"

namespace freshet {
namespace {

constexpr auto kVariablePrefixes =
    std::to_array<std::string_view>({"AWS_", "AZURE_", "GOOGLE_", "CLOUD_STORAGE_", "STORAGE_EMULATOR_", "PUBSUB_"});

enum class Subject { aws_identity, aws_region, azure_identity };

struct Givable {
  std::string_view name;
  Subject subject;
};

constexpr auto kGivable = std::to_array<Givable>({{"AWS_ACCESS_KEY_ID", Subject::aws_identity},
                                                  {"AWS_SECRET_ACCESS_KEY", Subject::aws_identity},
                                                  {"AWS_SESSION_TOKEN", Subject::aws_identity},
                                                  {"AWS_SKIP_SIGNATURE", Subject::aws_identity},
                                                  {"AWS_REGION", Subject::aws_region},
                                                  {"AWS_DEFAULT_REGION", Subject::aws_region},
                                                  {"AZURE_STORAGE_CONNECTION_STRING", Subject::azure_identity},
                                                  {"AZURE_STORAGE_ACCOUNT_KEY", Subject::azure_identity},
                                                  {"AZURE_STORAGE_KEY", Subject::azure_identity},
                                                  {"AZURE_STORAGE_SAS_TOKEN", Subject::azure_identity},
                                                  {"AZURE_STORAGE_ACCOUNT_NAME", Subject::azure_identity},
                                                  {"AZURE_STORAGE_ACCOUNT", Subject::azure_identity}});

CloudVariables clouds_environment() {
  CloudVariables found;
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const size_t equals = text.find('=');
    const auto is_prefix = [&](std::string_view prefix) { return text.starts_with(prefix); };
    if (equals != std::string_view::npos && std::ranges::any_of(kVariablePrefixes, is_prefix)) {
      found.emplace(text.substr(0, equals), text.substr(equals + 1));
    }
  }
  return found;
}

}  // namespace

CloudVariables with_environment(const CloudVariables& given) {
  if (first_variable(given, {"AWS_ACCESS_KEY_ID"}).empty() !=
      first_variable(given, {"AWS_SECRET_ACCESS_KEY"}).empty()) {
    fail(Exit::usage, "give AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY together");
  }
  CloudVariables all = clouds_environment();
  for (const std::string& name : given | std::views::keys) {
    const auto* known = std::ranges::find(kGivable, name, &Givable::name);
    if (known == kGivable.end()) {
      fail(Exit::usage, "{} cannot be given for one call; set it in the environment, or give {}", excerpt(name),
           comma_list(kGivable, &Givable::name));
    }
    for (const Givable& other : kGivable) {
      if (other.subject == known->subject) all.erase(std::string(other.name));
    }
  }
  all.insert(given.begin(), given.end());
  return all;
}

bool can_be_given(std::string_view name) { return std::ranges::contains(kGivable, name, &Givable::name); }

std::string first_variable(const CloudVariables& variables, std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (const auto found = variables.find(name); found != variables.end() && !found->second.empty())
      return found->second;
  }
  return {};
}

std::string azure_account_of(const CloudVariables& variables) {
  const std::string connection = first_variable(variables, {"AZURE_STORAGE_CONNECTION_STRING"});
  const auto field = [&](std::string_view start) {
    for (const auto part : std::views::split(connection, ';')) {
      if (const std::string_view text(part); text.starts_with(start)) return text.substr(start.size());
    }
    return std::string_view();
  };
  if (const std::string_view name = field("AccountName="); !name.empty()) return std::string(name);
  // One with a signature has only addresses. An emulator's ends with the account.
  const std::string_view address = field("BlobEndpoint=");
  if (const size_t end = address.find(".blob."); end != std::string_view::npos)
    return std::string(name_part(address.substr(0, end)));
  std::string name = first_variable(variables, {"AZURE_STORAGE_ACCOUNT_NAME", "AZURE_STORAGE_ACCOUNT"});
  return name.empty() ? std::string(name_part(address)) : name;
}

}  // namespace freshet
