#include "heap.h"

#include <malloc.h>

#include <atomic>
#include <cerrno>

namespace {

std::atomic<int64_t> allocations = 0;
std::atomic<int64_t> live_blocks = 0;
std::atomic<int64_t> live_bytes = 0;

void count_live(void* block, int64_t sign) {
  if (block == nullptr) return;
  live_blocks += sign;
  live_bytes += sign * static_cast<int64_t>(malloc_usable_size(block));
}

void* counted(void* block) {
  ++allocations;
  count_live(block, 1);
  return block;
}

}  // namespace

weft::HeapUse weft::heap_use() { return {allocations, live_blocks, live_bytes}; }

// NOLINTBEGIN(bugprone-reserved-identifier, readability-*)
extern "C" {
void* __libc_malloc(size_t size);
void* __libc_calloc(size_t count, size_t size);
void* __libc_realloc(void* block, size_t size);
void* __libc_memalign(size_t alignment, size_t size);
void __libc_free(void* block);

void* malloc(size_t size) noexcept { return counted(__libc_malloc(size)); }
void* calloc(size_t count, size_t size) noexcept { return counted(__libc_calloc(count, size)); }
void* realloc(void* block, size_t size) noexcept {
  count_live(block, -1);
  return counted(__libc_realloc(block, size));
}
void* memalign(size_t align, size_t size) noexcept { return counted(__libc_memalign(align, size)); }
void* aligned_alloc(size_t align, size_t size) noexcept { return memalign(align, size); }
int posix_memalign(void** block, size_t align, size_t size) noexcept {
  *block = memalign(align, size);
  return *block != nullptr ? 0 : ENOMEM;
}
void free(void* block) noexcept {
  count_live(block, -1);
  __libc_free(block);
}
}
// NOLINTEND(bugprone-reserved-identifier, readability-*)
