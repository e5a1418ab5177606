#include "engine/delta/log.h"

#include <algorithm>
#include <charconv>

#include "engine/base/formatted.h"
#include "engine/base/units.h"
#include "engine/delta/json_object.h"

namespace freshet {
namespace {

constexpr std::string_view kHintPath = "_delta_log/_last_checkpoint";
constexpr std::string_view kLeadingRowsTag = "freshet.leadingRows";
constexpr std::string_view kLeadingLinesTag = "freshet.leadingLines";
/// The hint is read before every commit.
constexpr size_t kMostLeadingBytes = 256 * kKiB;
constexpr size_t kVersionDigits = 20;
constexpr size_t kPartDigits = 10;
constexpr int64_t kMaxParts = 100'000;

std::optional<int64_t> leading_number(std::string_view text, size_t digits) {
  if (text.size() <= digits || text[digits] != '.' || text.front() == '-') return std::nullopt;
  int64_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.begin() + digits, number);
  return error == std::errc() && end == text.begin() + digits ? std::optional(number) : std::nullopt;
}

std::vector<std::string> part_paths(int64_t version, int64_t parts) {
  std::vector<std::string> paths;
  for (int64_t part = 1; part <= std::min(parts, kMaxParts); ++part) {
    paths.push_back(formatted("{}/{:020}.checkpoint.{:010}.{:010}.parquet", kLogFolder, version, part, parts));
  }
  return paths;
}

/// Notes the checkpoint that the last entry completes, if any. `rest` follows the version and its dot in the name.
void note_checkpoint(LogListing& listing, std::string_view rest) {
  constexpr std::string_view kWord = "checkpoint.";
  if (!rest.starts_with(kWord) || !(rest.ends_with(".parquet") || rest.ends_with(".json"))) return;
  rest.remove_prefix(kWord.size());
  const auto& [version, path] = listing.entries.back();
  std::vector<std::string> parts = {path};
  if (const auto part = leading_number(rest, kPartDigits)) {
    if (part != leading_number(rest.substr(kPartDigits + 1), kPartDigits)) return;
    parts = part_paths(version, *part);
  }
  const auto listed = [&](const std::string& wanted) {
    return std::ranges::binary_search(listing.entries, wanted, {}, &LogListing::Entry::path);
  };
  if (parts.empty() || !std::ranges::all_of(parts, listed)) return;
  listing.checkpoints.push_back({.version = version, .parts = std::move(parts)});
  listing.newest_version = version;
}

}  // namespace

std::optional<int64_t> version_in(std::string_view name) { return leading_number(name, kVersionDigits); }

std::string commit_path(int64_t version) { return formatted("{}/{:020}.json", kLogFolder, version); }

std::string checkpoint_path(int64_t version) { return formatted("{}/{:020}.checkpoint.parquet", kLogFolder, version); }

std::optional<Actions> read_commit(const Storage& storage, int64_t version, FileActions files) {
  const std::string path = commit_path(version);
  const auto lines = storage.read(path);
  if (!lines) return std::nullopt;
  Actions actions;
  parse_actions(*lines, storage, path, files, actions);
  return actions;
}

LogListing list_log(const Storage& storage) {
  LogListing listing;
  for (const StoredFile& file : storage.list(kLogFolder)) {
    if (file.is_folder) continue;
    std::string path = formatted("{}/{}", kLogFolder, file.name);
    const auto version = version_in(file.name);
    if (!version) {
      listing.others.push_back(std::move(path));
      continue;
    }
    listing.entries.push_back({*version, std::move(path)});
    const std::string_view rest = std::string_view(file.name).substr(kVersionDigits + 1);
    if (rest == "json") listing.newest_version = *version;
    note_checkpoint(listing, rest);
  }
  return listing;
}

std::optional<Checkpoint> read_hint(const Storage& storage) {
  const std::string hint = storage.read(kHintPath).value_or("");
  const auto version = number_at(hint, {"version"});
  if (!version || *version < 0) return std::nullopt;
  Checkpoint checkpoint{*version, {checkpoint_path(*version)}, number_at(hint, {"size"}).value_or(0)};
  if (const auto path = text_at(hint, {"v2Checkpoint", "path"})) {
    checkpoint.parts = {formatted("{}/{}", kLogFolder, path->substr(path->rfind('/') + 1))};
  } else if (const int64_t parts = number_at(hint, {"parts"}).value_or(1); parts > 1) {
    checkpoint.parts = part_paths(*version, parts);
  }
  const auto stored = storage.stat(checkpoint.parts.front());
  if (!stored) return std::nullopt;
  // Another engine may have replaced our checkpoint by one whose rows are in another order.
  if (number_at(hint, {"sizeInBytes"}) == static_cast<int64_t>(stored->size)) {
    checkpoint.leading_rows = number_at(hint, {"tags", kLeadingRowsTag});
    checkpoint.leading_lines = text_at(hint, {"tags", kLeadingLinesTag}).value_or("");
  }
  return checkpoint;
}

void write_hint(Storage& storage, const Checkpoint& checkpoint, uint64_t bytes) {
  if (const auto known = read_hint(storage); known && known->version >= checkpoint.version) return;
  JsonObject hint;
  hint.number("version", checkpoint.version)
      .number("size", checkpoint.actions)
      .number("sizeInBytes", static_cast<int64_t>(bytes));
  if (checkpoint.leading_rows) {
    JsonObject tags;
    tags.text(kLeadingRowsTag, std::to_string(*checkpoint.leading_rows));
    if (checkpoint.leading_lines.size() <= kMostLeadingBytes) tags.text(kLeadingLinesTag, checkpoint.leading_lines);
    hint.object("tags", tags);
  }
  storage.put(kHintPath, hint.json());
}

}  // namespace freshet
