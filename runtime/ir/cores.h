// The kinds of kernel. Each declares its traits here, and nowhere else. Those without effects can
// be compared, so that repeats are found.
#pragma once

#include <weft/graph/request.h>
#include <weft/runtime/ir/traits.h>

#include <variant>

namespace weft::detail {

struct KernelList;

Cost no_arithmetic(const Kernel& kernel);
Cost cost_of_reduction(const Kernel& kernel);
Cost cost_of_product(const Kernel& kernel);
Cost cost_of_library_call(const Kernel& kernel);

struct Map {
  static constexpr Traits kTraits{.name = "map",
                                  .can_fail = false,
                                  .effects = Effects::none,
                                  .fusing = Fusing::elementwise,
                                  .timing = Timing::in_turn,
                                  .cost = no_arithmetic};

  bool operator==(const Map&) const = default;
};

/// Folds the result of the stage `before`.
struct Reduce {
  static constexpr Traits kTraits{.name = "reduce",
                                  .can_fail = false,
                                  .effects = Effects::none,
                                  .fusing = Fusing::reduction,
                                  .timing = Timing::in_turn,
                                  .cost = cost_of_reduction};

  Reducer reducer;
  std::vector<bool> axes;
  bool operator==(const Reduce&) const = default;
};

/// A form that a back end has given to the right factor of a product.
enum class Packing : uint8_t {
  none,
  panels,      ///< In the order in which the product reads it.
  winograd_2,  ///< The taps of a 3 x 3 convolution, transformed for tiles of 2 x 2 outputs,
  winograd_4,  ///< or of 4 x 4.
};

/// Operands: the two factors. A packed one keeps its shape, as a view of a Pack's output. With
/// Winograd's method a third operand is the right factor as it was.
struct Matmul {
  static constexpr Traits kTraits{.name = "product",
                                  .can_fail = false,
                                  .effects = Effects::none,
                                  .fusing = Fusing::product,
                                  .timing = Timing::in_turn,
                                  .cost = cost_of_product};

  int depth_axes;
  Packing packing = Packing::none;
  bool operator==(const Matmul&) const = default;
};

/// Operand: the right factor of a product. Only a back end's own pass issues this.
struct Pack {
  static constexpr Traits kTraits{.name = "pack",
                                  .can_fail = false,
                                  .effects = Effects::none,
                                  .fusing = Fusing::never,
                                  .timing = Timing::in_turn,
                                  .cost = no_arithmetic};

  int depth_axes;
  Packing packing;
  bool operator==(const Pack&) const = default;
};

/// Operands: the scale and the shift.
struct Scan {
  static constexpr Traits kTraits{.name = "scan",
                                  .can_fail = false,
                                  .effects = Effects::none,
                                  .fusing = Fusing::never,
                                  .timing = Timing::in_turn,
                                  .cost = no_arithmetic};

  int axis;
  bool operator==(const Scan&) const = default;
};

/// Operands: the source and the indices.
struct Gather {
  static constexpr Traits kTraits{.name = "gather",
                                  .can_fail = false,
                                  .effects = Effects::none,
                                  .fusing = Fusing::never,
                                  .timing = Timing::in_turn,
                                  .cost = no_arithmetic};

  int axis;
  bool operator==(const Gather&) const = default;
};

/// Operands: the indices and the updates.
struct Scatter {
  static constexpr Traits kTraits{.name = "scatter",
                                  .can_fail = false,
                                  .effects = Effects::none,
                                  .fusing = Fusing::never,
                                  .timing = Timing::in_turn,
                                  .cost = no_arithmetic};

  int axis;
  Write request;
  bool operator==(const Scatter&) const = default;
};

/// Operand: the state.
struct Uniform {
  static constexpr Traits kTraits{.name = "random",
                                  .can_fail = false,
                                  .effects = Effects::none,
                                  .fusing = Fusing::never,
                                  .timing = Timing::in_turn,
                                  .cost = no_arithmetic};

  int64_t count;
  DType dtype;
  bool operator==(const Uniform&) const = default;
};

/// Operands: the values, and whether each is valid.
struct Check {
  static constexpr Traits kTraits{.name = "check",
                                  .can_fail = true,
                                  .effects = Effects::none,
                                  .fusing = Fusing::never,
                                  .timing = Timing::in_turn,
                                  .cost = no_arithmetic};

  std::string message;
  Fault fault;
  bool operator==(const Check&) const = default;
};

struct Host {
  static constexpr Traits kTraits{.name = "host",
                                  .can_fail = true,
                                  .effects = Effects::users_code,
                                  .fusing = Fusing::never,
                                  .timing = Timing::in_turn,
                                  .cost = no_arithmetic};

  HostFunction function;
};

/// Its operands are row-major within each item of the batch.
struct Routine {
  static constexpr Traits kTraits{.name = "routine",
                                  .can_fail = true,  // Memory may run out.
                                  .effects = Effects::none,
                                  .fusing = Fusing::never,
                                  .timing = Timing::in_turn,
                                  .cost = no_arithmetic};

  HostRoutine call;
  bool operator==(const Routine&) const = default;
};

/// What the back end has taken whole. Its operands are the views of the call.
struct LibraryCall {
  static constexpr Traits kTraits{.name = "library",
                                  .can_fail = false,
                                  .effects = Effects::none,
                                  .fusing = Fusing::never,
                                  .timing = Timing::in_turn,
                                  .cost = cost_of_library_call};

  library::Call call;
  bool operator==(const LibraryCall&) const = default;
};

/// Starts an exchange between the ranks, in place in its first output. The second is scratch.
struct Collective {
  static constexpr Traits kTraits{.name = "collective",
                                  .can_fail = true,
                                  .effects = Effects::other_ranks,
                                  .fusing = Fusing::never,
                                  .timing = Timing::early,
                                  .cost = no_arithmetic};

  std::optional<int> root;
  uint64_t shapes;  ///< A fingerprint of its parts.
};

/// Waits for the oldest exchange, whose outputs it has.
struct Await {
  static constexpr Traits kTraits{.name = "await",
                                  .can_fail = true,
                                  .effects = Effects::other_ranks,
                                  .fusing = Fusing::never,
                                  .timing = Timing::late,
                                  .cost = no_arithmetic};
};

/// Runs a list of its own once for each step. That list's variables are the carries, its feeds are
/// the current rows of the loop's operands, and its results the current rows of the stacks.
///
/// Operands: the first value of each carry, row-major; for each feed a matrix, with a row for each
/// step or one for all; and the count, if it ends at one.
/// Outputs: the carries; a matrix for each stack; and the bytes of the body's arena.
struct Loop {
  static constexpr Traits kTraits{.name = "loop",
                                  .can_fail = true,
                                  .effects = Effects::users_code,
                                  .fusing = Fusing::never,
                                  .timing = Timing::in_turn,
                                  .cost = no_arithmetic};

  std::shared_ptr<const KernelList> body;
  size_t carries;
  int64_t steps;  ///< The most that it takes.
  Ending ending = Ending::after_all_steps;
  bool reverse = false;
  bool clears_stacks = false;  ///< It fills them with zeros before its first step.
  int64_t spare_bytes = 0;     ///< The most workspace that may go to saving work in later steps.
};

using Core = std::variant<Map, Reduce, Matmul, Pack, Scan, Gather, Scatter, Uniform, Check, Host,
                          Routine, LibraryCall, Collective, Await, Loop>;

}  // namespace weft::detail
