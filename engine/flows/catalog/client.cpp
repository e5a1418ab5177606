#include "engine/flows/catalog/client.h"

#include <algorithm>
#include <set>

#include "engine/base/environment.h"
#include "engine/base/module.h"
#include "engine/base/text.h"
#include "engine/base/url_text.h"
#include "engine/connectors/secrets.h"
#include "engine/connectors/web_call.h"
#include "engine/ingest/execute.h"
#include "engine/io/cloud/cloud_settings.h"
#include "engine/io/file_input.h"

namespace freshet::unity {
namespace {

constexpr size_t kShownMessageBytes = 400;
/// Of a reply, whose copies are made by recursion.
constexpr int kDeepestReply = 1000;

bool is_shallow(const Json& value, int levels) {
  return !value.is_structured() ||
         (levels > 0 && std::ranges::all_of(value, [&](const Json& inner) { return is_shallow(inner, levels - 1); }));
}

Json parse_reply(const std::string& text) {
  Json body = Json::parse(text, nullptr, false);
  if (!body.is_object() || !is_shallow(body, kDeepestReply)) body = nullptr;
  return body;
}

}  // namespace

const Json& value_at(const Json& object, const char* key) {
  static const Json absent;
  const auto found = object.find(key);
  return found == object.end() ? absent : *found;
}

Json array_at(const Json& object, const char* key) {
  return value_at(object, key).is_array() ? value_at(object, key) : Json::array();
}

std::string text_at(const Json& object, const char* key) {
  return value_at(object, key).is_string() ? value_at(object, key).get<std::string>() : "";
}

std::string in_url(std::string_view text) { return percent_encode_all_but(text, "-._~"); }

const Json& Answer::checked() const {
  if (!is_good()) fail("{}", account);
  return body;
}

Client::Client(const CatalogSettings& settings, Progress& progress)
    : settings_(settings), progress_(progress), root_(checked_url(catalog_url(settings), "the catalog's address")) {}

/// Read for each request, so that a file may be renewed while a flow follows.
std::string Client::token() const {
  if (!settings_.token_file.empty()) {
    std::string text = read_whole_file(settings_.token_file);
    return text.erase(text.find_last_not_of(" \r\n") + 1);
  }
  if (settings_.token_variable.empty()) return environment_value({"UNITY_CATALOG_TOKEN"});
  std::string text = environment_value({settings_.token_variable.c_str()});
  // It is not named, in case the token itself was given.
  if (text.empty()) fail(Exit::usage, "the variable that --catalog-token-env names is not set, or is empty");
  return text;
}

Answer Client::ask(const char* method, const std::string& path, const Json& body) const {
  const WebCall call{method, formatted("{}/{}", root_, path), token(),
                     body.is_null() ? "" : body.dump(-1, ' ', false, Json::error_handler_t::replace)};
  Secrets secrets("");
  secrets.add(call.bearer_token);
  WebAnswer reply;
  try {
    module_entry<WebCallEntry>("rest", "freshet_web_call", "reach the catalog")(call, progress_, reply);
  } catch (const Error& error) {
    if (progress_.stop) throw Stopped();
    throw Error(error.exit(), secrets.struck(formatted("cannot reach the catalog: {}", error.what())),
                error.system_code());
  }

  Answer answer{reply.status, parse_reply(reply.body)};
  // The API for Delta clients wraps its errors.
  const Json& fault = answer.body.contains("error") ? answer.body.at("error") : answer.body;
  const std::string message = excerpt(secrets.struck(text_at(fault, "message")), kShownMessageBytes);
  answer.account =
      formatted("the catalog answers {} {} with status {}{}{}", method, call.url.substr(0, call.url.find('?')),
                reply.status, message.empty() ? "" : ": ", message);
  if (reply.is_for_now) throw Error(Exit::failed, answer.account, EAGAIN);
  if (reply.status == 401) {
    fail("{}; give a valid token in UNITY_CATALOG_TOKEN, or by --catalog-token-file", answer.account);
  }
  return answer;
}

std::optional<Json> Client::find(const std::string& path) const {
  const Answer answer = ask("GET", path);
  if (answer.body.is_null() && answer.status != 403) {
    fail("{}, and not with JSON: check that this is Unity Catalog's address", answer.account);
  }
  return answer.status == 404 ? std::nullopt : std::make_optional<Json>(answer.checked());
}

Json Client::list(const std::string& path, const char* key) const {
  Json all = Json::array();
  std::set<std::string> seen;
  for (std::string page; seen.insert(page).second;) {
    const std::string more =
        page.empty() ? "" : formatted("{}page_token={}", path.contains('?') ? '&' : '?', in_url(page));
    const Answer answer = ask("GET", path + more);
    // A server that lacks the call answers without JSON. Any other 404 does not say that the list is empty.
    if (answer.status == 404 && answer.body.is_null() && page.empty()) break;
    for (Json& item : array_at(answer.checked(), key)) all.push_back(std::move(item));
    page = text_at(answer.body, "next_page_token");
  }
  return all;
}

}  // namespace freshet::unity
