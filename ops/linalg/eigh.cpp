#include <weft/graph/bundle.h>
#include <weft/ops/arithmetic.h>
#include <weft/ops/cast.h>
#include <weft/ops/creation.h>
#include <weft/ops/detail/elementwise_op.h>
#include <weft/ops/linalg.h>
#include <weft/ops/linalg/factorisations.h>
#include <weft/ops/linalg/matrices.h>
#include <weft/ops/matmul.h>
#include <weft/ops/reshape.h>

namespace weft::linalg {

using namespace detail;

namespace {

class Eigh final : public BundleOp {
 public:
  std::string name() const override { return "Eigh"; }
  size_t result_count() const override { return 2; }

  TensorType infer_result(size_t index, const ShapeContext& context) const override {
    const Shape& a = context.shape(0);
    return {index == 0 ? per_matrix(a, {cols_of(a)}) : a, DType::f64};
  }

  std::vector<View> compute_results(ComputeContext& context) const override {
    const View& a = context.input(0);
    const int64_t n = a.dims.back();
    return factorise(context, factorisations().eigh, a, {{{n}, DType::f64}, {{n, n}, DType::f64}});
  }

  // Only the part for the vectors divides by the gaps, so repeated values spoil no other.
  std::vector<Node> gradient_of_results(const Node& bundle,
                                        const BundleGradient& gradient) const override {
    const Node values = result_of(bundle, 0);
    const Node vectors = result_of(bundle, 1);
    const Node& at_values = gradient.arrived[0];
    const Node& at_vectors = gradient.arrived[1];
    Node left = at_values.has_value() ? vectors * expand_dims(at_values, -2) : zeros_like(vectors);
    if (at_vectors.has_value())
      left += matmul(vectors, chain(matmul(transposed(vectors), at_vectors), inverse_gaps(values)));
    return {symmetric_part(matmul(left, transposed(vectors)))};
  }
};

}  // namespace

EighResult eigh(const Operand& a) {
  return call("eigh", a.location, [&] {
    const std::vector<Node> both = make_bundle(std::make_shared<Eigh>(), {as_f64_squares(a)});
    return EighResult{cast(both[0], a.dtype()), cast(both[1], a.dtype())};
  });
}

}  // namespace weft::linalg
