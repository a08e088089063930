// The form of a step between the graph and a back end: a list of kernels over numbered buffers.
#pragma once

#include <weft/graph/compute_context.h>

#include <array>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

namespace weft::detail {

class Team;

struct Buffer {
  enum class Kind : uint8_t { arena, feed, variable, result, constant, iota };

  Kind kind;
  DType dtype;
  int64_t count;
  int64_t slot = 0;        ///< Which feed, variable or result; in the arena, the offset in bytes.
  Tensor value = {};       ///< Of a constant.
  bool assembled = false;  ///< Several kernels may write it, all before its first reader.
  bool is_copy = false;    ///< It holds a view that had to be materialised.

  int64_t bytes() const { return count * size_of(dtype); }
};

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
  std::vector<View> loads = {};
  std::vector<Instruction> code = {};
  std::vector<Store> stores = {};
  int result = -1;  ///< The value that a reduction consumes.

  bool operator==(const Stage&) const = default;
};

// The cores. Each records one call of ComputeContext, with that call's views as operands.
struct Map {
  static constexpr const char* kName = "map";
  bool operator==(const Map&) const = default;
};
struct Reduce {
  static constexpr const char* kName = "reduce";
  Reducer reducer;
  std::vector<bool> axes;
  bool operator==(const Reduce&) const = default;
};
struct Matmul {
  static constexpr const char* kName = "product";
  int depth_axes;
  bool operator==(const Matmul&) const = default;
};
struct Scan {
  static constexpr const char* kName = "scan";
  int axis;
  bool operator==(const Scan&) const = default;
};
struct Gather {
  static constexpr const char* kName = "gather";
  int axis;
  bool operator==(const Gather&) const = default;
};
struct Scatter {
  static constexpr const char* kName = "scatter";
  int axis;
  Write request;
  bool operator==(const Scatter&) const = default;
};
struct Uniform {
  static constexpr const char* kName = "random";
  int64_t count;
  DType dtype;
  bool operator==(const Uniform&) const = default;
};
struct Check {
  static constexpr const char* kName = "check";
  std::string message;
  bool operator==(const Check&) const = default;
};
struct Host {
  static constexpr const char* kName = "host";
  HostCallback callback;
  bool operator==(const Host& /*other*/) const { return false; }
};

/// Starts an exchange between the ranks, in place in its output. Its operand is scratch.
struct Collective {
  static constexpr const char* kName = "collective";
  std::optional<int> root;
  uint64_t shapes;  ///< A fingerprint of its parts.
  bool operator==(const Collective& /*other*/) const { return false; }
};
/// Waits for the oldest of those, whose views it has.
struct Await {
  static constexpr const char* kName = "await";
  bool operator==(const Await& /*other*/) const { return false; }
};

/// Map, Reduce and Matmul write through the stores of `after`, and the other cores to `output`.
/// Only Reduce has a `before`. The `after` of a Matmul may split the rows over several axes.
struct Kernel {
  std::variant<Map, Reduce, Matmul, Scan, Gather, Scatter, Uniform, Check, Host, Collective, Await>
      core;
  std::vector<View> operands = {};
  std::optional<View> output = {};
  Stage before = {};
  Stage after = {};
  Node source = {};     ///< The node that issued it.
  bool pinned = false;  ///< Takes no part in fusion.

  template <class Core>
  bool is() const {
    return std::holds_alternative<Core>(core);
  }
  bool involves_other_ranks() const { return is<Collective>() || is<Await>(); }
  bool can_fail() const { return is<Check>() || is<Host>() || involves_other_ranks(); }
};

template <class AnyKernel, class Visit>
void for_each_read(AnyKernel& kernel, const Visit& visit) {
  for (auto* views : {&kernel.operands, &kernel.before.loads, &kernel.after.loads}) {
    for (auto& view : *views) visit(view);
  }
}

template <class AnyKernel, class Visit>
void for_each_write(AnyKernel& kernel, const Visit& visit) {
  if (kernel.output) visit(*kernel.output);
  for (auto* stores : {&kernel.before.stores, &kernel.after.stores}) {
    for (auto& store : *stores) visit(store.view);
  }
}

template <class AnyKernel, class Visit>
void for_each_view(AnyKernel& kernel, const Visit& visit) {
  for_each_read(kernel, visit);
  for_each_write(kernel, visit);
}

/// Pointers to all views of a stage, to rewrite them together.
std::vector<View*> views_of(Stage& stage);

/// The load that spans the most memory, which should decide the order of a reduction's loops.
View widest_load(const Stage& stage, const std::vector<Buffer>& buffers);

/// (batch..., rows, cols), with all rows on one axis.
Extents product_dims(const Matmul& core, const View& a, const View& b);

/// (A B)' = B' A', so a product whose result is stored transposed is computed transposed.
void orient_product(Kernel& kernel);

/// A kernel that copies `from` to `to`.
Kernel copy_kernel(const View& from, const View& to, const Node& source);

/// Whether `kernel` may put what it writes to the buffer `written` where the buffer `read` is:
/// it reads each element of that only at the index where it writes the same element.
bool can_overwrite(const Kernel& kernel, int written, int read);

/// A variable's buffer, and the data that it holds after the step.
struct Assignment {
  int variable;
  View value;
};

struct KernelList {
  std::vector<Buffer> buffers;
  std::vector<Kernel> kernels;
  std::vector<View> results;
  std::vector<Assignment> assignments;
  Team* team = nullptr;  ///< Set if several ranks run their lists together.

  /// A contiguous view of a new arena buffer.
  View add_buffer(const Extents& dims, DType dtype);
  /// Per buffer, whether a result, an assignment or another rank needs it.
  std::vector<bool> roots() const;
  /// Per buffer, whether a kernel touches it.
  std::vector<bool> buffers_in_use() const;
  /// Whether `view` is all of its buffer, in order.
  bool is_whole(const View& view) const {
    return view.is_contiguous() && view.size() == buffers[view.buffer].count;
  }
  /// How many kernels there are up to the last one that can fail.
  size_t fallible_length() const;
  /// Per buffer, the kernels that read it, or write it, in order and once each.
  std::vector<std::vector<int>> readers() const;
  std::vector<std::vector<int>> writers() const;
  void remove_kernels(const std::vector<bool>& unwanted);
};

}  // namespace weft::detail
