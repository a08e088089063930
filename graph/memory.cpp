#include <weft/graph/format.h>
#include <weft/graph/memory.h>

#include <algorithm>
#include <cstdlib>

namespace weft::detail {

Memory allocate_host(int64_t bytes) {
  void* block = std::aligned_alloc(kAlignment, round_up(std::max<int64_t>(bytes, 1)));
  if (block == nullptr) fail("out of memory: could not allocate {} bytes", bytes);
  return {static_cast<std::byte*>(block), [](std::byte* memory) { std::free(memory); }};
}

}  // namespace weft::detail
