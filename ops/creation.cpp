#include <weft/graph/compute_context.h>
#include <weft/graph/format.h>
#include <weft/graph/leaves.h>
#include <weft/graph/memory.h>
#include <weft/ops/arithmetic.h>
#include <weft/ops/broadcast.h>
#include <weft/ops/creation.h>
#include <weft/ops/detail/broadcast_op.h>
#include <weft/ops/detail/description.h>
#include <weft/ops/detail/integer_list.h>
#include <weft/ops/detail/interval_arithmetic.h>
#include <weft/ops/logic.h>
#include <weft/ops/reshape.h>
#include <weft/ops/sizes.h>

namespace weft {

using namespace detail;

namespace {

class Arange final : public DescribedOp {
 public:
  Arange(IntegerList ends, int64_t step) : ends_(std::move(ends)), step_(step) {}

  std::string name() const override { return "Arange"; }

  TensorType infer_shape(const ShapeContext& context) const override {
    const std::vector<Interval> ends = *ends_.bounds(context);
    const Interval span =
        step_ > 0 ? interval::subtract(ends[1], ends[0]) : interval::subtract(ends[0], ends[1]);
    if (ends[0].is_fixed() && ends[1].is_fixed() && !span.is_fixed()) {
      fail("{} and {} are too far apart", ends[0].min, ends[1].min);
    }
    const auto count = [&](int64_t length) {
      return length == Dim::kUnbounded ? length
                                       : ceil_div(std::max<int64_t>(length, 0), std::abs(step_));
    };
    return {{Dim::dynamic(count(span.min), count(span.max))}, DType::i64};
  }

  View compute(ComputeContext& context) const override {
    const int64_t start = (*ends_.exact(context.types()))[0];
    Expr value = context.iota(context.output_dims()[0], DType::i64);
    if (step_ != 1) value = value * step_;
    return context.map(start == 0 ? value : value + start);
  }

  Description describe(const Node& node) const override {
    return described::Range{ends_.sizes(node), step_};
  }

 private:
  IntegerList ends_;
  int64_t step_;
};

// For each element of the last two axes, the diagonal that it lies on.
Node diagonals(const Node& x) {
  if (x.shape().has_rank() && x.shape().rank() < 2) fail("needs a matrix, not {}", x.shape());
  return arange(dim(x, -1)) - expand_dims(arange(dim(x, -2)), 1);
}

}  // namespace

Node full(const Sizes& shape, Number value, DType dtype, SourceLocation location) {
  return call("full", location,
              [&] { return broadcast_shape(constant(Tensor::full({}, value, dtype)), shape); });
}

Node full_like(const Operand& x, Number value) {
  return call("full_like", x.location,
              [&] { return broadcast_like(constant(Tensor::full({}, value, x.dtype())), x); });
}

Node zeros_like(const Operand& x) { return full_like(x, 0); }
Node ones_like(const Operand& x) { return full_like(x, 1); }

Node arange(const Size& stop, SourceLocation location) { return arange(0, stop, 1, location); }

Node arange(const Size& start, const Size& stop, int64_t step, SourceLocation location) {
  return call("arange", location, [&] {
    require_step(step);
    std::vector<Input> inputs;
    const IntegerList ends({to_node(start), to_node(stop)}, inputs);
    return make_node(std::make_shared<Arange>(ends, step), inputs);
  });
}

Node tril(const Operand& x, const Size& diagonal) {
  return call("tril", x.location, [&] { return where(diagonals(x) <= to_node(diagonal), x, 0); });
}

Node triu(const Operand& x, const Size& diagonal) {
  return call("triu", x.location, [&] { return where(diagonals(x) >= to_node(diagonal), x, 0); });
}

}  // namespace weft
