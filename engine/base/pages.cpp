#include "engine/base/pages.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstdint>

#include "engine/base/parallel.h"
#include "engine/base/units.h"

namespace freshet {

void fill_with_pages(const void* room, size_t bytes, unsigned threads) {
  constexpr int kPopulateForWriting = 23;
  constexpr size_t kPageBytes = 4 * kKiB;
  constexpr size_t kShareBytes = 2 * kMiB;
  if (bytes < 2 * kPageBytes) return;
  const size_t before = reinterpret_cast<uintptr_t>(room) % kPageBytes;
  char* const start = static_cast<char*>(const_cast<void*>(room)) - before;
  const size_t size = before + bytes;
  for_each_index((size + kShareBytes - 1) / kShareBytes, threads, [&](size_t share) {
    ::madvise(start + share * kShareBytes, std::min(kShareBytes, size - share * kShareBytes), kPopulateForWriting);
  });
}

}  // namespace freshet
