// mimalloc against the system's allocator. This program replaces malloc as `freshet` does, so glibc's own is called by
// the second names that it exports.

#include <mimalloc.h>

#include <cstdlib>
#include <vector>

#include "bench/kernels/kernel.h"
#include "datasets/dice.h"
#include "engine/base/parallel.h"

extern "C" {
void* system_malloc(size_t size) asm("__libc_malloc");
void* system_realloc(void* memory, size_t size) asm("__libc_realloc");
void system_free(void* memory) asm("__libc_free");
}

namespace freshet {
namespace {

struct Allocator {
  const char* name;
  void* (*allocate)(size_t);
  void* (*reallocate)(void*, size_t);
  void (*release)(void*);
  bool is_mimalloc;
};

constexpr size_t kBlocks = 100'000;

void expect_owner(benchmark::State& state, const Allocator& allocator) {
  void* const memory = allocator.allocate(1);
  expect(state, "the count of blocks from mimalloc", mi_is_in_heap_region(memory) ? 1 : 0,
         allocator.is_mimalloc ? 1 : 0);
  allocator.release(memory);
}

/// Blocks of the sizes of paths and file records.
void fill(const Allocator& allocator, std::vector<void*>& blocks) {
  Dice dice(1, 1);
  for (void*& block : blocks) {
    block = allocator.allocate(16 + dice.below(512, 1));
    *static_cast<char*>(block) = 1;
  }
}

void release_all(const Allocator& allocator, const std::vector<void*>& blocks) {
  for (void* block : blocks) allocator.release(block);
}

void small_blocks(benchmark::State& state, const Allocator& allocator) {
  std::vector<void*> blocks(kBlocks);
  while (state.KeepRunning()) {
    fill(allocator, blocks);
    release_all(allocator, blocks);
  }
  expect_owner(state, allocator);
  count_items(state, kBlocks);
}

/// As when workers make a batch's records and the thread that commits drops them.
void freed_elsewhere(benchmark::State& state, const Allocator& allocator) {
  std::vector<std::vector<void*>> made(available_threads(), std::vector<void*>(kBlocks));
  while (state.KeepRunning()) {
    run_workers(made.size(), [&](unsigned worker) { fill(allocator, made[worker]); });
    for (const std::vector<void*>& blocks : made) release_all(allocator, blocks);
  }
  expect_owner(state, allocator);
  count_items(state, made.size() * kBlocks);
}

/// As the columns of a chunk: buffers that double side by side, have every page written, and are dropped together.
void growing_buffers(benchmark::State& state, const Allocator& allocator) {
  constexpr size_t kPageBytes = 4096;
  constexpr size_t kLastBytes = 1 << 20;
  std::vector<void*> buffers(32);
  while (state.KeepRunning()) {
    for (void*& buffer : buffers) buffer = nullptr;
    for (size_t bytes = 2 * kPageBytes; bytes <= kLastBytes; bytes *= 2) {
      for (void*& buffer : buffers) {
        buffer = allocator.reallocate(buffer, bytes);
        for (size_t at = bytes / 2; at < bytes; at += kPageBytes) static_cast<char*>(buffer)[at] = 1;
      }
    }
    release_all(allocator, buffers);
  }
  expect_owner(state, allocator);
  count_bytes(state, buffers.size() * kLastBytes);
}

[[maybe_unused]] const bool kAllocatorRegistered = [] {
  for (const Allocator& allocator : {Allocator{"mimalloc", std::malloc, std::realloc, std::free, true},
                                     Allocator{"system", system_malloc, system_realloc, system_free, false}}) {
    for (const auto& [name, kernel] : {std::pair("small_blocks", &small_blocks),
                                       {"freed_elsewhere", &freed_elsewhere},
                                       {"growing_buffers", &growing_buffers}}) {
      benchmark::RegisterBenchmark(std::string("allocate/") + name + '/' + allocator.name, kernel, allocator)
          ->UseRealTime();
    }
  }
  return true;
}();

}  // namespace
}  // namespace freshet
