#pragma once

#include <cstdint>
#include <initializer_list>

namespace weft::detail {

/// Something that holds of a whole kernel list. `verify` checks each.
enum class Fact : uint8_t {
  /// Each kernel stores at most one value. Unless a buffer is assembled, it has one writer, which
  /// fills it in row-major order.
  one_store,
  /// No kernel writes a variable, and all writes to a buffer come before its reads. So the order of
  /// the kernels matters only through what they read.
  updates_pending,
  /// A result, an assignment or another rank needs each kernel.
  pruned,
  /// Each result and each assignment has a whole buffer of its own.
  roots_separate,
  /// The assignments have become writes to the variables, after the last kernel that can fail.
  scheduled,
  /// Arena buffers that are alive at the same time do not overlap.
  placed,
};

class Facts {
 public:
  constexpr Facts(std::initializer_list<Fact> facts = {}) {
    for (const Fact fact : facts) bits_ |= 1U << static_cast<unsigned>(fact);
  }

  constexpr bool contains(Facts others) const { return (others.bits_ & ~bits_) == 0; }
  constexpr void add(Facts others) { bits_ |= others.bits_; }
  constexpr void remove(Facts others) { bits_ &= ~others.bits_; }

 private:
  unsigned bits_ = 0;
};

}  // namespace weft::detail
