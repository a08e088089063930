#include <weft/nn/sequence_mask.h>
#include <weft/ops/detail/index_checks.h>

namespace weft::detail {
namespace {

class SequenceMask final : public Op {
 public:
  std::string name() const override { return "SequenceMask"; }

  TensorType infer_shape(const ShapeContext& context) const override {
    require_indices(context.dtype(0), "the lengths");
    const Shape& sequences = context.shape(1);
    if (!unify(context.shape(0), Shape{sequences[1]})) {
      fail("the lengths have the shape {}, but must have ({}): one for each sequence",
           context.shape(0), sequences[1]);
    }
    return {{sequences[0], sequences[1], 1}, DType::boolean};
  }

  View compute(ComputeContext& context) const override {
    const int64_t time = context.output_dims()[0];
    const int64_t batch = context.output_dims()[1];
    const View lengths = checked_in_range(context, context.input(0), 0, time + 1, "length");
    const View steps = context.reshape(context.iota(time, DType::i64), {time, 1, 1});
    return context.map(Expr(steps) < context.reshape(lengths, {1, batch, 1}));
  }
};

}  // namespace

Node sequence_mask(const Node& lengths, const Node& x) {
  return make_node(std::make_shared<SequenceMask>(), {lengths, {x, Use::shape_only}});
}

}  // namespace weft::detail
