#pragma once

#include <cstdint>

#if defined(__SSE2__)
#include <xmmintrin.h>
#endif

namespace weft::detail {

/// Sets this thread's floating-point mode while it lives.
class FloatMode {
 public:
  // Kernels round to nearest, trap nothing, and flush subnormals, which are many times slower.
#if defined(__SSE2__)
  static constexpr uint64_t kForKernels = 0x9fc0;
#else
  static constexpr uint64_t kForKernels = uint64_t{1} << 24;
#endif

  explicit FloatMode(uint64_t mode = kForKernels) : previous_(get()) { set(mode); }
  ~FloatMode() { set(previous_); }
  FloatMode(const FloatMode&) = delete;
  FloatMode& operator=(const FloatMode&) = delete;

  uint64_t previous() const { return previous_; }

 private:
#if defined(__SSE2__)
  static uint64_t get() { return _mm_getcsr(); }
  static void set(uint64_t mode) { _mm_setcsr(static_cast<unsigned>(mode)); }
#elif defined(__aarch64__)
  static uint64_t get() {
    uint64_t mode = 0;
    asm volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
  }
  static void set(uint64_t mode) { asm volatile("msr fpcr, %0" : : "r"(mode) : "memory"); }
#else
  static uint64_t get() { return 0; }
  static void set(uint64_t /*mode*/) {}
#endif

  uint64_t previous_;
};

}  // namespace weft::detail
