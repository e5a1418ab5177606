#include "engine/ingest/reading/packed_rows.h"

#include <sys/mman.h>

#include <algorithm>
#include <new>

#include "engine/base/units.h"

namespace freshet {
namespace {

/// What Arrow recommends.
constexpr size_t kBufferAlignment = 64;
constexpr size_t kHugePageBytes = 2 * kMiB;
constexpr size_t kSlabBytes = 4 * kHugePageBytes;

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
  const size_t mapped = bytes + kHugePageBytes;
  void* const start = ::mmap(nullptr, mapped, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) throw std::bad_alloc();
  const std::shared_ptr<void> mapping(start, [mapped](void* memory) { ::munmap(memory, mapped); });
  void* aligned = start;
  size_t space = mapped;
  std::align(kHugePageBytes, bytes, aligned, space);
  ::madvise(aligned, bytes, MADV_HUGEPAGE);
  return {mapping, static_cast<char*>(aligned)};
}

}  // namespace

// The first rows get memory of their own size, so that a small result keeps no huge page.
std::shared_ptr<char> RowPacker::room_for(size_t bytes) {
  const std::scoped_lock lock(mutex_);
  if (!slab_ && used_bytes_ + bytes < kHugePageBytes) {
    used_bytes_ += bytes;
    constexpr std::align_val_t kAlignment{kBufferAlignment};
    return {static_cast<char*>(::operator new(bytes, kAlignment)), [](char* own) { ::operator delete(own, kAlignment); }};
  }
  if (used_bytes_ + bytes > slab_bytes_) {
    const size_t size = rounded_up(std::max(bytes, kSlabBytes), kHugePageBytes);
    slab_ = map_slab(size);
    slab_bytes_ = size;
    used_bytes_ = 0;
  }
  used_bytes_ += bytes;
  return {slab_, slab_.get() + used_bytes_ - bytes};
}

PackedRows RowPacker::pack(const Column& chunk) {
  const size_t bytes = packed_bytes(chunk) + kBufferAlignment;  // So that a last empty buffer points inside.
  const std::shared_ptr<char> memory = room_for(bytes);
  char* room = memory.get();
  return {pack_at(chunk, room), bytes, memory};
}

}  // namespace freshet
