#include "engine/ingest/origins.h"

#include <algorithm>
#include <set>

#include "engine/base/formatted.h"
#include "engine/base/text.h"
#include "engine/io/paths.h"

namespace freshet {
namespace {

/// The names with one stem that are compared with a new one, besides its own without the compression suffix.
constexpr size_t kMostRelatives = 256;

std::string_view uncompressed(std::string_view path) {
  return named_compressed(path) ? path.substr(0, path.rfind('.')) : path;
}

/// Files that are only a header start alike, and prove nothing.
bool can_be_recognised(const FileRecord& record) {
  return !record.hashes.empty() && (record.rows + record.bad_records > 0 || record.state == FileState::adopted);
}

std::string displaced(std::string_view path) {
  return formatted("{}.freshet-displaced/{}", folder_part(path), name_part(path));
}

/// The record under another path. It keeps its old version, so it is compared again until the ledger has the new one.
FileRecord moved(FileRecord record, std::string path, uint32_t generation, const Ledger& ledger) {
  record.label = ledger.label(record);
  record.path = std::move(path);
  record.generation = generation;
  return record;
}

int64_t time_after(int64_t time_ns, Duration pause) { return time_ns + pause.count(); }

}  // namespace

void OriginFinder::find_by_inode(Claim& claim, uint64_t inode) {
  if (check_.is_remote()) return;  // Objects with equal tags are only copies.
  std::vector<FileRecord> records = reader_.find_by_inode(inode);
  std::erase_if(records, [&](const FileRecord& record) { return record.path == claim.path; });
  if (records.empty()) return;
  const FileStat now = check_.stat(claim.path);
  if (now.error != 0) return;
  for (FileRecord& record : records) {
    if (!is_same_file(record.version, now.version)) continue;
    const FileStat old_name = check_.stat(record.path);
    if (old_name.error == 0 && is_same_file(old_name.version, now.version)) continue;  // A second name, not a new one.
    const bool follows = record.hashes.empty()
                             ? record.state != FileState::loaded
                             : still_dismisses(record, now.version) ||
                                   check_.compare(check_.open(claim.path), record) != Likeness::differs;
    if (follows) claim.by_inode.push_back(std::move(record));
  }
}

std::vector<FileRecord> OriginFinder::relatives_of(std::string_view path) {
  const std::string_view name = name_part(path);
  const std::string_view stem = unrotated(name);
  std::string_view folder = folder_part(path);
  if (!folder.empty()) folder.remove_suffix(1);

  std::vector<FileRecord> relatives;
  const std::string_view plain = uncompressed(name);
  if (plain != name) {
    if (std::optional<FileRecord> record = reader_.find(uncompressed(path))) relatives.push_back(std::move(*record));
  }
  const std::string aside = displaced(path);
  for (const std::string_view place : {folder, parent_of(aside)}) {
    size_t seen = 0;
    reader_.scan(place, stem, [&](const StoredRecord& record) {
      if (!record.name.starts_with(stem)) return false;
      // The stem itself is where new files come, so only decompression can have brought an old one there.
      const bool related =
          name == stem ? record.name != name && uncompressed(record.name) == name : unrotated(record.name) == stem;
      const bool counted = place == folder && (record.name == name || record.name == plain);
      if (related && !counted) relatives.push_back(record.decode());
      return ++seen < kMostRelatives;
    });
  }
  std::erase_if(relatives, [](const FileRecord& record) { return !can_be_recognised(record); });
  return relatives;
}

bool OriginFinder::has_left(const FileRecord& record) {
  const FileStat now = check_.stat(record.path);
  if (now.error != 0) return now.error == ENOENT;
  return now.version != record.version && check_.compare(check_.open(record.path), record) == Likeness::differs;
}

/// A copy that is half written looks like a new file, and would be whole by the time it was loaded.
bool OriginFinder::waits_for_writer(Claim& claim, const OpenSourceFile& file) const {
  const FileVersion& version = file.version;
  const int64_t now = now_ns();
  const bool is_log = !named_compressed(claim.path) && version.birth_ns != 0 &&
                      time_after(version.birth_ns, settings_.open_file_wait) < now;
  if (is_log) return false;
  if (file.writer == Writer::present) {
    claim.wait_reason = "it is still open for writing";
  } else if (file.writer == Writer::unknown && now < time_after(version.ctime_ns, settings_.settle)) {
    claim.wait_reason = "it changed less than --settle ago";
    claim.wait_until_ns = time_after(version.ctime_ns, settings_.settle);
  }
  return !claim.wait_reason.empty();
}

void OriginFinder::find_by_name(Claim& claim) {
  std::vector<FileRecord> relatives = relatives_of(claim.path);
  if (relatives.empty()) return;
  const OpenSourceFile file = check_.open(claim.path);
  if (claim.by_inode.empty() && !claim.own_fits && waits_for_writer(claim, file)) return;

  const std::vector<Likeness> likeness = check_.compare(file, relatives);
  std::string still_there;
  for (size_t i = 0; i < relatives.size(); ++i) {
    if (likeness[i] == Likeness::differs) continue;
    if (has_left(relatives[i])) {
      claim.by_name.push_back(std::move(relatives[i]));
    } else {
      still_there = relatives[i].path;
    }
  }
  std::ranges::stable_sort(claim.by_name, std::greater(), &FileRecord::bytes);
  if (claim.empty() && !claim.own_fits && !still_there.empty()) wait_as_copy(claim, file.version, still_there);
}

void OriginFinder::wait_for_original(Claim& claim) {
  const std::string_view original = uncompressed(claim.path);
  // In a bucket this would cost each compressed object a request.
  if (check_.is_remote() || original.size() == claim.path.size() || check_.stat(original).error != 0) return;
  const OpenSourceFile file = check_.open(claim.path);
  if (!waits_for_writer(claim, file)) wait_as_copy(claim, file.version, original);
}

/// gzip and copytruncate finish the copy first, and take the original away a moment later.
void OriginFinder::wait_as_copy(Claim& claim, const FileVersion& version, std::string_view original) const {
  const int64_t settled_ns = time_after(version.ctime_ns, settings_.settle);
  if (now_ns() >= settled_ns) return;
  claim.wait_reason = formatted(
      "it looks like a copy of {}, which may be about to go; it loads once it is --settle old", printable(original));
  claim.wait_until_ns = settled_ns;
}

Renames settle_claims(std::vector<Claim> claims, const Ledger& ledger) {
  std::ranges::sort(claims, {}, &Claim::path);
  std::set<std::string_view> given;
  std::vector<const FileRecord*> origins(claims.size());
  const auto choose = [&](size_t claim, const std::vector<FileRecord>& candidates) {
    for (const FileRecord& record : candidates) {
      if (origins[claim] == nullptr && given.insert(record.path).second) origins[claim] = &record;
    }
  };
  for (size_t i = 0; i < claims.size(); ++i) choose(i, claims[i].by_inode);
  for (size_t i = 0; i < claims.size(); ++i) {
    if (!claims[i].own_fits || given.contains(claims[i].path)) choose(i, claims[i].by_name);
  }

  Renames renames;
  for (size_t i = 0; i < claims.size(); ++i) {
    if (origins[i] == nullptr) continue;
    const Claim& claim = claims[i];
    const uint32_t generation = claim.own ? next_generation(*claim.own) : 0;
    renames.records.insert_or_assign(claim.path, moved(*origins[i], claim.path, generation, ledger));
    renames.records.try_emplace(origins[i]->path, freed(*origins[i]));
    if (!claim.own || !holds_content(*claim.own) || given.contains(claim.path)) continue;
    renames.displaces = true;
    renames.records.insert_or_assign(displaced(claim.path), moved(*claim.own, displaced(claim.path), 0, ledger));
  }
  return renames;
}

}  // namespace freshet
