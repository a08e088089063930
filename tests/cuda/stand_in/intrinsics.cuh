// What CUDA gives a kernel without an include, for the host's compiler.
#include <math.h>
#include <string.h>

#define __global__
#define __device__
#define __noinline__
#define __grid_constant__
#define __shared__ static
#define __launch_bounds__(threads, blocks)

// The same as Machine in thread_block.h.
extern "C" {
struct Machine {
  struct {
    unsigned x;
  } thread, block;
  void (*barrier)();
  unsigned (*exchange)(unsigned value, int lane_mask);
} weft_machine;
}

#define threadIdx weft_machine.thread
#define blockIdx weft_machine.block

inline void __syncthreads() { weft_machine.barrier(); }

inline unsigned __shfl_xor_sync(unsigned members, unsigned value, int lane_mask) {
  if (members != 0xffffffffU || lane_mask < 1 || lane_mask > 31) __builtin_trap();
  return weft_machine.exchange(value, lane_mask);
}

inline unsigned __umulhi(unsigned a, unsigned b) {
  return static_cast<unsigned long long>(a) * b >> 32;
}

inline float __fdividef(float a, float b) { return a / b; }

// The device library's single instructions.

inline unsigned round_to_bf16(float x) {
  unsigned word = 0;
  memcpy(&word, &x, sizeof word);
  return (x != x ? 0x7fff0000U : word + 0x7fffU + (word >> 16 & 1)) & 0xffff0000U;
}

inline unsigned round_to_f16(float x) {
  const float size = fabsf(x);
  if (x != x) return 0x7fff0000U;
  const int exponent = size < 0x1p-14F ? -14 : ilogbf(fminf(size, 65536));
  const auto steps = static_cast<int>(rintf(ldexpf(fminf(size, 65536), 10 - exponent)));
  return ((signbit(x) ? 0x8000U : 0) | ((exponent + 14) * 1024 + steps)) << 16;
}

inline float widen_f16(unsigned short bits) {
  const int exponent = bits >> 10 & 31;
  const int fraction = bits & 1023;
  const float size = exponent == 31  ? (fraction == 0 ? INFINITY : NAN)
                     : exponent == 0 ? ldexpf(fraction, -24)
                                     : ldexpf(1024 + fraction, exponent - 25);
  return bits >> 15 != 0 ? -size : size;
}

inline void atomicMin(unsigned long long* place, unsigned long long value) {
  if (value < *place) *place = value;
}

template <class Arguments>
void call_with(void (*kernel)(Arguments), const void* words) {
  kernel(*static_cast<const Arguments*>(words));
}

template <class Arguments>
constexpr long long words_of(void (*)(Arguments)) {
  return sizeof(Arguments) / sizeof(long long);
}
