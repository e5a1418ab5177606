#include "engine/base/freed_memory.h"

#include <malloc.h>
#include <unistd.h>

#include <fstream>

namespace freshet {

void return_freed_memory_above(uint64_t resident_bytes) {
  uint64_t mapped_pages = 0;
  uint64_t resident_pages = 0;
  std::ifstream("/proc/self/statm") >> mapped_pages >> resident_pages;
  if (resident_pages * ::getpagesize() > resident_bytes) malloc_trim(0);
}

}  // namespace freshet
