// A file is a magic word and a format version, then blocks. A block is its length and its checksum, eight bytes each,
// then its serial and its records: key, deadline and value.

#include "engine/streaming/state/state_log.h"

#include <algorithm>
#include <charconv>

#include "engine/base/error.h"
#include "engine/base/random.h"
#include "engine/base/text.h"
#include "engine/base/units.h"
#include "engine/ledger/bookmark.h"

namespace freshet {
namespace {

constexpr std::string_view kMagic = "FRESHET-STATE";
constexpr uint8_t kFileFormat = 1;
constexpr uint64_t kFileHeadBytes = kMagic.size() + 1;
constexpr uint64_t kBlockHeadBytes = 2 * sizeof(uint64_t);
constexpr std::string_view kSuffix = ".changes";

constexpr uint64_t kBlockBytes = 32 * kKiB;
constexpr uint64_t kTransferBytes = kMiB;
/// No fold copies more than this, or than a small part of the log.
constexpr uint64_t kFoldBytes = 32 * kMiB;
constexpr uint64_t kFoldsInLog = 32;
constexpr size_t kFoldFiles = 8;

}  // namespace

/// Reads one file's blocks in turn.
class StateLog::Reader {
 public:
  Reader(const StateLog& log, const File& file)
      : storage_(log.storage_), path_(log.path_of(file)), end_(file.end), offset_(file.start) {
    try {
      input_ = storage_.open(path_);
    } catch (const Error& error) {
      if (error.system_code() == ENOENT) fail_damaged("is missing");
      throw;
    }
    // The start of a file that has been trimmed was checked then.
    if (offset_ > kFileHeadBytes) return;
    offset_ = 0;
    const std::string_view head = take(kFileHeadBytes);
    if (!head.starts_with(kMagic) || head.back() != kFileFormat) fail_damaged("is damaged at its start");
  }

  bool next() {
    if (offset_ == end_) return false;
    const uint64_t start = offset_;
    WireReader head(take(kBlockHeadBytes));
    const uint64_t bytes = head.fixed();
    const uint64_t sum = head.fixed();
    body_ = take(bytes);
    if (checksum(body_) != sum) fail_damaged(formatted("is damaged past byte {}", start));
    return true;
  }

  /// Of the block's end.
  uint64_t offset() const { return offset_; }
  std::string_view body() const { return body_; }
  uint64_t serial() const { return WireReader(body_).number(); }

  std::span<const StateRecord> records() {
    records_.clear();
    WireReader in(body_);
    const auto serial = static_cast<uint32_t>(in.number());
    for (int64_t time = 0; !in.done();) {
      const std::string_view key = in.text();
      const Deadline deadline = read_deadline(in, time);
      records_.push_back({key, in.text(), deadline, serial});
    }
    return records_;
  }

 private:
  std::string_view take(uint64_t bytes) {
    if (bytes > end_ - offset_) fail_damaged(formatted("is damaged near byte {}", offset_));
    if (bytes > unread_.size()) {
      buffer_.resize(std::min(std::max(bytes, kTransferBytes), end_ - offset_));
      if (input_->read_at(offset_, {buffer_.data(), buffer_.size()}) != buffer_.size()) fail_damaged("is cut short");
      unread_ = buffer_.view();
    }
    const std::string_view taken = unread_.substr(0, bytes);
    unread_.remove_prefix(bytes);
    offset_ += bytes;
    return taken;
  }

  [[noreturn]] void fail_damaged(std::string_view cause) const {
    fail(
        "the state file {}/{} {}; put it back from a backup or a copy of the table, or start the stream again in a "
        "new table",
        printable(storage_.location()), path_, cause);
  }

