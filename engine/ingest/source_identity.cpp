#include "engine/ingest/source_identity.h"

#include <algorithm>
#include <filesystem>
#include <mutex>
#include <set>

#include "engine/base/ascii.h"
#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/discovery/listing.h"
#include "engine/ingest/changes.h"
#include "engine/io/cloud/requests.h"
#include "engine/io/paths.h"
#include "engine/ledger/wire.h"

namespace freshet {
namespace {

constexpr size_t kLongestId = 64;
constexpr size_t kNameBytesInId = 24;
/// How many files that two sources both have a name for are compared.
constexpr uint64_t kMostCompared = 1000;

bool fits_id(char c) { return is_alphanumeric(c) || c == '-' || c == '_' || c == '.'; }

struct Overlap {
  uint64_t known = 0;
  uint64_t matches = 0;
  std::string example;
};

bool matches(ContentCheck& check, const FileRecord& record, const FileVersion& version) {
  if (record.hashes.empty()) return still_dismisses(record, version);
  try {
    return check.compare(check.open(record.path), record) != Likeness::differs;
  } catch (const Error& error) {
    if (is_store_failure(error.system_code())) throw;
    return false;  // It will be held back for the same cause, so it doubles nothing.
  }
}

/// Which of the ledger's paths a bucket has, from a listing: a request for each would take hours.
std::set<std::string> paths_in_both(const Ledger& ledger, const std::string& root) {
  std::set<std::string> paths;
  std::mutex mutex;
  const auto take = [&](const ListedBatch& batch) {
    const std::scoped_lock lock(mutex);
    Ledger::Reader reader(ledger);
    for (const ListedFile& file : batch.files) {
      if (std::string path = join_path(batch.folder, file.name); reader.find(path)) paths.insert(std::move(path));
    }
  };
  list_source({root, {.ignored_segment_regex = ""}}, {}, {.files = take});
  return paths;
}

Overlap overlap_of(const Ledger& ledger, const std::string& root) {
  ContentCheck check(root);
  Overlap overlap;
  uint64_t compared = 0;
  const std::set<std::string> listed = check.is_remote() ? paths_in_both(ledger, root) : std::set<std::string>();
  ledger.for_each([&](const StoredRecord& stored) {
    const FileRecord record = stored.decode();
    if (!holds_content(record) || (record.rows == 0 && record.state != FileState::adopted)) return true;
    ++overlap.known;
    if (check.is_remote() && !listed.contains(record.path)) return true;
    const FileStat there = check.stat(record.path);
    if (there.error != 0) return true;
    if (matches(check, record, there.version) && overlap.matches++ == 0) overlap.example = record.path;
    return ++compared < kMostCompared;
  });
  return overlap;
}

}  // namespace

const KnownSource* find_source(std::span<const KnownSource> known, const std::string& id, const std::string& root) {
  const auto found = std::ranges::find_if(known, [&](const KnownSource& source) {
    return id.empty() ? source.root == root : source.id == id || source.root == id;
  });
  return found == known.end() ? nullptr : &*found;
}

std::string new_source_id(std::span<const KnownSource> known, const std::string& given, const std::string& root) {
  if (!given.empty()) {
    if (given.size() > kLongestId || given.starts_with('.') || !std::ranges::all_of(given, fits_id)) {
      fail(Exit::usage,
           "--source-id {} is no known source's, and a new id is up to {} letters, digits, '-', '_' and '.'{}",
           shell_word(given), kLongestId, describe_sources(known));
    }
    return given;
  }
  std::string name(name_part(root).substr(0, kNameBytesInId));
  std::erase_if(name, [](char c) { return c == '.' || !fits_id(c); });
  name.erase(0, name.find_first_not_of('-'));
  // The first choice is taken if a source that began here has moved away.
  for (uint64_t seed = 0;; ++seed) {
    std::string id = formatted("{}-{:08x}", name.empty() ? "source" : name, checksum(root, seed) >> 32);
    if (find_source(known, id, {}) == nullptr) return id;
  }
}

std::string describe_sources(std::span<const KnownSource> known) {
  std::string text;
  for (const KnownSource& source : known) {
    text += formatted("{} {} ({})", text.empty() ? ". Known sources:" : ",", source.id, printable(source.root));
  }
  return text;
}

void check_kind(const KnownSource& source, SourceKind kind) {
  if (source.kind == kind) return;
  constexpr std::array kKinds = {"a folder of files", "a database or an application", "a Delta table"};
  fail("the table's source {} ({}) is {}, and this command reads {}", source.id, printable(source.root),
       kKinds.at(std::to_underlying(source.kind)), kKinds.at(std::to_underlying(kind)));
}

void check_same_table(const DeltaTable& table, const std::string& id) {
  if (table.exists() && table.id() == id) return;
  fail("the table {} was {} while it was being fed; if that was meant, start again",
       printable(table.storage().location()), table.exists() ? "replaced by another" : "deleted or moved");
}

void check_same_table(const std::string& location, const std::string& id) {
  const std::unique_ptr<Storage> storage = open_storage(location);
  check_same_table(DeltaTable(*storage), id);
}

void refuse_nested(std::span<const KnownSource> known, const KnownSource& source) {
  for (const KnownSource& other : known) {
    const bool inside = is_within(source.root, other.root);
    if (other.id == source.id || !(inside || is_within(other.root, source.root))) continue;
    fail("{} {} the table's source {}, so rows would load twice; give --source-id {} to go on with that source here{}",
         printable(source.root),
         source.root == other.root ? "is already"
         : inside                  ? "lies inside"
                                   : "lies around",
         printable(other.root), other.id, describe_sources(known));
  }
}

void refuse_matching(const DeltaTable& table, std::span<const KnownSource> known, const KnownSource& source, bool named,
                     const std::string& state) {
  for (const KnownSource& other : known) {
    if (other.kind != SourceKind::files) continue;
    const Overlap overlap = overlap_of(Ledger(table, other.id, state, Access::read_only), source.root);
    if (overlap.matches == 0 || (named && 2 * overlap.matches < overlap.known)) continue;
    fail(
        "{} has files that were loaded from {}, such as {}; if that source was moved or copied here, give --source-id "
        "{}{}{}",
        printable(source.root), printable(other.root), printable(overlap.example), other.id,
        2 * overlap.matches < overlap.known ? "; if this is another source, give it a new --source-id" : "",
        describe_sources(known));
  }
}

std::vector<FileRecord> rerooted(const Ledger& ledger, const std::string& old_root, const std::string& new_root) {
  if (!is_within(old_root, new_root) && !is_within(new_root, old_root)) return {};
  std::vector<FileRecord> left;
  std::vector<FileRecord> moved;
  Ledger::Reader reader(ledger);
  ledger.for_each([&](const StoredRecord& stored) {
    if (stored.state() == FileState::freed) return true;
    FileRecord record = stored.decode();
    left.push_back(freed(record));
    record.label = ledger.label(record);
    record.path = (std::filesystem::path(old_root) / record.path).lexically_normal().lexically_relative(new_root);
    const std::optional<FileRecord> before = reader.find(record.path);
    record.generation = before ? next_generation(*before) : 0;
    moved.push_back(std::move(record));
    return true;
  });
  // Last, since a new path may be another record's old one.
  std::ranges::move(moved, std::back_inserter(left));
  return left;
}

}  // namespace freshet
