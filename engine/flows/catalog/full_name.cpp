#include "engine/flows/catalog/full_name.h"

#include <algorithm>
#include <filesystem>
#include <ranges>
#include <vector>

#include "engine/base/ascii.h"
#include "engine/base/environment.h"
#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/io/paths.h"

namespace freshet {
namespace {

constexpr std::string_view kApiPath = "/api/2.1/unity-catalog";
constexpr size_t kLongestNamePart = 255;

/// No part holds a period, a space, a slash or a control character, even in backticks.
std::optional<std::string> name_part_of(std::string_view text) {
  const bool is_quoted = text.size() > 2 && text.starts_with('`') && text.ends_with('`');
  if (is_quoted) text = text.substr(1, text.size() - 2);
  const auto fits = [&](char c) {
    if (is_alphanumeric(c) || std::string_view("_-@").contains(c) || static_cast<unsigned char>(c) > 0x7F) return true;
    return is_quoted && c > ' ' && c != '/' && c != '`' && c != 0x7F;
  };
  if (text.empty() || text.size() > kLongestNamePart || !std::ranges::all_of(text, fits)) return std::nullopt;
  return printable(text) == text ? std::optional(fold_case(text)) : std::nullopt;
}

}  // namespace

std::string catalog_url(const CatalogSettings& settings) {
  // What is kept by the server's address must be found under each of its spellings.
  std::string url = settings.url.empty() ? environment_value({"UNITY_CATALOG_URL"}) : settings.url;
  while (url.ends_with('/')) url.pop_back();
  if (!url.empty() && !url.ends_with(kApiPath)) url += kApiPath;
  return url;
}

std::optional<FullName> parse_full_name(std::string_view text) {
  std::vector<std::string> parts;
  for (const auto written : text | std::views::split('.')) {
    std::optional<std::string> part = name_part_of(std::string_view(written));
    if (!part) return std::nullopt;
    parts.push_back(std::move(*part));
  }
  return parts.size() == 3 ? std::optional(FullName{parts[0], parts[1], parts[2]}) : std::nullopt;
}

std::optional<FullName> full_name_in(const std::string& text, const CatalogSettings& settings) {
  const bool has_catalog = !catalog_url(settings).empty();
  if (text.starts_with(kCatalogScheme)) {
    const std::string written = text.substr(kCatalogScheme.size());
    std::optional<FullName> name = parse_full_name(written);
    if (!name) fail(Exit::usage, "'{}' is no table's name: write catalog.schema.table", excerpt(written));
    if (has_catalog) return name;
    fail(Exit::usage, "there is no catalog to look {} up in: give --catalog URL, or set UNITY_CATALOG_URL", written);
  }
  std::optional<FullName> name = has_catalog ? parse_full_name(text) : std::nullopt;
  if (!name) return std::nullopt;
  std::error_code ignored;
  if (std::filesystem::is_directory(text, ignored)) {
    fail(Exit::usage, "{0} is a folder here, and also a name in the catalog: write ./{0} or {1}{0}", text,
         kCatalogScheme);
  }
  // A file is no table: it is a source, or a pipeline.
  return std::filesystem::is_regular_file(text, ignored) ? std::nullopt : name;
}

std::string table_key(const std::string& text, const CatalogSettings& settings) {
  const std::optional<FullName> name = full_name_in(text, settings);
  return name ? formatted("{} {}", catalog_url(settings), name->text()) : canonical_location(text);
}

}  // namespace freshet
