#include <weft/graph/compute_context.h>
#include <weft/graph/format.h>
#include <weft/ops/cast.h>
#include <weft/ops/creation.h>
#include <weft/ops/detail/diagonal_view.h>
#include <weft/ops/detail/integer_list.h>
#include <weft/ops/diagonal.h>
#include <weft/ops/logic.h>
#include <weft/ops/reshape.h>

namespace weft {

using namespace detail;

namespace {

class Diagonal final : public Op {
 public:
  explicit Diagonal(int64_t offset) : offset_(offset) {}

  std::string name() const override { return "Diagonal"; }

  TensorType infer_shape(const ShapeContext& context) const override {
    const Shape& x = context.shape(0);
    if (!x.has_rank()) return {x, context.dtype(0)};
    if (x.rank() < 2) fail("{} has no two axes to take a diagonal of", x);
    const Dim length = Dim::dynamic(diagonal_length(x[-2].min(), x[-1].min(), offset_),
                                    diagonal_length(x[-2].max(), x[-1].max(), offset_));
    return {with_axes_replaced(x, x.rank() - 2, x.rank(), {length}), context.dtype(0)};
  }

  View compute(ComputeContext& context) const override {
    return diagonal_of(context.input(0), offset_);
  }

  std::vector<Node> gradient(const GradientContext& context) const override;

 private:
  int64_t offset_;
};

/// Zeros in the shape of its second input, with the first on a diagonal.
class OnDiagonal final : public Op {
 public:
  explicit OnDiagonal(int64_t offset) : offset_(offset) {}

  std::string name() const override { return "OnDiagonal"; }

  TensorType infer_shape(const ShapeContext& context) const override {
    return {context.shape(1), context.dtype(0)};
  }

  View compute(ComputeContext& context) const override {
    View matrices = context.allocate(context.output_dims(), context.output_dtype());
    context.store(matrices, 0, Write::replace);
    context.store(diagonal_of(matrices, offset_), context.input(0), Write::add);
    return matrices;
  }

  std::vector<Node> gradient(const GradientContext& context) const override {
    return {diagonal(context.grad(), offset_)};
  }

 private:
  int64_t offset_;
};

std::vector<Node> Diagonal::gradient(const GradientContext& context) const {
  return {make_node(std::make_shared<OnDiagonal>(offset_),
                    {context.grad(), {context.input(0), Use::shape_only}})};
}

}  // namespace

Node eye(const Size& n, DType dtype, SourceLocation location) {
  return call("eye", location, [&] {
    const Node positions = arange(checked_length(n));
    return cast(expand_dims(positions, 1) == positions, dtype);
  });
}

Node diagonal(const Operand& x, int64_t offset) {
  return call("diagonal", x.location,
              [&] { return make_node(std::make_shared<Diagonal>(offset), {x}); });
}

}  // namespace weft
