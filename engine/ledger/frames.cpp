#include "engine/ledger/frames.h"

#include "engine/base/error.h"
#include "engine/base/pages.h"
#include "engine/base/text.h"
#include "engine/ledger/wire.h"

namespace freshet {
namespace {

constexpr std::string_view kMagic = "FRESHET";
constexpr uint8_t kLedgerFormat = 2;
constexpr size_t kFrameHeadBytes = 1 + 2 * sizeof(uint64_t);

}  // namespace

bool put_frames(Storage& storage, const std::string& path, std::initializer_list<LedgerFrame> frames) {
  size_t bytes = kMagic.size() + 1;
  for (const LedgerFrame& frame : frames) bytes += kFrameHeadBytes + frame.bytes.size();
  WireWriter out;
  out.reserve(bytes);
  fill_with_pages(out.view().data(), bytes);
  out.raw(kMagic);
  out.number(kLedgerFormat);
  for (const LedgerFrame& frame : frames) {
    const auto tag = static_cast<uint64_t>(frame.tag);
    out.number(tag);
    out.fixed(frame.bytes.size());
    out.fixed(checksum(frame.bytes, tag));
    out.raw(frame.bytes);
  }
  return storage.put_if_absent(path, out.view());
}

FrameReader::FrameReader(const Storage& storage, std::string path) : storage_(storage), path_(std::move(path)) {
  try {
    input_ = storage.open(path_);
  } catch (const Error& error) {
    if (error.system_code() == ENOENT) fail_damaged("is missing");
    throw;
  }
  size_ = input_->version().size;
  const Buffer head = take(kMagic.size() + 1);
  if (!head.view().starts_with(kMagic)) fail_damaged("is damaged at its start");
  format_ = static_cast<uint8_t>(head.view().back());
  if (format_ == 0 || format_ > kLedgerFormat) {
    fail("{}/{} has ledger format {}, and this Freshet reads formats up to {}; use a newer Freshet",
         printable(storage_.location()), path_, format_, kLedgerFormat);
  }
}

Buffer FrameReader::read(FrameTag tag) {
  const uint64_t start = offset_;
  const Buffer head = take(kFrameHeadBytes);
  WireReader in(head.view());
  const auto found = static_cast<uint8_t>(in.raw(1)[0]);
  Buffer bytes = take(in.fixed());
  if (in.fixed() != checksum(bytes.view(), found)) fail_damaged(formatted("is damaged past byte {}", start));
  if (found != static_cast<uint8_t>(tag)) fail_damaged(formatted("has an unknown frame past byte {}", start));
  return bytes;
}

Buffer FrameReader::take(uint64_t bytes) {
  if (bytes > size_ - offset_) fail_damaged("is cut short");
  Buffer taken;
  taken.resize(bytes);
  if (bytes > 0 && input_->read_at(offset_, {taken.data(), bytes}) != bytes) fail_damaged("is cut short");
  offset_ += bytes;
  return taken;
}

void FrameReader::fail_damaged(std::string_view cause) const {
  fail(
      "the manifest {}/{} {}, so what was loaded is not known; put it back from a backup or a copy of the table, or "
      "load into a new table",
      printable(storage_.location()), path_, cause);
}

}  // namespace freshet
