#include "engine/ingest/file_feed.h"

#include <algorithm>
#include <array>

#include "engine/base/error.h"
#include "engine/base/stages.h"
#include "engine/ingest/group_feed.h"
#include "engine/ingest/parts.h"

namespace freshet {
namespace {

constexpr std::string_view kChanged = "it changed while it was being read";

Compression input_compression(const Input& input, const FileFeed::Task& task) {
  std::array<char, kMagicBytes> magic{};
  const size_t size = input.read_at(0, std::span(magic).first(std::min<uint64_t>(magic.size(), task.version.size)));
  const Compression compression = compression_of({magic.data(), size});
  if (compression == Compression::none && size > 0 && size < magic.size() && named_compressed(task.path)) {
    fail("it is too short to be what its name says: it was cut");
  }
  return compression;
}

}  // namespace

void fail_for_now(std::string_view reason) { throw Error(Exit::failed, std::string(reason), EAGAIN); }

bool is_for_now(const Error& error) { return error.system_code() == EAGAIN; }

FileFeed::FileFeed(std::unique_ptr<Input> input, const Task& task, const ReadSettings& settings, Progress& progress)
    : input_(std::move(input)),
      task_(task),
      settings_(settings),
      progress_(progress),
      block_bytes_(task.known.bytes > 0 ? task.known.block_bytes : settings.chunk_bytes) {
  const FormatName format = format_for(settings, task.path);
  const bool is_verbatim = format == FormatName::binary_file;
  if (!is_verbatim) compression_ = input_compression(*input_, task);
  if (task.still_open && (compression_ != Compression::none || is_verbatim || is_columnar(format)))
    fail_for_now("it is still open for writing");
  if (is_verbatim && task.version.size > settings.max_record_bytes) fail_whole_too_large();

  if (is_columnar(format) && compression_ == Compression::none && task.known.bytes == 0 && task.version.size > 0) {
    groups_ = std::make_unique<GroupFeed>(*input_, task_, format, settings, progress);
  } else if (compression_ != Compression::none || task.known.bytes > 0 || task.still_open || task.version.size == 0) {
    contents_ = open_contents(*input_, task.version.size, compression_);
    hasher_.emplace(block_bytes_);
  } else {
    hashes_.resize((task.version.size + block_bytes_ - 1) / block_bytes_ * kHashBytes);
    cutter_.emplace(settings, task.path, 0, Resume{});
  }
}

FileFeed::~FileFeed() = default;

bool FileFeed::next_rows(Formats& formats, Block& block) {
  try {
    if (!done_ && groups_->next(formats, block)) return true;
  } catch (const Error&) {
    done_ = true;
    // A file that is rewritten under its reader looks damaged.
    if (input_->version() != task_.version) fail_for_now(kChanged);
    throw;
  }
  done_ = true;
  return false;
}

bool FileFeed::next(Formats& formats, Block& block) {
  if (groups_) return next_rows(formats, block);
  const uint64_t ticket = tickets_++;
  if (done_ || (!contents_ && ticket >= hashes_.size() / kHashBytes)) return false;
  try {
    return take_turn(ticket, contents_ ? std::string_view() : read_in_parallel(ticket, block), formats, block);
  } catch (...) {
    const std::scoped_lock lock(mutex_);
    done_ = true;
    turn_changed_.notify_all();
    throw;
  }
}

std::string_view FileFeed::read_in_parallel(uint64_t ticket, Block& block) {
  const uint64_t offset = ticket * block_bytes_;
  const std::span<char> room = block.prepare(std::min<uint64_t>(block_bytes_, task_.version.size - offset));
  if (input_->read_at(offset, room) < room.size()) fail_for_now(kChanged);
  const std::string_view piece(room);
  hash_block(piece).copy(&hashes_[ticket * kHashBytes], kHashBytes);
  progress_.bytes_done += piece.size();
  return piece;
}

std::optional<Shortcut> FileFeed::look_ahead(std::string_view piece, Formats& formats) {
  std::unique_lock lock(mutex_);
  const Dialect* dialect = known_dialect_.get();
  lock.unlock();
  if (dialect == nullptr || piece.size() < block_bytes_) return std::nullopt;
  return Shortcut::find(piece, formats[cutter_->format()], *dialect);
}

bool FileFeed::take_turn(uint64_t ticket, std::string_view piece, Formats& formats, Block& block) {
  const std::optional<Shortcut> shortcut = look_ahead(piece, formats);
  {
    const InStage stage(Stage::wait_turn);
    std::unique_lock lock(mutex_);
    turn_changed_.wait(lock, [&] { return turn_ == ticket || done_; });
    if (done_) return false;
  }
  const auto start = std::chrono::steady_clock::now();
  bool has_block = true;
  bool has_more = true;
  if (contents_) {
    has_more = has_block = read_in_turn(formats, block);
  } else {
    has_more = (ticket + 1) * block_bytes_ < task_.version.size;
    block.member.clear();
    block.row_base = kRowAddresses;
    cutter_->take(piece, !has_more, formats, block, shortcut);
  }
  in_turn_ += std::chrono::steady_clock::now() - start;
  if (!has_more) note_chain(in_turn_.count());
  const std::scoped_lock lock(mutex_);
  ++turn_;
  if (!contents_ && !known_dialect_ && !cutter_->transcodes()) known_dialect_ = cutter_->dialect();
  if (!has_more || (task_.wanted != nullptr && cutter_->offset() > task_.wanted->back().end)) done_ = true;
  turn_changed_.notify_all();
  return has_block;
}

bool FileFeed::read_in_turn(Formats& formats, Block& block) {
  const FileRecord& known = task_.known;
  if (!in_member_) {
    if (!contents_->next_member()) {
      if (hashed_bytes_ < known.bytes) fail_for_now(kChanged);
      return false;
    }
    in_member_ = true;
    ++members_;
    member_ = contents_->member_name();
    const Resume resume{known.text_bytes, known.lines + 1, known.ending,
                        member_.empty() ? known.dialect : std::string_view()};
    // A gap between members gives even an empty text an offset of its own.
    const uint64_t offset = cutter_ ? cutter_->offset() + 1 : 0;
    cutter_.emplace(settings_, member_.empty() ? task_.path : member_, offset, known.bytes > 0 ? resume : Resume{});
  }

  const std::span<char> room = block.prepare(settings_.chunk_bytes);
  const std::string_view piece = [&] {
    const InStage stage(compression_ == Compression::none ? Stage::read : Stage::decompress);
    return std::string_view(room.data(), contents_->read(room));
  }();
  in_member_ = piece.size() == room.size();
  progress_.bytes_done +=
      contents_->stored_bytes_read() - std::exchange(reported_bytes_, contents_->stored_bytes_read());
  task_.still_open ? unhashed_.append(piece) : hash(piece);
  block.member = member_;
  block.row_base = members_ * kRowAddresses;
  if (!in_member_ && task_.still_open) cutter_->expect_pause();
  cutter_->take(piece, !in_member_ && !task_.still_open, formats, block);

  if (task_.still_open) {
    if (cutter_->transcodes()) fail_for_now("it is still open for writing");
    const size_t finished = cutter_->offset() - hashed_bytes_;
    hash(unhashed_.view().substr(0, finished));
    if (finished > 0) unhashed_ = Buffer(unhashed_.view().substr(finished));
  }
  return true;
}

/// Also checks that the file still starts with what the table holds of it.
void FileFeed::hash(std::string_view piece) {
  const uint64_t loaded = task_.known.bytes;
  if (hashed_bytes_ < loaded && hashed_bytes_ + piece.size() >= loaded) {
    hasher_->add(piece.substr(0, loaded - hashed_bytes_));
    if (hasher_->hashes() != task_.known.hashes) fail_for_now(kChanged);
    piece.remove_prefix(loaded - std::exchange(hashed_bytes_, loaded));
  }
  hasher_->add(piece);
  hashed_bytes_ += piece.size();
}

void FileFeed::describe(FileRecord& record) const {
  record.version = task_.version;
  record.bytes = contents_ ? hashed_bytes_ : task_.version.size;
  record.block_bytes = block_bytes_;
  record.hashes = contents_ ? hasher_->hashes() : hashes_;
  if (groups_) groups_->describe(record);
  if (!cutter_) return;
  record.text_bytes = cutter_->offset();
  if (cutter_->dialect()) record.dialect = cutter_->dialect()->stored;
  if (task_.still_open && record.bytes > task_.known.bytes) {
    record.lines = cutter_->line() - 1;
    record.ending = Ending::clean;
  }
}

bool FileFeed::still_matches(const FileRecord& record) const {
  const FileVersion now = input_->version();
  if (now == record.version) return true;
  if (now.is_object()) return now.inode == record.version.inode;
  if (compression_ != Compression::none)
    return now.size == record.version.size && now.mtime_ns == record.version.mtime_ns;
  Buffer piece;
  for (uint64_t offset = 0; offset < record.bytes; offset += block_bytes_) {
    piece.resize(std::min<uint64_t>(block_bytes_, record.bytes - offset));
    if (input_->read_at(offset, {piece.data(), piece.size()}) < piece.size()) return false;
    if (record.hashes.compare(offset / block_bytes_ * kHashBytes, kHashBytes, hash_block(piece.view())) != 0)
      return false;
  }
  return true;
}

}  // namespace freshet
