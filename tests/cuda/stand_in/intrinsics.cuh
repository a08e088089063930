// What CUDA gives a kernel without an include, for the host's compiler.
#include <math.h>
#include <string.h>

#define __global__
#define __device__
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
