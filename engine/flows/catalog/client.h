#pragma once

// Unity Catalog's REST API, as far as Freshet uses it.

#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <string_view>

#include "engine/base/progress.h"
#include "engine/flows/catalog/full_name.h"

namespace freshet::unity {

using Json = nlohmann::ordered_json;

/// Null, empty or "" where the server has left the key out, or set it to null.
const Json& value_at(const Json& object, const char* key);
Json array_at(const Json& object, const char* key);
std::string text_at(const Json& object, const char* key);

/// A name, or a page's token, as a part of a URL.
std::string in_url(std::string_view text);

struct Answer {
  int status = 0;
  /// Null if it is no JSON.
  Json body;
  /// The request, the status and the server's message, without the token.
  std::string account;

  bool is_good() const { return status / 100 == 2; }
  /// The body of a good answer. Throws any other.
  const Json& checked() const;
};

/// Paths start below /api/2.1/unity-catalog/. The arguments outlive it.
class Client {
 public:
  Client(const CatalogSettings& settings, Progress& progress);

  /// Throws if the server cannot be reached, is failing for now, or does not take the token.
  Answer ask(const char* method, const std::string& path, const Json& body = {}) const;
  /// Nothing if the server knows of no such thing.
  std::optional<Json> find(const std::string& path) const;
  std::optional<Json> find_table(const FullName& name) const { return find("tables/" + in_url(name.text())); }
  /// The array at `key`, from all pages.
  Json list(const std::string& path, const char* key) const;

 private:
  std::string token() const;

  const CatalogSettings& settings_;
  Progress& progress_;
  std::string root_;
};

}  // namespace freshet::unity
