// Work that the other kernels cannot express, such as a sort or a factorisation, as a plain
// function on the host. Unlike a user's callback it has no effects, so it is merged, batched,
// repeated and shared among threads like any other kernel.
#pragma once

#include <weft/graph/shape.h>

#include <array>
#include <cstddef>
#include <span>

namespace weft::detail {

/// One piece of the work on one item of the batch. Each operand and output is row-major.
struct RoutineTask {
  static constexpr size_t kMostViews = 6;

  template <class T = double>
  const T* operand(size_t index) const {
    return reinterpret_cast<const T*>(items[index]);
  }
  template <class T = double>
  T* output(size_t index) const {
    return reinterpret_cast<T*>(items[operands + index]);
  }

  std::span<const int64_t> settings;
  int64_t piece;
  size_t operands;
  std::array<std::byte*, kMostViews> items = {};
};

/// Its floats are all f64, so the gradient checker has nothing to widen.
struct HostRoutine {
  void (*function)(const RoutineTask& task);
  Extents settings;
  int batch_axes;      ///< So many leading axes are the same in all operands and outputs.
  double work;         ///< Of one item, in simple operations.
  int64_t pieces = 1;  ///< Of one item. They may run at the same time.

  bool operator==(const HostRoutine&) const = default;
};

}  // namespace weft::detail
