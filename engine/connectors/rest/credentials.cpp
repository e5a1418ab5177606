#include "engine/connectors/rest/credentials.h"

#include <simdutf.h>

#include <algorithm>

#include "engine/base/environment.h"
#include "engine/base/text.h"
#include "engine/connectors/rest/cursor.h"
#include "engine/connectors/rest/token_store.h"
#include "engine/io/file_input.h"

namespace freshet::rest {
namespace {

constexpr size_t kQuotedBytes = 400;
/// Longer than any secret, so that one which starts in the quoted part is found whole.
constexpr size_t kSearchedBytes = 64 * kKiB;
constexpr int64_t kLongestLifeSeconds = 86'400;

bool is_declared(const CredentialSource& source) { return !(source.text + source.variable + source.file).empty(); }

/// Empty if it is not there.
std::string read(const CredentialSource& source) {
  std::string value = source.text;
  std::string file = source.file;
  if (!source.variable.empty()) {
    value = environment_value({source.variable.c_str()});
    if (file.empty()) file = environment_value({(source.variable + "_FILE").c_str()});
  }
  if (value.empty() && !file.empty()) value = read_whole_file(file);
  return value.erase(value.find_last_not_of("\r\n") + 1);
}

std::string name_of(const CredentialSource& source, std::string_view otherwise) {
  return printable(!source.variable.empty() ? source.variable : !source.file.empty() ? source.file : otherwise);
}

std::string base64(const std::string& bytes) {
  std::string encoded(simdutf::base64_length_from_binary(bytes.size()), '\0');
  encoded.resize(simdutf::binary_to_base64(bytes.data(), bytes.size(), encoded.data()));
  return encoded;
}

}  // namespace

Credentials::Credentials(const ConnectorJob& job, const Description& description, const Url& base)
    : job_(job), base_(base), http_(description.limits, kMiB, job.progress, false), secrets_(job.address.shown) {
  for (const std::string& secret : job.address.secrets) conceal(secret);
  if (description.auth.empty()) {
    if ((job.address.user + job.address.password).empty()) return;
    fail(Exit::usage, "--api {} has no [[auth]] that says how to send credentials", printable(job.settings.api));
  }
  std::string ways;
  for (const Auth& auth : description.auth) {
    const std::string missing = take(auth);
    if (missing.empty()) return;
    ways.append(ways.empty() ? "" : "; or ").append(missing);
  }
  fail(Exit::usage, "--api {} needs credentials. Give {}. A variable NAME_FILE may name a file in place of NAME",
       printable(job.settings.api), ways);
}

std::string Credentials::take(const Auth& auth) {
  std::string missing;
  origin_.clear();
  const auto need = [&](const std::string& value, const std::string& name) {
    std::string& list = value.empty() ? missing : origin_;
    list.append(list.empty() ? "" : ", ").append(name);
  };
  const Address& address = job_.address;
  const bool is_basic = auth.kind == Auth::Kind::basic;
  user_ = is_basic && !address.user.empty() ? address.user : read(auth.user);
  secret_ = address.password.empty() ? read(auth.secret) : address.password;
  client_secret_ = read(auth.client_secret);
  if (auth.kind != Auth::Kind::bearer)
    need(user_, name_of(auth.user, is_basic ? "the user in the URL" : "`client_id`"));
  if (is_declared(auth.client_secret)) need(client_secret_, name_of(auth.client_secret, ""));
  // Some applications take a key as the user's name, and no password.
  if (is_basic && secret_.empty() && !is_declared(auth.secret) && auth.user.text.empty()) {
    conceal(user_);
  } else {
    need(secret_,
         name_of(address.password.empty() ? auth.secret : CredentialSource(), "--password-env or --password-file"));
  }
  conceal(secret_);
  conceal(client_secret_);
  auth_ = &auth;
  return missing;
}

void Credentials::conceal(std::string_view secret) {
  if (secret.empty()) return;
  std::string json;
  append_json_string(json, secret);
  json = json.substr(1, json.size() - 2);
  std::string with_escaped_slashes;
  for (const char c : json) with_escaped_slashes.append(c == '/' ? "\\" : "") += c;
  for (const std::string& spelling : {std::string(secret), url_escaped(secret), json, with_escaped_slashes}) {
    secrets_.add(spelling);
    job_.conceal(spelling);
  }
}

std::string Credentials::quoted(std::string_view text) const {
  std::string line = struck(text.substr(0, kSearchedBytes));
  std::ranges::replace_if(line, [](char c) { return c == '\n' || c == '\r' || c == '\t'; }, ' ');
  return excerpt(line, kQuotedBytes);
}

std::string Credentials::basic(std::string_view user, std::string_view password) {
  const std::string encoded = base64(formatted("{}:{}", user, password));
  conceal(encoded);
  return "Basic " + encoded;
}

void Credentials::sign(Request& request) {
  if (auth_ == nullptr) return;
  if (!auth_->parameter.empty()) return request.url.set_parameter(auth_->parameter, secret_);
  if (auth_->kind == Auth::Kind::oauth2 && std::chrono::steady_clock::now() >= renew_at_) fetch_token();
  request.headers.emplace_back(auth_->header, auth_->kind == Auth::Kind::basic    ? basic(user_, secret_)
                                              : auth_->kind == Auth::Kind::bearer ? auth_->prefix + secret_
                                                                                  : auth_->prefix + access_token_);
}

bool Credentials::renew() {
  if (auth_ == nullptr) return false;
  renew_at_ = {};
  // Another program may have put a new secret in the file.
  const std::string fresh = job_.address.password.empty() ? read(auth_->secret) : secret_;
  conceal(fresh);
  const bool has_changed = !fresh.empty() && std::exchange(secret_, fresh) != fresh;
  return has_changed || auth_->kind == Auth::Kind::oauth2;
}

void Credentials::fetch_token() {
  const std::string& named = auth_->token_url;
  const std::optional<Url> url = Url::of(named.starts_with('/') ? base_.origin + named : named);
  if (!url || (base_.origin.starts_with("https:") && !url->origin.starts_with("https:"))) {
    fail(Exit::usage, "`token_url` must be a path or an https URL");
  }
  Request request{.posts = true,
                  .url = *url,
                  .headers = {{"Accept", "application/json"}, {"Content-Type", "application/x-www-form-urlencoded"}},
                  .body = auth_->refreshes ? "grant_type=refresh_token" : "grant_type=client_credentials"};
  const auto add = [&](std::string_view name, std::string_view value) {
    if (!value.empty()) request.body += formatted("&{}={}", name, url_escaped(value));
  };
  std::optional<TokenStore> store;
  const std::string refresh_token = auth_->refreshes ? store.emplace(secret_, user_, job_.progress.stop).newest() : "";
  conceal(refresh_token);
  add("refresh_token", refresh_token);
  add("scope", auth_->scope);
  const std::string& client_secret = auth_->refreshes ? client_secret_ : secret_;
  if (auth_->client_in_header) {
    request.headers.emplace_back("Authorization", basic(url_escaped(user_), url_escaped(client_secret)));
  } else {
    add("client_id", user_);
    add("client_secret", client_secret);
  }

  const auto asked_at = std::chrono::steady_clock::now();
  const std::unique_ptr<Reply> reply = http_.send(request);
  const JsonView json = JsonView::of(reply->body.view());
  if (const std::string next = json.at("refresh_token").text(); store && !next.empty() && next != refresh_token) {
    conceal(next);
    store->keep(next);
  }
  access_token_ = json.at("access_token").text();
  conceal(access_token_);
  if (reply->status != 200 || access_token_.empty()) {
    // The rest of the body may hold tokens that we do not know of.
    const std::string cause = formatted("{} {}", json.at("error").text(), json.at("error_description").text());
    throw Error(Exit::failed,
                formatted("{} answered {} and gave no access token ({}); check {}", request.shown(), reply->status,
                          cause == " " ? "no reason given" : quoted(trim(cause)), origin_),
                Http::is_for_now(*reply) ? EAGAIN : 0);
  }
  const int64_t life = std::clamp<int64_t>(whole_part(json.at("expires_in").text()).value_or(kLongestLifeSeconds), 1,
                                           kLongestLifeSeconds);
  renew_at_ = asked_at + std::chrono::milliseconds(life * 900);
}

}  // namespace freshet::rest
