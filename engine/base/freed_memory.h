#pragma once

#include <cstdint>

namespace freshet {

/// The allocator keeps freed memory for a while, since new pages are slow. This has it give that back at once, if the
/// process holds more than `resident_bytes`.
void return_freed_memory_above(uint64_t resident_bytes);

}  // namespace freshet
