#pragma once

#include <weft/graph/node.h>
#include <weft/graph/shape_rules.h>
#include <weft/graph/view.h>

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace weft {

class ComputeContext;

/// All that is known of a value before it is computed.
struct TensorType {
  Shape shape = {};
  DType dtype = DType::f32;
  /// Bounds on each element, for the small integer tensors that hold sizes and axes.
  std::optional<std::vector<Interval>> values = {};
};

/// The types of an op's inputs.
class ShapeContext {
 public:
  explicit ShapeContext(std::span<const TensorType* const> inputs) : inputs_(inputs) {}

  size_t input_count() const { return inputs_.size(); }
  const TensorType& type(size_t input) const;
  const Shape& shape(size_t input) const { return type(input).shape; }
  DType dtype(size_t input) const { return type(input).dtype; }

 private:
  std::span<const TensorType* const> inputs_;
};

/// A node, and the gradient that has arrived at it.
class GradientContext {
 public:
  GradientContext(const Node& output, const Node& gradient) : output_(output), grad_(gradient) {}

  const Node& input(size_t index) const;
  const Node& output() const { return output_; }
  const Node& grad() const { return grad_; }

 private:
  const Node& output_;
  const Node& grad_;
};

/// An immutable operation. Its methods throw `Error` with the bare cause; Weft adds the name and
/// the user's line.
class Op {
 public:
  virtual ~Op() = default;

  virtual std::string name() const = 0;

  /// Runs when the node is built, on shapes that may be dynamic, and again for each plan, where
  /// fixed inputs must give a fixed result.
  virtual TensorType infer_shape(const ShapeContext& context) const = 0;

  /// Runs once per plan. Returns a view of an input, or the result of kernels issued on `context`.
  virtual View compute(ComputeContext& context) const = 0;

  /// One node per input, of that input's shape and dtype. An empty `Node` stands for zero, and
  /// those at the end may be left out. The default throws.
  virtual std::vector<Node> gradient(const GradientContext& context) const;

  /// Whether `compute` may call `collective`, so that all ranks must run the step together.
  virtual bool is_collective() const { return false; }
};

/// What an op needs of an input.
enum class Use : uint8_t {
  value,
  shape_only,  ///< Neither computed nor kept alive for this op.
  /// As `shape_only`, but gradients flow to it: the op's value is a function of it all the same.
  gradient_only,
  plan_time,  ///< Integers that decide a shape. At plan time their `TensorType::values` are exact.
};

struct Input {
  Input(Node input, Use need = Use::value) : node(std::move(input)), use(need) {}

  Node node;
  Use use;
};

Node make_node(std::shared_ptr<const Op> op, const std::vector<Input>& inputs,
               SourceLocation location = SourceLocation::here());

}  // namespace weft
