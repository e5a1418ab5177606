#include "engine/ledger/record_run.h"

#include <algorithm>
#include <atomic>
#include <optional>
#include <ranges>
#include <vector>

#include "engine/base/pages.h"
#include "engine/base/parallel.h"

namespace freshet {
namespace {

constexpr unsigned kStateBits = 2;
constexpr uint64_t kStateMask = (1U << kStateBits) - 1;
constexpr size_t kUsualRecordBytes = 72;
constexpr size_t kSliceRecords = 4096;

/// What every reader needs comes first.
void write_value(WireWriter& out, const FileRecord& record, uint64_t batch) {
  out.number(static_cast<uint64_t>(record.state) | static_cast<uint64_t>(record.ending) << kStateBits);
  out.version(record.version);
  out.number(batch);
  out.number(record.bytes);
  out.text(record.hashes);
  out.number(record.block_bytes);
  out.near(record.bytes, record.text_bytes);
  out.number(record.lines);
  out.number(record.rows);
  out.number(record.bad_records);
  out.number(record.generation);
  out.text(record.dialect);
  out.text(record.label);
  out.number(record.reading);
}

struct Place {
  std::string_view folder;
  std::string_view name;

  /// Orders as the keys do, since no name holds a NUL.
  auto operator<=>(const Place&) const = default;
};

Place place_of(std::string_view path) {
  const size_t slash = path.rfind('/');
  if (slash == std::string_view::npos) return {{}, path};
  return {path.substr(0, slash), path.substr(slash + 1)};
}

void assign_key(std::string& key, const Place& place) {
  key.assign(place.folder);
  key += '\0';
  key += place.name;
}

/// Encodes `record_at(0)` and so on, a slice to a task. Nothing if their keys do not rise.
std::optional<RunWriter> encode_rising(size_t count, auto record_at, uint64_t batch, unsigned threads) {
  std::vector<RunWriter> slices((count + kSliceRecords - 1) / kSliceRecords);
  std::atomic<bool> rises = true;
  for_each_index(slices.size(), threads, [&](size_t slice) {
    const size_t first = slice * kSliceRecords;
    const size_t end = std::min(count, first + kSliceRecords);
    if (first > 0 && place_of(record_at(first - 1).path) >= place_of(record_at(first).path)) rises = false;
    RunWriter run;
    run.reserve((end - first) * kUsualRecordBytes);
    std::string key;
    WireWriter value;
    for (size_t i = first; i < end && rises; ++i) {
      assign_key(key, place_of(record_at(i).path));
      if (key <= run.last_key()) rises = false;
      value.clear();
      write_value(value, record_at(i), batch);
      run.add(key, value.view());
    }
    slices[slice] = std::move(run);
  });
  if (!rises) return std::nullopt;
  RunWriter whole;
  size_t bytes = 0;
  for (const RunWriter& slice : slices) bytes += slice.view().size();
  whole.reserve(bytes);
  fill_with_pages(whole.view().data(), bytes, threads);
  for (const RunWriter& slice : slices) whole.append(slice);
  return whole;
}

}  // namespace

void assign_key(std::string& key, std::string_view path) { assign_key(key, place_of(path)); }

StoredRecord stored_record(std::string_view key, std::string_view value) {
  const size_t cut = key.find('\0');
  return {key.substr(0, cut), key.substr(cut + 1), value};
}

FileState StoredRecord::state() const { return static_cast<FileState>(WireReader(value).number() & kStateMask); }

StoredRecord::Glance StoredRecord::glance() const {
  WireReader in(value);
  Glance seen{static_cast<FileState>(in.number() & kStateMask), in.version()};
  in.number();
  seen.bytes = in.number();
  return seen;
}

FileRecord StoredRecord::decode() const {
  FileRecord record;
  record.path = folder;
  if (!folder.empty()) record.path += '/';
  record.path += name;
  WireReader in(value);
  const uint64_t flags = in.number();
  record.state = static_cast<FileState>(flags & kStateMask);
  record.ending = static_cast<Ending>(flags >> kStateBits);
  record.version = in.version();
  record.batch = in.number();
  record.bytes = in.number();
  record.hashes = in.text();
  record.block_bytes = in.number();
  record.text_bytes = in.near(record.bytes);
  record.lines = in.number();
  record.rows = in.number();
  record.bad_records = in.number();
  record.generation = in.number();
  record.dialect = in.text();
  record.label = in.text();
  record.reading = in.number();
  return record;
}

uint64_t content_handle(uint64_t bytes, std::string_view hashes) {
  return hashes.empty() ? 0 : checksum(hashes, bytes) | 1;
}

Handles handles_of(std::string_view value) {
  WireReader in(value);
  if (static_cast<FileState>(in.number() & kStateMask) == FileState::freed) return {};
  Handles handles;
  handles.inode = in.version().inode;
  handles.batch = in.number();
  const uint64_t bytes = in.number();
  handles.content = content_handle(bytes, in.text());
  return handles;
}

void RunWriter::add(std::string_view key, std::string_view value) {
  const size_t shared = std::ranges::mismatch(key, last_key_).in1 - key.begin();
  out_.number(shared);
  out_.text(key.substr(shared));
  out_.text(value);
  last_key_.assign(key);
  ++records_;
}

void RunWriter::append(const RunWriter& later) {
  out_.raw(later.view());
  last_key_ = later.last_key_;
  records_ += later.records_;
}

bool RunReader::next() {
  if (in_.done()) return false;
  const uint64_t shared = in_.number();
  if (shared > key_.size()) WireReader::fail_malformed();
  key_.resize(shared);
  key_ += in_.text();
  value_ = in_.text();
  return true;
}

RunWriter encode_run(std::span<const FileRecord> records, uint64_t batch, unsigned threads) {
  const auto as_given = [&](size_t i) -> const FileRecord& { return records[i]; };
  if (auto run = encode_rising(records.size(), as_given, batch, threads)) return std::move(*run);

  struct Placed {
    Place place;
    const FileRecord* record;
  };
  std::vector<Placed> order;
  order.reserve(records.size());
  for (const FileRecord& record : records | std::views::reverse) order.push_back({place_of(record.path), &record});
  std::ranges::stable_sort(order, {}, &Placed::place);
  order.erase(std::ranges::unique(order, {}, &Placed::place).begin(), order.end());
  const auto as_sorted = [&](size_t i) -> const FileRecord& { return *order[i].record; };
  return *encode_rising(order.size(), as_sorted, batch, threads);
}

}  // namespace freshet
