#include "engine/formats/text/file_name.h"

#include <algorithm>
#include <array>
#include <span>

#include "engine/base/ascii.h"
#include "engine/base/text.h"

namespace freshet {
namespace {

template <typename... Words>
constexpr auto words(Words... each) {
  return std::array{std::string_view(each)...};
}

constexpr auto kJson = words(".json", ".jsonl", ".ndjson", ".geojson", ".jsonlines", ".ldjson", ".geojsonl");
constexpr auto kCsv = words(".csv", ".tsv", ".tab", ".psv", ".ssv", ".dsv");
constexpr auto kXml = words(".xml");
constexpr auto kParquet = words(".parquet", ".parq", ".pqt");
constexpr auto kOrc = words(".orc");
constexpr auto kAvro = words(".avro");
constexpr auto kCompressed = words(".gz", ".gzip", ".zst", ".zstd", ".bz2", ".bzip2", ".zip");

/// With its dot. Empty if the last name of `path` has none.
std::string_view extension_of(std::string_view path) {
  for (size_t at = path.size(); at > 0 && path[at - 1] != '/'; --at) {
    if (path[at - 1] == '.') return path.substr(at - 1);
  }
  return {};
}

bool is_among(std::string_view extension, std::span<const std::string_view> known) {
  return std::ranges::any_of(known, [extension](std::string_view word) {
    return word.size() == extension.size() && equals_ignoring_case(word, extension);
  });
}

/// Drops a counter or a date. After a dash or an underscore it must follow an extension: `part-1` is a whole name.
std::string_view without_rotation(std::string_view path) {
  if (path.empty() || !is_digit(path.back())) return path;
  const size_t before_run = path.find_last_not_of("0123456789.-_:T");
  size_t at = before_run + 1;
  if (at == 0 || path[before_run] == '/') ++at;  // Something of the name remains.
  for (; at + 1 < path.size(); ++at) {
    if (!is_digit(path[at + 1])) continue;
    const std::string_view stem = path.substr(0, at);
    if (path[at] == '.' || ((path[at] == '-' || path[at] == '_') && !extension_of(stem).empty())) return stem;
  }
  return path;
}

}  // namespace

bool named_compressed(std::string_view path) { return is_among(extension_of(path), kCompressed); }

std::string_view unrotated(std::string_view path) {
  path = without_rotation(path);
  if (!named_compressed(path)) return path;
  path.remove_suffix(extension_of(path).size());
  return without_rotation(path);
}

FormatName format_of(std::string_view path) {
  const std::string_view extension = extension_of(unrotated(path));
  if (is_among(extension, kJson)) return FormatName::json;
  if (is_among(extension, kCsv)) return FormatName::csv;
  if (is_among(extension, kXml)) return FormatName::xml;
  if (is_among(extension, kParquet)) return FormatName::parquet;
  if (is_among(extension, kOrc)) return FormatName::orc;
  return is_among(extension, kAvro) ? FormatName::avro : FormatName::unknown;
}

}  // namespace freshet
