#include <weft/ops/arithmetic.h>
#include <weft/ops/cast.h>
#include <weft/ops/creation.h>
#include <weft/ops/diagonal.h>
#include <weft/ops/linalg.h>
#include <weft/ops/linalg/factorisations.h>
#include <weft/ops/linalg/matrices.h>
#include <weft/ops/logic.h>
#include <weft/ops/matmul.h>
#include <weft/ops/sizes.h>

namespace weft::linalg {

using namespace detail;

namespace {

/// The lower triangle of `l' g`, for a lower triangular `l`. By blocks of columns, it skips the two
/// thirds of the work that meet zeros or are not wanted.
class LowerProduct final : public Op {
 public:
  std::string name() const override { return "LowerProduct"; }

  TensorType infer_shape(const ShapeContext& context) const override {
    return {context.shape(0), DType::f64};
  }

  View compute(ComputeContext& context) const override {
    constexpr int64_t kLeastBlock = 128;
    constexpr int64_t kMostBlocks = 16;
    const int col_axis = context.input(0).rank() - 1;
    const int64_t n = context.output_dims().back();
    const int64_t block = std::max(kLeastBlock, n / kMostBlocks);
    View result = context.allocate(context.output_dims(), DType::f64);
    context.store(result, 0, Write::replace);
    for (int64_t first = 0; first < n; first += block) {
      const int64_t width = std::min(block, n - first);
      const auto corner = [&](const View& matrix, int64_t cols) {
        return matrix.slice(col_axis - 1, first, n - first).slice(col_axis, first, cols);
      };
      const View product = context.matmul(transposed(corner(context.input(0), n - first)),
                                          corner(context.input(1), width));
      const Expr row = *context.iota(n - first, DType::i64).reshape({n - first, 1});
      const Expr is_wanted = row >= context.iota(width, DType::i64);
      context.store(corner(result, width), where(is_wanted, product, 0), Write::replace);
    }
    return result;
  }

  std::vector<Node> gradient(const GradientContext& context) const override {
    const Node at_product = tril(context.grad());
    return {matmul(context.input(1), transposed(at_product)), matmul(context.input(0), at_product)};
  }
};

class Cholesky final : public Op {
 public:
  std::string name() const override { return "Cholesky"; }

  TensorType infer_shape(const ShapeContext& context) const override {
    return {context.shape(0), DType::f64};
  }

  View compute(ComputeContext& context) const override {
    const View& a = context.input(0);
    const int64_t n = a.dims.back();
    const View l = factorise(context, factorisations().cholesky, a, {{{n, n}, DType::f64}})[0];
    return with_pivots_checked(context, l, l, "not positive definite");
  }

  // The symmetric part of l'^-1 p l^-1, where p is the lower triangle of l' g with half its
  // diagonal.
  std::vector<Node> gradient(const GradientContext& context) const override {
    const Node upper = transposed(context.output());
    const Node product =
        make_node(std::make_shared<LowerProduct>(), {context.output(), context.grad()});
    const Node p = where(eye(dim(upper, -1), DType::boolean), 0.5 * product, product);
    const Node half_solved = solve_triangular(upper, p, {.lower = false});
    return {symmetric_part(solve_triangular(upper, transposed(half_solved), {.lower = false}))};
  }
};

}  // namespace

Node cholesky(const Operand& a) {
  return call("cholesky", a.location, [&] {
    return cast(make_node(std::make_shared<Cholesky>(), {as_f64_squares(a)}), a.dtype());
  });
}

}  // namespace weft::linalg
