#include <weft/graph/compute_context.h>
#include <weft/graph/format.h>
#include <weft/graph/term.h>
#include <weft/ops/arithmetic.h>
#include <weft/ops/concat.h>
#include <weft/ops/detail/description.h>
#include <weft/ops/detail/integer_list.h>
#include <weft/ops/detail/reshape_op.h>
#include <weft/ops/reshape.h>
#include <weft/ops/sizes.h>
#include <weft/ops/slice.h>

namespace weft {

using namespace detail;

namespace {

// Each part is a few nodes, so beyond this the graph alone would take gigabytes.
constexpr int64_t kMostParts = int64_t{1} << 20;

// Consecutive slices of these lengths.
std::vector<Node> pieces_of(const Node& x, const std::vector<Size>& lengths, int64_t axis) {
  std::vector<Node> pieces;
  Node start = to_node(0);
  for (const Size& length : lengths) {
    const Node stop = start + to_node(length);
    pieces.push_back(slice(x, axis, start, stop));
    start = stop;
  }
  return pieces;
}

class Concat final : public DescribedOp {
 public:
  explicit Concat(int64_t axis) : axis_(axis) {}

  std::string name() const override { return "Concat"; }

  TensorType infer_shape(const ShapeContext& context) const override {
    Shape common = Shape::unknown_rank();
    Dim length = 0;
    for (size_t input = 0; input < context.input_count(); ++input) {
      require_same_dtype(context.dtype(0), context.dtype(input));
      const Shape& shape = context.shape(input);
      length = length + (shape.has_rank() ? shape[axis_] : Dim::dynamic());
      const std::optional<Shape> both = unify(common, with_length(shape, axis_, Dim::dynamic()));
      if (!both) {
        fail("shapes differ in more than axis {}: {} and {}", axis_, context.shape(0), shape);
      }
      common = *both;
    }
    return {with_length(common, axis_, length), context.dtype(0)};
  }

  View compute(ComputeContext& context) const override {
    View whole = context.allocate(context.output_dims(), context.output_dtype());
    const int axis = normalize_axis(axis_, whole.dims);
    int64_t start = 0;
    for (size_t input = 0; input < context.types().input_count(); ++input) {
      const View& piece = context.input(input);
      context.store(whole.slice(axis, start, piece.dims[axis]), piece, Write::replace);
      start += piece.dims[axis];
    }
    return whole;
  }

  std::vector<Node> gradient(const GradientContext& context) const override {
    std::vector<Size> lengths;
    for (const Node& input : context.output().inputs()) lengths.emplace_back(dim(input, axis_));
    return pieces_of(context.grad(), lengths, axis_);
  }

  Description describe(const Node& /*node*/) const override { return described::Concat{axis_}; }

 private:
  int64_t axis_;
};

}  // namespace

Node concat(const std::vector<Node>& nodes, int64_t axis, SourceLocation location) {
  return call("concat", location, [&] {
    if (nodes.empty()) fail("needs at least one node");
    return make_node(std::make_shared<Concat>(axis), {nodes.begin(), nodes.end()});
  });
}

Node stack(const std::vector<Node>& nodes, int64_t axis, SourceLocation location) {
  return call("stack", location, [&] {
    std::vector<Node> expanded;
    for (const Node& node : nodes) {
      if (!unify(node.shape(), nodes[0].shape())) {
        fail("shapes differ: {} and {}", nodes[0].shape(), node.shape());
      }
      expanded.push_back(expand_dims(node, axis));
    }
    return concat(expanded, axis);
  });
}

std::vector<Node> split(const Operand& x, int64_t count, int64_t axis) {
  return call("split", x.location, [&] {
    if (count < 1) fail("cannot split into {} parts", count);
    if (count > kMostParts) fail("cannot split into {} parts: the limit is 2^20", count);
    const Node parts = unflatten(x, axis, {count, -1});
    const int64_t part_axis = axis < 0 ? axis - 1 : axis;
    std::vector<Node> pieces;
    for (int64_t part = 0; part < count; ++part) {
      pieces.push_back(squeeze(slice(parts, part_axis, part, part + 1), part_axis));
    }
    return pieces;
  });
}

std::vector<Node> split_sizes(const Operand& x, const Sizes& sizes, int64_t axis) {
  return call("split_sizes", x.location, [&] {
    std::vector<Input> inputs{x};
    const IntegerList list(sizes, inputs);
    const Node whole = require_shape(inputs, [list, axis](const ShapeContext& context) {
      const Shape& shape = context.shape(0);
      Dim total = 0;
      for (const Interval& size : list.bounds(context).value_or(std::vector<Interval>(1))) {
        total = total + to_dim(size);
      }
      if (shape.has_rank() && !unify(total, shape[axis])) {
        fail("the sizes add up to {}, which is not the length of axis {} of {}", total, axis,
             shape);
      }
      return shape;
    });
    return pieces_of(whole, sizes.entries, axis);
  });
}

}  // namespace weft
