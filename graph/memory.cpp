#include <weft/graph/format.h>
#include <weft/graph/memory.h>

#include <algorithm>
#include <cstdlib>

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace weft::detail {

Memory allocate_host(int64_t bytes) {
  // Large blocks ask for huge pages, which take fewer faults to fill and fewer TLB misses to read.
  constexpr int64_t kHugePage = 2 << 20;
  const int64_t alignment = bytes >= kHugePage ? kHugePage : kAlignment;
  void* block = std::aligned_alloc(alignment, round_up(std::max<int64_t>(bytes, 1), alignment));
  if (block == nullptr) fail("out of memory: could not allocate {} bytes", bytes);
#ifdef MADV_HUGEPAGE
  if (alignment == kHugePage) madvise(block, bytes, MADV_HUGEPAGE);
#endif
  return {static_cast<std::byte*>(block), [](std::byte* memory) { std::free(memory); }};
}

}  // namespace weft::detail
