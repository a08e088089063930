// What an op says of itself to an exporter. Without that it is written from its kernels, which
// would take a convolution apart, and can follow only simple relations between dynamic lengths.
#pragma once

#include <weft/ops/detail/reshape_op.h>
#include <weft/ops/detail/window.h>

#include <variant>

namespace weft::detail {

// Each is about the inputs of the node, unless it names others.
namespace described {

struct ByKernels {};
/// It has the value of another node, which is made of simpler ops.
struct As {
  Node node;
};
/// Its kernels are maps over inputs that broadcast, and are the same for scalars.
struct Pointwise {};
struct Relu {};
struct Sigmoid {};
/// Of one axis as a scalar, or of all.
struct Lengths {
  std::optional<int64_t> axis;
};
struct Range {
  Sizes ends;
  int64_t step;
};
/// Its sizes may hold a -1. If there are none, the rule gives the shape.
struct Reshape {
  ShapeRule rule;
  std::optional<Sizes> sizes;
};
struct Squeeze {
  Sizes axes;
};
struct Broadcast {
  ShapeRule target;
  Extents add_axes;
};
struct SumToShape : Broadcast {};
struct Transpose {
  std::vector<int> order;
};
struct Concat {
  int64_t axis;
};
/// `ends` has a start and a stop for each axis, here and below.
struct Slice {
  Extents axes;
  Extents steps;
  Sizes ends;
};
struct Pad {
  Sizes shape;
  Sizes ends;
  Number value;
};
/// NumPy's `take`.
struct Gather {
  int64_t axis;
};
/// The positions of the first elements along the last axis, in sorted order.
struct Ranking {
  Sizes count;
  bool descending;
};
struct MatMul {};
/// Over as many inputs as the equation has operands. A further one gives the shape of a gradient,
/// which is summed over the axes that broadcast.
struct Einsum {
  std::string equation;
  bool is_gradient;
};
struct Softmax {
  int axis;
  bool is_logarithm;
};
struct Convolution {
  Node x;
  Node weight;
  bool is_transposed;
  Extents stride;
  Extents padding;
  Extents dilation;
  int64_t groups;
  Extents output_padding;
};
struct Pool {
  Window window;
  bool is_mean;
  bool counts_padding = false;
};
/// Over as many last axes as the gain has. The bias may be empty.
struct LayerNorm {
  Node x;
  Node gain;
  Node bias;
  double eps;
};
struct BatchNorm {
  Node x;
  Node gain;
  Node bias;
  Node mean;
  Node variance;
  double eps;
};

}  // namespace described

using Description =
    std::variant<described::ByKernels, described::As, described::Pointwise, described::Relu,
                 described::Sigmoid, described::Lengths, described::Range, described::Reshape,
                 described::Squeeze, described::Broadcast, described::SumToShape,
                 described::Transpose, described::Concat, described::Slice, described::Pad,
                 described::Gather, described::Ranking, described::MatMul, described::Einsum,
                 described::Softmax, described::Convolution, described::Pool, described::LayerNorm,
                 described::BatchNorm>;

class DescribedOp : public Op {
 public:
  /// `node` has this op. It may throw if that has an unknown rank.
  virtual Description describe(const Node& node) const = 0;
};

Description description_of(const Node& node);

/// `result` itself, which several ops compute from `operands`. An exporter sees one op in their
/// place: `describe` gets the operands again, and must not hold nodes.
Node described_as(const Node& result, const std::vector<Node>& operands,
                  std::function<Description(std::span<const Node> operands)> describe);

}  // namespace weft::detail
