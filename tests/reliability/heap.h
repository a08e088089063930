// A program with heap.cpp counts the calls of glibc's allocator itself, on every thread, and so
// those of operator new too.
#pragma once

#include <cstdint>

namespace weft {

struct HeapUse {
  int64_t allocations;  ///< Since the program began.
  int64_t live_blocks;
  int64_t live_bytes;
};

HeapUse heap_use();

}  // namespace weft
