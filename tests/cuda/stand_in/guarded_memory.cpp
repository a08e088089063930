#include "cuda/stand_in/guarded_memory.h"

#include <weft/runtime/cuda/driver.h>

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

namespace stand_in {
namespace {

using weft::detail::round_up;

constexpr std::byte kPoison{0xff};

}  // namespace

weft::detail::Memory GuardedMemory::allocate(int64_t bytes) {
  const int64_t page = sysconf(_SC_PAGESIZE);
  const int64_t page_bytes = round_up(std::max<int64_t>(bytes, 1), page);
  void* const mapped =
      mmap(nullptr, page_bytes + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) throw weft::Error("out of memory on the stand-in");
  std::byte* const pages = static_cast<std::byte*>(mapped) + page;
  mprotect(pages, page_bytes, PROT_READ | PROT_WRITE);
  std::fill_n(pages, page_bytes, kPoison);
  mprotect(pages, page_bytes, PROT_NONE);
  std::byte* const data =
      pages + page_bytes -
      round_up(std::max<int64_t>(bytes, 1), weft::detail::cuda::Driver::kAlignment);
  allocations_[data] = {pages, page_bytes, bytes};
  return {data, [=, this](std::byte* dying) {
            allocations_.erase(dying);
            munmap(mapped, page_bytes + 2 * page);
          }};
}

bool GuardedMemory::holds(const std::byte* data, int64_t bytes) const {
  const auto above = allocations_.upper_bound(data);
  if (above == allocations_.begin()) return false;
  const auto& [start, allocation] = *std::prev(above);
  return data - start + bytes <= allocation.bytes;
}

void GuardedMemory::while_open(const std::function<void()>& work) const {
  protect_all(PROT_READ | PROT_WRITE);
  work();
  for (const auto& [data, allocation] : allocations_) {
    const auto is_intact = [](const std::byte* begin, const std::byte* end) {
      return std::count(begin, end, kPoison) == end - begin;
    };
    if (!is_intact(allocation.pages, data) ||
        !is_intact(data + allocation.bytes, allocation.pages + allocation.page_bytes)) {
      throw std::logic_error("a kernel wrote outside an allocation");
    }
  }
  protect_all(PROT_NONE);
}

void GuardedMemory::protect_all(int protection) const {
  for (const auto& [data, allocation] : allocations_)
    mprotect(allocation.pages, allocation.page_bytes, protection);
}

}  // namespace stand_in
