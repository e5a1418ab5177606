#include "engine/connectors/rest/url.h"

#include <curl/curl.h>

#include <algorithm>
#include <memory>
#include <ranges>

#include "engine/base/formatted.h"
#include "engine/base/text.h"
#include "engine/base/url_text.h"

namespace freshet::rest {
namespace {

/// Each text is read in relation to the one before.
std::optional<Url> resolved(std::initializer_list<std::string> texts) {
  const std::unique_ptr<CURLU, decltype(&curl_url_cleanup)> url(curl_url(), &curl_url_cleanup);
  for (const std::string& text : texts) {
    const std::string sendable = percent_encode(text, [](unsigned char c) { return c <= ' ' || c > '~'; });
    if (curl_url_set(url.get(), CURLUPART_URL, sendable.c_str(), CURLU_DISALLOW_USER) != CURLUE_OK) return std::nullopt;
  }
  const auto part = [&](CURLUPart which) {
    char* text = nullptr;
    if (curl_url_get(url.get(), which, &text, CURLU_DEFAULT_PORT) != CURLUE_OK) return std::string();
    return std::string(std::unique_ptr<char, decltype(&curl_free)>(text, &curl_free).get());
  };
  const std::string scheme = fold_case(part(CURLUPART_SCHEME));
  if (scheme != "https" && scheme != "http") return std::nullopt;
  const std::string query = part(CURLUPART_QUERY);
  return Url{formatted("{}://{}:{}", scheme, fold_case(part(CURLUPART_HOST)), part(CURLUPART_PORT)),
             formatted("{}{}{}", part(CURLUPART_PATH), query.empty() ? "" : "?", query)};
}

}  // namespace

std::optional<Url> Url::of(const std::string& text) { return resolved({text}); }

std::optional<Url> Url::follow(const std::string& link) const { return resolved({whole(), link}); }

void Url::set_parameter(std::string_view name, std::string_view value) {
  const size_t mark = std::min(target.find('?'), target.size());
  const std::string lead = url_escaped(name) + '=';
  std::string kept = target.substr(0, mark) + '?';
  for (const auto part : std::views::split(std::string_view(target).substr(std::min(mark + 1, target.size())), '&')) {
    if (!std::string_view(part).starts_with(lead)) kept.append(std::string_view(part)) += '&';
  }
  target = kept + lead + url_escaped(value);
}

std::string Url::shown() const {
  const bool has_usual_port = origin.ends_with(origin.starts_with("https:") ? ":443" : ":80");
  return origin.substr(0, has_usual_port ? origin.rfind(':') : origin.size()) + target.substr(0, target.find('?'));
}

std::string url_escaped(std::string_view text) { return percent_encode_all_but(text, "-._~,"); }

}  // namespace freshet::rest
