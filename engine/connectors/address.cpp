// No message here quotes the URL or a part of it: where it is malformed, any part may be the password.

#include "engine/connectors/address.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <ranges>

#include "engine/base/environment.h"
#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/base/url_text.h"
#include "engine/io/file_input.h"

namespace freshet {
namespace {

struct Scheme {
  std::string_view name;
  SourceSystem system;
  /// The spelling and the port in an identity.
  std::string_view usual_name;
  uint16_t usual_port;
  /// Where the system's own client looks for a password.
  const char* variable = nullptr;
};

constexpr std::array<Scheme, 6> kSchemes = {{
    {"postgresql", SourceSystem::postgres, "postgresql", 5432, "PGPASSWORD"},
    {"postgres", SourceSystem::postgres, "postgresql", 5432, "PGPASSWORD"},
    {"mysql", SourceSystem::mysql, "mysql", 3306, "MYSQL_PWD"},
    {"mariadb", SourceSystem::mysql, "mysql", 3306, "MYSQL_PWD"},
    {"https", SourceSystem::rest, "https", 443},
    {"http", SourceSystem::rest, "http", 80},
}};

bool is_one_of(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::ranges::contains(names, fold_case(name));
}

bool is_secret(std::string_view name) {
  const std::string folded = fold_case(name);
  return folded.ends_with("key") ||
         std::ranges::any_of(std::array{"pass", "pwd", "secret", "token", "credential", "signature"},
                             [&](const char* part) { return folded.contains(part); });
}

bool names_the_place(std::string_view name) {
  return is_one_of(name, {"host", "hostaddr", "port", "dbname", "service", "socket", "dsn", "filedsn", "server",
                          "servername", "address", "database", "dbq"});
}

/// Files a parameter, and adds `spelled` to the texts that may show it.
void add_parameter(Address& address, std::string name, std::string value, std::string_view spelled,
                   std::vector<std::string>& shown, std::vector<std::string>& place) {
  if (is_one_of(name, {"password", "pwd"})) {
    address.password = std::move(value);
    return;
  }
  if (is_secret(name)) {
    address.secrets.push_back(value);
  } else {
    shown.emplace_back(spelled);
  }
  if (names_the_place(name)) place.push_back(formatted("{}={}", fold_case(name), value));
  if (address.system != SourceSystem::rest && is_one_of(name, {"user", "uid"})) {
    address.user = std::move(value);
  } else {
    address.parameters.emplace_back(std::move(name), std::move(value));
  }
}

std::string joined(std::string_view lead, const std::vector<std::string>& parts, char separator) {
  std::string text;
  for (const std::string& part : parts) text.append(text.empty() ? lead : std::string_view(&separator, 1)).append(part);
  return text;
}

/// Takes a value in braces, in which `}}` is a brace, or one that ends at a semicolon.
std::string take_attribute_value(std::string_view& rest) {
  rest = trim(rest);
  if (!rest.starts_with('{')) {
    const std::string_view value = rest.substr(0, rest.find(';'));
    rest.remove_prefix(value.size());
    return std::string(trim(value));
  }
  std::string value;
  for (size_t at = 1; at < rest.size(); value += rest[at++]) {
    if (rest[at] != '}') continue;
    ++at;
    if (rest.substr(at).starts_with('}')) continue;
    rest = trim(rest.substr(at));
    if (rest.empty() || rest.starts_with(';')) return value;
    break;
  }
  fail(Exit::usage, "a value in braces must end with one before the next ';'; write a brace inside it twice");
}

Address parse_odbc(std::string_view rest) {
  if (rest.starts_with("//")) rest.remove_prefix(2);
  const std::string whole = formatted("{}{}", rest.contains('=') ? "" : "DSN=", rest);
  Address address{.system = SourceSystem::odbc};
  std::vector<std::string> shown;
  std::vector<std::string> place;
  for (rest = trim(whole); !rest.empty(); rest = trim(rest)) {
    if (rest.starts_with(';')) {
      rest.remove_prefix(1);
      continue;
    }
    const char* start = rest.begin();
    const size_t equals = rest.find('=');
    if (equals == std::string_view::npos || rest.find(';') < equals) {
      fail(Exit::usage, "an ODBC address is odbc:NAME=VALUE;NAME=VALUE, and a value with a ';' goes in braces");
    }
    std::string name(trim(rest.substr(0, equals)));
    rest.remove_prefix(equals + 1);
    std::string value = take_attribute_value(rest);
    add_parameter(address, std::move(name), std::move(value), {start, rest.begin()}, shown, place);
  }
  std::ranges::sort(place);
  address.shown = joined("odbc:", shown, ';');
  address.identity = place.empty() ? address.shown : joined("odbc:", place, ';');
  return address;
}

[[noreturn]] void fail_malformed(std::string_view cause) {
  fail(Exit::usage, "the URL {}. In a user's name or a password, write / as %2F, ? as %3F, # as %23 and @ as %40",
       cause);
}

void parse_host(std::string_view text, Address& address) {
  const size_t colon = text.rfind(':');
  if (colon != std::string_view::npos && !text.ends_with(']')) {
    const std::string_view digits = text.substr(colon + 1);
    const auto [end, problem] = std::from_chars(digits.begin(), digits.end(), address.port);
    if (problem != std::errc() || end != digits.end()) fail_malformed("has a port that is no number up to 65535");
    text = text.substr(0, colon);
  }
  if (text.contains(',')) fail(Exit::usage, "the URL has several hosts; give them as ?host=A,B&port=P,Q");
  const bool bracketed = text.starts_with('[') && text.ends_with(']');
  if (!bracketed && text.contains(':')) fail_malformed("has a ':' in its host");
  address.host = percent_decode(bracketed ? text.substr(1, text.size() - 2) : text);
}

Address parse_url(const Scheme& scheme, std::string_view rest) {
  Address address{.system = scheme.system};
  if (rest.contains('#')) fail_malformed("has a '#'");
  std::string_view host = rest.substr(0, rest.find_first_of("/?"));
  rest.remove_prefix(host.size());
  std::string_view path = rest.substr(0, rest.find('?'));
  const std::string_view query = rest.substr(std::min(path.size() + 1, rest.size()));
  while (path.ends_with('/')) path.remove_suffix(1);

  // The rest of a password would be taken for a path or a parameter, and shown.
  if (host.contains(':') && (path.empty() && !host.contains('@') ? query : path).contains('@')) {
    fail_malformed("has an '@' after its host");
  }
  std::string user;
  if (const size_t at = host.rfind('@'); at != std::string_view::npos) {
    const size_t colon = std::min(host.find(':'), at);
    address.user = percent_decode(host.substr(0, colon));
    if (colon < at) address.password = percent_decode(host.substr(colon + 1, at - colon - 1));
    // Some applications take a key as the user's name.
    if (scheme.system != SourceSystem::rest) user = formatted("{}@", host.substr(0, colon));
    host.remove_prefix(at + 1);
  }
  parse_host(host, address);
  address.database = percent_decode(path.substr(std::min<size_t>(path.size(), 1)));

  std::vector<std::string> shown;
  std::vector<std::string> place;
  for (const auto part : std::views::split(query, '&')) {
    const std::string_view pair(part);
    const size_t equals = pair.find('=');
    if (pair.empty()) continue;
    if (equals == std::string_view::npos) fail_malformed("has a parameter without a value");
    add_parameter(address, percent_decode(pair.substr(0, equals)), percent_decode(pair.substr(equals + 1)), pair, shown,
                  place);
  }
  std::ranges::sort(place);
  address.shown = formatted("{}://{}{}{}{}", scheme.name, user, host, path, joined("?", shown, '&'));
  const std::string name = address.host.contains(':') ? formatted("[{}]", address.host) : address.host;
  address.identity = formatted("{}://{}:{}{}{}", scheme.usual_name, name.starts_with('/') ? name : fold_case(name),
                               address.port == 0 ? scheme.usual_port : address.port, path, joined("?", place, '&'));
  if (address.password.empty() && scheme.variable != nullptr) address.password = environment_value({scheme.variable});
  return address;
}

Address parse_any(std::string_view url) {
  if (url.contains('\0')) fail(Exit::usage, "the URL holds a NUL");
  const size_t colon = std::min(url.find(':'), url.size());
  const std::string name = fold_case(url.substr(0, colon));
  if (name == "odbc" && colon + 1 < url.size()) return parse_odbc(url.substr(colon + 1));
  if (name == "jdbc" && colon < url.size()) return parse_any(url.substr(colon + 1));
  // SQLAlchemy names a driver after the scheme.
  const auto* scheme = std::ranges::find(kSchemes, name.substr(0, name.find('+')), &Scheme::name);
  if (scheme == kSchemes.end() || !url.substr(colon).starts_with("://")) {
    fail(Exit::usage,
         "the URL must start with postgresql://, mysql://, mariadb://, https:// or, for SQL Server, Oracle and others, "
         "odbc:. `freshet load` takes files");
  }
  return parse_url(*scheme, url.substr(colon + 3));
}

}  // namespace

Address parse_address(std::string_view url, const SyncSettings& settings) {
  Address address = parse_any(trim(url));
  if (!settings.password_variable.empty() && !settings.password_file.empty()) {
    fail(Exit::usage, "give one of --password-env and --password-file");
  }
  if (!settings.password_variable.empty()) {
    address.password = environment_value({settings.password_variable.c_str()});
    // It is not named, in case the password itself was given.
    if (address.password.empty()) fail(Exit::usage, "the variable that --password-env names is not set, or is empty");
  } else if (!settings.password_file.empty()) {
    address.password = read_whole_file(settings.password_file);
    address.password.erase(address.password.find_last_not_of("\r\n") + 1);
  }
  return address;
}

}  // namespace freshet
