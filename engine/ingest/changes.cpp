#include "engine/ingest/changes.h"

#include <algorithm>
#include <array>
#include <ctime>
#include <set>

#include "engine/base/units.h"
#include "engine/formats/format.h"
#include "engine/formats/text/contents.h"
#include "engine/ledger/block_hashes.h"

namespace freshet {
namespace {

/// Enough to see a line end in UTF-32.
constexpr size_t kLookaheadBytes = 4;
constexpr uint32_t kAdoptedBlockBytes = kMiB;
constexpr int64_t kSecondNs = 1'000'000'000;

/// How a record's hashes were taken.
struct Hashing {
  uint32_t block_bytes;
  bool is_verbatim;

  auto operator<=>(const Hashing&) const = default;
};

Hashing hashing_of(const FileRecord& record) { return {record.block_bytes, record.dialect == kVerbatim}; }

/// A file's decompressed members end to end, a block at a time, with a few bytes of the next block in sight.
class BlockWindow {
 public:
  BlockWindow(const OpenSourceFile& file, Hashing hashing, Buffer& window)
      : block_bytes_(hashing.block_bytes), window_(window) {
    std::array<char, kMagicBytes> head{};
    const size_t got = hashing.is_verbatim ? 0 : file.input->read_at(0, head);
    contents_ = open_contents(*file.input, file.version.size, compression_of({head.data(), got}));
    in_member_ = contents_->next_member();
    window_.clear();
    window_.reserve(block_bytes_ + kLookaheadBytes);
  }

  /// Empty at the end.
  std::string_view next() {
    const size_t kept = window_.size() - std::min(window_.size(), block_bytes_);
    if (kept > 0) std::memmove(window_.data(), window_.data() + block_bytes_, kept);
    window_.resize(kept);
    const size_t wanted = block_bytes_ + kLookaheadBytes;
    while (in_member_ && window_.size() < wanted) {
      const size_t room = wanted - window_.size();
      const size_t got = contents_->read({window_.data() + window_.size(), room});
      window_.resize(window_.size() + got);
      if (got < room) in_member_ = contents_->next_member();
    }
    return window_.view();
  }

 private:
  size_t block_bytes_;
  Buffer& window_;
  std::unique_ptr<Contents> contents_;
  bool in_member_ = false;
};

bool starts_with_line_end(std::string_view bytes) {
  // Big-endian encodings put zeros first.
  const size_t first = bytes.substr(0, kLookaheadBytes).find_first_not_of('\0');
  return first != std::string_view::npos && (bytes[first] == '\n' || bytes[first] == '\r');
}

Likeness likeness_by_rest(Ending ending, std::string_view rest) {
  if (rest.empty()) return Likeness::same;
  const bool whole = ending == Ending::clean || (ending == Ending::unterminated && starts_with_line_end(rest));
  return whole ? Likeness::grown : Likeness::went_on;
}

/// Decides `found` for the records that were hashed this way, in one pass over the file.
void compare_blocks(BlockWindow blocks, Hashing hashing, std::span<const FileRecord> records,
                    std::vector<Likeness>& found) {
  const size_t block_bytes = hashing.block_bytes;
  std::vector<size_t> open;
  for (size_t i = 0; i < records.size(); ++i) {
    if (hashing_of(records[i]) == hashing) open.push_back(i);
  }
  for (uint64_t block = 0; !open.empty(); ++block) {
    const std::string_view window = blocks.next();
    size_t hashed_bytes = 0;
    std::string hash;
    std::erase_if(open, [&](size_t i) {
      const FileRecord& record = records[i];
      const uint64_t left = record.bytes - block * block_bytes;
      const size_t bytes = std::min<uint64_t>(left, block_bytes);
      if (bytes > window.size() || record.hashes.size() < (block + 1) * kHashBytes) return true;
      if (std::exchange(hashed_bytes, bytes) != bytes) hash = hash_block(window.substr(0, bytes));
      if (record.hashes.compare(block * kHashBytes, kHashBytes, hash) != 0) return true;
      if (left == bytes) found[i] = likeness_by_rest(record.ending, window.substr(bytes));
      return left == bytes;
    });
  }
}

}  // namespace

OpenSourceFile ContentCheck::open(std::string_view path) {
  if (!reader_) reader_ = open_source_reader(root_, IoMode::sync);
  return reader_->open(path);
}

std::vector<Likeness> ContentCheck::compare(const OpenSourceFile& file, std::span<const FileRecord> records) {
  std::vector<Likeness> found(records.size(), Likeness::differs);
  std::set<Hashing> ways;
  for (const FileRecord& record : records) {
    if (record.block_bytes != 0) ways.insert(hashing_of(record));
  }
  for (const Hashing way : ways) compare_blocks(BlockWindow(file, way, window_), way, records, found);
  return found;
}

void ContentCheck::hash(const OpenSourceFile& file, FileRecord& record) {
  BlockWindow blocks(file, {kAdoptedBlockBytes, hashing_of(record).is_verbatim}, window_);
  uint64_t bytes = 0;
  std::string hashes;
  for (std::string_view block; !(block = blocks.next().substr(0, kAdoptedBlockBytes)).empty(); bytes += block.size()) {
    hashes += hash_block(block);
  }
  record.bytes = bytes;
  record.block_bytes = kAdoptedBlockBytes;
  record.hashes = std::move(hashes);
}

FileStat ContentCheck::stat(std::string_view path) const { return stat_source_file(root_, path); }

bool holds_content(const FileRecord& record) {
  return record.bytes > 0 || (record.state == FileState::adopted && record.version.size > 0);
}

bool is_unchanged(const FileVersion& known, const FileVersion& now) {
  return known == now || (now.is_object() && is_same_file(known, now) && known.size == now.size);
}

bool still_dismisses(const FileRecord& record, const FileVersion& version) {
  if (record.version.is_object() && version.is_object() && !is_same_file(record.version, version)) return false;
  return (record.state == FileState::adopted || record.state == FileState::skipped) &&
         record.version.size == version.size && record.version.mtime_ns == version.mtime_ns;
}

FileRecord freed(const FileRecord& record) {
  return {.path = record.path, .state = FileState::freed, .generation = record.generation};
}

FileRecord dismissed(FileRecord record, const FileVersion& version) {
  if (record.state == FileState::freed) record.generation = next_generation(record);
  if (record.state != FileState::adopted) record.state = FileState::skipped;
  record.version = version;
  return record;
}

int64_t file_clock_ns() {
  timespec now{};
  ::clock_gettime(CLOCK_REALTIME_COARSE, &now);
  return now.tv_sec * kSecondNs + now.tv_nsec;
}

FileVersion trusted_part(FileVersion version, int64_t since_ns) {
  if (version.is_object()) return version;
  // Whole seconds betray a filesystem whose tick is one or two of them.
  const int64_t tick_ns = version.ctime_ns % kSecondNs == 0 ? 2 * kSecondNs : 0;
  if (version.ctime_ns + tick_ns >= since_ns) version.ctime_ns = 0;
  return version;
}

}  // namespace freshet
