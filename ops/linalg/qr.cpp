#include <weft/graph/bundle.h>
#include <weft/ops/arithmetic.h>
#include <weft/ops/cast.h>
#include <weft/ops/concat.h>
#include <weft/ops/creation.h>
#include <weft/ops/detail/reshape_op.h>
#include <weft/ops/linalg.h>
#include <weft/ops/linalg/factorisations.h>
#include <weft/ops/linalg/matrices.h>
#include <weft/ops/matmul.h>
#include <weft/ops/sizes.h>
#include <weft/ops/slice.h>

namespace weft::linalg {

using namespace detail;

namespace {

class Qr final : public BundleOp {
 public:
  std::string name() const override { return "Qr"; }
  size_t result_count() const override { return 2; }

  TensorType infer_result(size_t index, const ShapeContext& context) const override {
    const Shape& a = context.shape(0);
    const Dim k = shorter_side_of(a);
    return {index == 0 ? per_matrix(a, {rows_of(a), k}) : per_matrix(a, {k, cols_of(a)}),
            DType::f64};
  }

  std::vector<View> compute_results(ComputeContext& context) const override {
    const View& a = context.input(0);
    const int64_t m = a.dims.end()[-2];
    const int64_t n = a.dims.back();
    const int64_t k = std::min(m, n);
    return factorise(context, factorisations().qr, a, {{{m, k}, DType::f64}, {{k, n}, DType::f64}});
  }

  // The first k columns of a decide q. The others, which only a wide matrix has, are q times theirs
  // in r.
  std::vector<Node> gradient_of_results(const Node& bundle,
                                        const BundleGradient& gradient) const override {
    const Node& a = bundle.inputs()[0];
    const Node q = result_of(bundle, 0);
    const Node r = result_of(bundle, 1);
    const Node at_q = gradient.arrived[0].has_value() ? gradient.arrived[0] : zeros_like(q);
    const Node at_r = gradient.arrived[1].has_value() ? gradient.arrived[1] : zeros_like(r);
    const auto first_columns = [&](const Node& x) { return slice(x, -1, 0, dim(q, -1)); };
    const auto other_columns = [&](const Node& x) { return slice(x, -1, dim(q, -1), dim(a, -1)); };

    const Node all_at_q = at_q + matmul(other_columns(a), transposed(other_columns(at_r)));
    const Node triangle = first_columns(r);
    const Node mixed =
        matmul(triangle, transposed(first_columns(at_r))) - matmul(transposed(all_at_q), q);
    const Node mirrored = tril(mixed) + transposed(tril(mixed, -1));
    const Node at_first = transposed(
        solve_triangular(triangle, transposed(all_at_q + matmul(q, mirrored)), {.lower = false}));
    return {reshape_like(concat({at_first, matmul(q, other_columns(at_r))}, -1), a)};
  }
};

}  // namespace

QrResult qr(const Operand& a) {
  return call("qr", a.location, [&] {
    const std::vector<Node> both = make_bundle(std::make_shared<Qr>(), {as_f64_matrices(a)});
    return QrResult{cast(both[0], a.dtype()), cast(both[1], a.dtype())};
  });
}

}  // namespace weft::linalg
