#include "engine/ingest/reading/packed_rows.h"

#include <sys/mman.h>

#include <chrono>
#include <cstdint>
#include <new>

#include "engine/base/pages.h"
#include "engine/base/units.h"

namespace freshet {
namespace {

/// What Arrow recommends.
constexpr size_t kBufferAlignment = 64;
constexpr size_t kSlabBytes = 4 * kMiB;
constexpr size_t kSlabsKept = 8;
constexpr size_t kHugePageBytes = 2 * kMiB;
/// What that much memory takes in small pages.
constexpr auto kSmallPagesTime = std::chrono::milliseconds(1);
constexpr int kSlabsBetweenTries = 32;

constexpr size_t rounded_up(size_t bytes, size_t unit) { return (bytes + unit - 1) / unit * unit; }

std::array<std::string_view, 3> buffers_of(const Column& column) {
  return {column.null_count > 0 ? column.validity.view() : "", column.values.view(), column.bytes.view()};
}

size_t packed_bytes(const Column& column) {
  size_t bytes = 0;
  for (const std::string_view buffer : buffers_of(column)) bytes += rounded_up(buffer.size(), kBufferAlignment);
  for (const Column& child : column.children) bytes += packed_bytes(child);
  return bytes;
}

PackedColumn pack_at(const Column& column, char*& room) {
  PackedColumn packed{column.kind, column.length, column.null_count};
  for (size_t index = 0; const std::string_view buffer : buffers_of(column)) {
    packed.buffers[index++] = room;
    room += rounded_up(buffer.copy(room, buffer.size()), kBufferAlignment);
  }
  if (column.null_count == 0) packed.buffers[0] = nullptr;
  packed.children.reserve(column.children.size());
  for (const Column& child : column.children) packed.children.push_back(pack_at(child, room));
  return packed;
}

std::shared_ptr<char> map_slab(size_t bytes) {
  void* const start = ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) throw std::bad_alloc();
  return {static_cast<char*>(start), [bytes](char* memory) { ::munmap(memory, bytes); }};
}

}  // namespace

/// The oldest of the last few, if its rows have all been released.
std::shared_ptr<char> RowPacker::next_slab() {
  if (slabs_.empty() || slabs_.front().use_count() > 1) {
    if (slabs_.size() == kSlabsKept) slabs_.pop_front();
    std::shared_ptr<char> slab = map_slab(kSlabBytes);
    is_huge_ = --slabs_until_huge_ < 0;
    if (is_huge_) ::madvise(slab.get(), kSlabBytes, MADV_HUGEPAGE);
    return slab;
  }
  // A copy, since counting it orders our writes after the last holder's reads, which `use_count` does not.
  std::shared_ptr<char> spare = slabs_.front();
  slabs_.pop_front();
  return spare;
}

std::shared_ptr<char> RowPacker::room_for(size_t bytes) {
  if (bytes > kSlabBytes) return map_slab(bytes);
  const std::scoped_lock lock(mutex_);
  if (slabs_.empty() || used_bytes_ + bytes > kSlabBytes) {
    slabs_.push_back(next_slab());
    used_bytes_ = 0;
  }
  used_bytes_ += bytes;
  return {slabs_.back(), slabs_.back().get() + used_bytes_ - bytes};
}

PackedRows RowPacker::pack(const Column& chunk) {
  const size_t bytes = packed_bytes(chunk) + kBufferAlignment;  // So that a last empty buffer points inside.
  const std::shared_ptr<char> memory = room_for(bytes);
  char* room = memory.get();
  const auto start = std::chrono::steady_clock::now();
  fill_with_pages(room, bytes);
  if (is_huge_ && std::chrono::steady_clock::now() - start > kSmallPagesTime * (1 + bytes / kHugePageBytes)) {
    slabs_until_huge_ = kSlabsBetweenTries;
  }
  return {pack_at(chunk, room), bytes, memory};
}

}  // namespace freshet