  const Storage& storage_;
  std::string path_;
  uint64_t end_;
  uint64_t offset_;
  std::unique_ptr<Input> input_;
  Buffer buffer_;
  std::string_view unread_;
  std::string_view body_;
  std::vector<StateRecord> records_;
};

StateLog::StateLog(Storage& storage, const std::string& flow_folder)
    : storage_(storage), folder_(formatted("{}/{}", flow_folder, kBookmarkFolder)) {}

void StateLog::write_list(WireWriter& out) const {
  out.number(serial_);
  out.number(oldest_serial_);
  out.number(files_.size());
  int64_t time = 0;
  for (const File& file : files_) {
    for (const uint64_t number : {file.batch, file.nonce, file.start, file.end, file.last_serial}) out.number(number);
    write_deadline(out, file.horizon, time);
  }
}

void StateLog::read_list(WireReader& in) {
  serial_ = in.number();
  oldest_serial_ = in.number();
  int64_t time = 0;
  for (uint64_t left = in.number(); left > 0; --left) {
    files_.push_back({in.number(), in.number(), in.number(), in.number(), in.number(), read_deadline(in, time)});
  }
}

std::string StateLog::path_of(const File& file) const {
  return formatted("{}/{}-{:016x}{}", folder_, file.batch, file.nonce, kSuffix);
}

std::vector<std::string> StateLog::paths() const {
  std::vector<std::string> paths;
  paths.reserve(files_.size());
  for (const File& file : files_) paths.push_back(path_of(file));
  return paths;
}

uint64_t StateLog::bytes() const {
  uint64_t sum = 0;
  for (const File& file : files_) sum += file.bytes();
  return sum;
}

void StateLog::add(const StateRecord& record) {
  if (block_.view().empty()) block_.number(serial_);
  block_.text(record.key);
  write_deadline(block_, record.deadline, block_time_);
  block_.text(record.value);
  file_.horizon = std::max(file_.horizon, record.deadline);
  if (block_.view().size() >= kBlockBytes) end_block();
}

void StateLog::end_block() {
  if (!block_.view().empty()) append_block(block_.view(), serial_);
  block_.clear();
  block_time_ = 0;
}

void StateLog::append_block(std::string_view body, uint64_t serial) {
  if (!output_) {
    file_.batch = batch_;
    file_.nonce = random_bits();
    file_.start = file_.end = kFileHeadBytes;
    output_ = storage_.create(path_of(file_));
    unwritten_.raw(kMagic);
    unwritten_.number(kFileFormat);
  }
  unwritten_.fixed(body.size());
  unwritten_.fixed(checksum(body));
  unwritten_.raw(body);
  file_.end += kBlockHeadBytes + body.size();
  file_.last_serial = serial;
  if (unwritten_.view().size() < kTransferBytes) return;
  output_->write(unwritten_.view());
  unwritten_.clear();
}

StateLog::File StateLog::end_file() {
  if (!unwritten_.view().empty()) output_->write(unwritten_.view());
  unwritten_.clear();
  output_->finish();
  output_.reset();
  return std::exchange(file_, {});
}

uint64_t StateLog::end_set(Deadline replaced) {
  end_block();
  if (!output_) return 0;
  file_.horizon = std::max(file_.horizon, replaced);
  return files_.emplace_back(end_file()).bytes();
}

uint64_t StateLog::replay(uint64_t serial, const TakeBlock& take) const {
  uint64_t bytes = 0;
  for (const File& file : files_) {
    if (file.last_serial <= serial) continue;
    for (Reader reader(*this, file); reader.next();) {
      if (reader.serial() <= serial) continue;
      take(reader.records());
      bytes += reader.body().size();
    }
  }
  return bytes;
}

uint64_t StateLog::trim(uint64_t bytes, const TakeBlock& keep) {
  const uint64_t start = files_.front().start;
  Reader reader(*this, files_.front());
  while (reader.offset() - start < bytes && reader.next()) {
    keep(reader.records());
    files_.front().start = reader.offset();
    oldest_serial_ = reader.serial();
  }
  if (files_.front().bytes() == 0) drop(0, 1);
  return reader.offset() - start;
}

void StateLog::drop(size_t first, size_t count) {
  const auto dropped = std::span(files_).subspan(first, count);
  for (const File& file : dropped) dropped_.push_back(path_of(file));
  const auto begin = files_.begin() + static_cast<ptrdiff_t>(first);
  files_.erase(begin, begin + std::ssize(dropped));
}

void StateLog::drop_expired(Deadline floor) {
  for (size_t index = files_.size(); index-- > 0;) {
    if (files_[index].horizon <= floor) drop(index, 1);
  }
}

void StateLog::drop_all() {
  drop(0, files_.size());
  oldest_serial_ = ++serial_;
}

void StateLog::fold() {
  const uint64_t most_bytes = std::max(kFoldBytes, bytes() / kFoldsInLog);
  for (size_t first = 0; first < files_.size();) first = fold_at(first, most_bytes) ? 0 : first + 1;
}

bool StateLog::fold_at(size_t first, uint64_t most_bytes) {
  size_t count = 0;
  uint64_t sum = 0;
  uint64_t largest = 0;
  for (; count < kFoldFiles; ++count) {
    if (first + count == files_.size()) return false;
    const uint64_t next = files_[first + count].bytes();
    if (sum + next > most_bytes) break;
    sum += next;
    largest = std::max(largest, next);
  }
  // Each byte moves to a file at least three times as large, so it moves only a few times.
  if (count == 0 || 3 * largest > sum) return false;
  for (const File& file : std::span(files_).subspan(first, count)) {
    for (Reader reader(*this, file); reader.next();) append_block(reader.body(), reader.serial());
    file_.horizon = std::max(file_.horizon, file.horizon);
  }
  drop(first, count);
  files_.insert(files_.begin() + static_cast<ptrdiff_t>(first), end_file());
  return true;
}

void StateLog::remove_dropped() {
  // Once a run, for what a crash or an abandoned batch has left.
  if (!std::exchange(swept_, true)) {
    dropped_.clear();
    const std::vector<std::string> named = paths();
    for (const StoredFile& file : storage_.list(folder_)) {
      uint64_t batch = 0;
      std::from_chars(file.name.data(), file.name.data() + file.name.size(), batch);
      std::string path = folder_ + "/" + file.name;
      if (file.name.ends_with(kSuffix) && batch <= batch_ && !std::ranges::contains(named, path)) {
        dropped_.push_back(std::move(path));
      }
    }
  }
  for (const std::string& path : std::exchange(dropped_, {})) storage_.remove(path);
}

}  // namespace freshet
