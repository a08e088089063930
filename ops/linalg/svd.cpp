#include <weft/graph/bundle.h>
#include <weft/ops/arithmetic.h>
#include <weft/ops/cast.h>
#include <weft/ops/creation.h>
#include <weft/ops/detail/elementwise_op.h>
#include <weft/ops/linalg.h>
#include <weft/ops/linalg/factorisations.h>
#include <weft/ops/linalg/matrices.h>
#include <weft/ops/logic.h>
#include <weft/ops/matmul.h>
#include <weft/ops/reshape.h>
#include <weft/ops/sizes.h>

namespace weft::linalg {

using namespace detail;

namespace {

// What the gradient at the vectors `own` of one side gives, with that side on the left.
Node through_vectors(const Node& own, const Node& at_own, const Node& s, const Node& other) {
  const Node along = matmul(transposed(own), at_own);
  const Node sums = expand_dims(s, -2) + expand_dims(s, -1);
  const Node gaps = chain(inverse_gaps(s), expand_dims(s, -2) / sums);
  const Node within = matmul(own, chain(along - transposed(along), gaps));
  // Square vectors span everything, and would leave only rounding errors here.
  const Node outside = where(dim(own, -2) > dim(own, -1), at_own - matmul(own, along), 0);
  return matmul(within + chain(outside, expand_dims(1 / s, -2)), transposed(other));
}

/// Its results are u, s and v.
class Svd final : public BundleOp {
 public:
  std::string name() const override { return "Svd"; }
  size_t result_count() const override { return 3; }

  TensorType infer_result(size_t index, const ShapeContext& context) const override {
    const Shape& a = context.shape(0);
    const Dim k = shorter_side_of(a);
    if (index == 1) return {per_matrix(a, {k}), DType::f64};
    return {per_matrix(a, {index == 0 ? rows_of(a) : cols_of(a), k}), DType::f64};
  }

  std::vector<View> compute_results(ComputeContext& context) const override {
    const View& a = context.input(0);
    const bool is_wide = a.dims.end()[-2] < a.dims.back();
    const View tall = is_wide ? transposed(a) : a;
    const int64_t m = tall.dims.end()[-2];
    const int64_t n = tall.dims.back();
    std::vector<View> factors =
        factorise(context, factorisations().svd, tall,
                  {{{m, n}, DType::f64}, {{n}, DType::f64}, {{n, n}, DType::f64}});
    if (is_wide) std::swap(factors[0], factors[2]);
    return factors;
  }

  std::vector<Node> gradient_of_results(const Node& bundle,
                                        const BundleGradient& gradient) const override {
    const Node u = result_of(bundle, 0);
    const Node s = result_of(bundle, 1);
    const Node v = result_of(bundle, 2);
    const std::vector<Node>& at = gradient.arrived;
    Node sum = at[1].has_value() ? matmul(u * expand_dims(at[1], -2), transposed(v))
                                 : zeros_like(bundle.inputs()[0]);
    if (at[0].has_value()) sum += through_vectors(u, at[0], s, v);
    if (at[2].has_value()) sum += transposed(through_vectors(v, at[2], s, u));
    return {sum};
  }
};

}  // namespace

SvdResult svd(const Operand& a) {
  return call("svd", a.location, [&] {
    const std::vector<Node> all = make_bundle(std::make_shared<Svd>(), {as_f64_matrices(a)});
    return SvdResult{cast(all[0], a.dtype()), cast(all[1], a.dtype()),
                     cast(transposed(all[2]), a.dtype())};
  });
}

}  // namespace weft::linalg
