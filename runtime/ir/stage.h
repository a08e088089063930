// The scalar code that a kernel runs at each index, before or after its core.
#pragma once

#include <weft/graph/compute_context.h>
#include <weft/runtime/ir/buffer.h>

#include <array>
#include <optional>
#include <span>
#include <vector>

namespace weft::detail {

/// One value of a stage. `args` are earlier instructions, but for a load, where it picks the view.
struct Instruction {
  /// `core` is the result of the kernel's reduction or matrix product.
  enum class Kind : uint8_t { load, constant, core, cast, apply };

  Kind kind;
  DType dtype;
  ScalarFn fn = {};
  std::array<int, 3> args = {};
  uint64_t bits = 0;  ///< A constant's bytes.

  /// The instructions that this one reads.
  std::span<int> operands();
  std::span<const int> operands() const;
  bool operator==(const Instruction&) const = default;
};

struct Store {
  View view;
  int value;
  Write request = Write::replace;

  bool operator==(const Store&) const = default;
};

/// Scalar code that runs once at each index of `dims`, the shape of all its views.
struct Stage {
  Extents dims = {};
  std::vector<View> loads = {};  ///< One instruction picks each.
  std::vector<Instruction> code = {};
  std::vector<Store> stores = {};
  int result = -1;  ///< The value that a reduction consumes.

  bool operator==(const Stage&) const = default;
};

/// Pointers to all views of a stage, to rewrite them together.
std::vector<View*> views_of(Stage& stage);

/// The bytes of memory that reading all of `view` touches.
int64_t bytes_behind(const View& view, const std::vector<Buffer>& buffers);

/// The load that spans the most memory, which should decide the order of a reduction's loops.
View widest_load(const Stage& stage, const std::vector<Buffer>& buffers);

/// Where the stage puts its one value, if it does nothing else, and replaces what was there.
std::optional<View> plain_store(const Stage& stage);

/// The one view that the stage loads, if it only converts that to another dtype.
std::optional<View> converted_load(const Stage& stage);
/// The same, if that is from a half type to f32.
std::optional<View> widened_load(const Stage& stage);

/// The stage that does nothing with a core's result but give it.
Stage core_stage(const Extents& dims, DType dtype);

/// The value of a constant instruction, as a scalar.
Tensor constant_of(const Instruction& instruction);

}  // namespace weft::detail
