
#include <weft/runtime/cpu/vector/level.h>

#include <Random123/philox.h>

#include <cstring>

namespace weft::detail::cpu::WEFT_LEVEL {
namespace {

constexpr uint32_t low(uint64_t value) { return static_cast<uint32_t>(value); }
constexpr uint32_t high(uint64_t value) { return static_cast<uint32_t>(value >> 32); }

template <class T>
[[gnu::flatten]] void fill(uint64_t key, uint64_t counter, int64_t first, int64_t count, T* out) {
  constexpr int64_t kPerBlock = 16 / sizeof(T);
  const auto write_block = [=](int64_t block, T* to) {
    const uint64_t number = first / kPerBlock + block;
    const philox4x32_ctr_t words = philox4x32_R(
        10, {{low(number), high(number), low(counter), high(counter)}}, {{low(key), high(key)}});
    for (int i = 0; i < kPerBlock; ++i) {
      if constexpr (sizeof(T) == 4) {
        to[i] = static_cast<T>(static_cast<int32_t>(words.v[i] >> 8)) * 0x1p-24F;
      } else {
        const uint64_t both = uint64_t{words.v[2 * i + 1]} << 32 | words.v[2 * i];
        to[i] = static_cast<T>(static_cast<int64_t>(both >> 11)) * 0x1p-53;
      }
    }
  };
  const int64_t whole = count / kPerBlock;
  for (int64_t block = 0; block < whole; ++block) write_block(block, out + block * kPerBlock);
  T last[kPerBlock];
  write_block(whole, last);
  std::memcpy(out + whole * kPerBlock, last, count % kPerBlock * sizeof(T));
}

}  // namespace

void fill_uniform(DType dtype, uint64_t key, uint64_t counter, int64_t first, int64_t count,
                  std::byte* out) {
  if (dtype == DType::f32) return fill(key, counter, first, count, reinterpret_cast<float*>(out));
  fill(key, counter, first, count, reinterpret_cast<double*>(out));
}

}  // namespace weft::detail::cpu::WEFT_LEVEL
