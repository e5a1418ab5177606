#pragma once

#include <cstddef>

namespace freshet {

/// Has the kernel provide memory that is about to be written, by a few calls on up to `threads` threads in place of a
/// fault for each page. Where that fails, as before Linux 5.14, the faults do the same.
void fill_with_pages(const void* room, size_t bytes, unsigned threads = 1);

}  // namespace freshet
