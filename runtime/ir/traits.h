// All that the passes know of a kind of kernel.
#pragma once

#include <cstdint>

namespace weft::detail {

struct Kernel;

/// What a kernel does besides writing its outputs.
enum class Effects : uint8_t {
  none,         ///< One that equals an earlier one is not issued.
  users_code,   ///< It is never merged with another, but is dropped if its outputs go unused.
  other_ranks,  ///< It always runs, and in the recorded order among those of its kind.
};

/// The part that a kernel may take in fusion.
enum class Fusing : uint8_t {
  never,        ///< It reads its operands and writes its outputs as they lie in memory.
  elementwise,  ///< Its code may move into a stage of another kernel.
  reduction,    ///< Maps may move into its stages, before and after its core.
  product,      ///< Maps may move into the stage after its core, whose rows may span several axes.
};

/// When the scheduler runs a kernel that could run.
enum class Timing : uint8_t { early, in_turn, late };

/// Of a kernel's core alone, without its stages.
struct Cost {
  int64_t inputs_per_result = 1;
  int64_t flops = 0;
};

/// A member without a default, so that an initializer which omits it does not compile.
template <class T>
class Stated {
 public:
  constexpr Stated(T value) : value_(value) {}
  constexpr operator T() const { return value_; }

 private:
  T value_;
};

struct Traits {
  Stated<const char*> name;
  /// Whether it may end the step with an error. No variable is written before the last such.
  Stated<bool> can_fail;
  Stated<Effects> effects;
  Stated<Fusing> fusing;
  Stated<Timing> timing;
  Stated<Cost (*)(const Kernel&)> cost;
};

}  // namespace weft::detail
