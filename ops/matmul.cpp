#include <weft/graph/compute_context.h>
#include <weft/graph/format.h>
#include <weft/graph/term.h>
#include <weft/ops/cast.h>
#include <weft/ops/detail/broadcast_op.h>
#include <weft/ops/detail/description.h>
#include <weft/ops/detail/matrix_shapes.h>
#include <weft/ops/detail/reshape_op.h>
#include <weft/ops/matmul.h>
#include <weft/ops/reshape.h>
#include <weft/ops/transpose.h>

namespace weft {

using namespace detail;

namespace {

Shape product_shape(const Shape& a, const Shape& b) {
  if (a == Shape{} || b == Shape{}) fail("a scalar is not a matrix: {} x {}; use *", a, b);
  if (!a.has_rank() || !b.has_rank()) return Shape::unknown_rank();
  if (!unify(a[-1], b[b.rank() > 1 ? -2 : -1])) fail("inner dimensions differ: {} x {}", a, b);
  const std::optional<Shape> batch = broadcast_shapes(batch_of(a), batch_of(b));
  if (!batch) fail("batch dimensions do not broadcast: {} x {}", a, b);
  std::vector<Dim> dims = batch->dims();
  if (a.rank() > 1) dims.push_back(a[-2]);
  if (b.rank() > 1) dims.push_back(b[-1]);
  return dims;
}

bool has_rank(const Node& x, int rank) { return x.shape().has_rank() && x.shape().rank() == rank; }
bool may_be_vector(const Node& x) { return !x.shape().has_rank() || has_rank(x, 1); }

/// Of operands with at least two axes.
// The product, summed over the batches that `like` was broadcast to before it is narrowed.
Node summed_product(const Node& a, const Node& b, const Node& like) {
  const Node product = matmul(a, b);
  if (!is_half(a.dtype()) || product.shape() == like.shape()) return sum_like(product, like);
  return in_arithmetic_dtype(
      a, [&](const Node& wide) { return sum_like(matmul(wide, cast(b, wide.dtype())), like); });
}

class MatMul final : public DescribedOp {
 public:
  std::string name() const override { return "MatMul"; }

  TensorType infer_shape(const ShapeContext& context) const override {
    require_same_dtype(context.dtype(0), context.dtype(1));
    require_dtype(context.dtype(0), DTypes::numbers);
    return {product_shape(context.shape(0), context.shape(1)), context.dtype(0)};
  }

  View compute(ComputeContext& context) const override {
    const Extents& dims = context.output_dims();
    const auto batched = [&](const View& x) {
      Extents full(dims.begin(), dims.end() - 2);
      full.insert(full.end(), x.dims.end() - 2, x.dims.end());
      return x.broadcast_to(full);
    };
    const View& a = context.input(0);
    const View& b = context.input(1);
    // Against one matrix, all of a's batches are just more rows.
    const View product =
        b.rank() == 2 ? context.matmul(a, b) : context.matmul(batched(a), batched(b));
    return context.map(*product.reshape(dims));
  }

  std::vector<Node> gradient(const GradientContext& context) const override {
    const Node& a = context.input(0);
    const Node& b = context.input(1);
    const Node& g = context.grad();
    const auto flipped = [](const Node& x) { return swapaxes(x, -1, -2); };
    const auto rows = [](const Node& x) { return has_rank(x, 2) ? x : flatten(x, 0, -2); };
    if (has_rank(b, 2)) return {matmul(g, flipped(b)), matmul(flipped(rows(a)), rows(g))};
    return {summed_product(g, flipped(b), a), summed_product(flipped(a), g, b)};
  }

  Description describe(const Node& /*node*/) const override { return described::MatMul{}; }
};

Node as_matrix(const Node& x, int64_t new_axis) {
  if (!may_be_vector(x)) return x;
  return reshape_by({x}, [new_axis](const ShapeContext& context) {
    const Shape& shape = context.shape(0);
    return shape.has_rank() && shape.rank() == 1 ? with_new_axes(shape, {new_axis}) : shape;
  });
}

}  // namespace

Node matmul(const Operand& a, const Node& b) {
  return call("matmul", a.location, [&] {
    product_shape(a.shape(), b.shape());
    Node product = make_node(std::make_shared<MatMul>(), {as_matrix(a, 0), as_matrix(b, 1)});
    if (!may_be_vector(a) && !may_be_vector(b)) return product;
    return reshape_by({product, {a, Use::shape_only}, {b, Use::shape_only}},
                      [](const ShapeContext& c) { return product_shape(c.shape(1), c.shape(2)); });
  });
}

}  // namespace weft
