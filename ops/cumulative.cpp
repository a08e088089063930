#include <weft/ops/arithmetic.h>
#include <weft/ops/cumulative.h>
#include <weft/ops/detail/partial_products.h>
#include <weft/ops/detail/recurrence.h>
#include <weft/ops/detail/reduction_op.h>
#include <weft/ops/reshape.h>

#include <algorithm>

namespace weft {

using namespace detail;

namespace {

Node running_sum(const Node& x, const Axes& axis, bool reverse);

class CumSum final : public Op {
 public:
  CumSum(ReducedAxes axis, bool reverse) : axis_(std::move(axis)), reverse_(reverse) {}

  std::string name() const override { return "CumSum"; }

  TensorType infer_shape(const ShapeContext& context) const override {
    axis_.mask(context);
    return {context.shape(0), context.dtype(0)};
  }

  View compute(ComputeContext& context) const override {
    const std::vector<bool> mask = *axis_.mask(context.types());
    const auto axis = static_cast<int>(std::find(mask.begin(), mask.end(), true) - mask.begin());
    const auto directed = [&](const View& x) { return reverse_ ? x.flip(axis) : x; };
    return directed(context.scan(context.map(1), directed(context.input(0)), axis));
  }

  std::vector<Node> gradient(const GradientContext& context) const override {
    return {running_sum(context.grad(), axis_.axes(context), !reverse_)};
  }

 private:
  ReducedAxes axis_;
  bool reverse_;
};

Node running_sum(const Node& x, const Axes& axis, bool reverse) {
  std::vector<Input> inputs{x};
  const ReducedAxes along(axis, inputs);
  return make_node(std::make_shared<CumSum>(along, reverse), inputs);
}

}  // namespace

Node cumsum(const Operand& x, const Size& axis, const CumulativeOptions& options) {
  return reduction("cumsum", x, options.dtype, DType::i64, [&](const Node& wide) {
    const auto sum = options.exclusive ? sum_of_earlier : running_sum;
    return sum(as_accumulator(wide), to_node(axis), options.reverse);
  });
}

Node cumprod(const Operand& x, const Size& axis, const CumulativeOptions& options) {
  return reduction("cumprod", x, options.dtype, DType::i64, [&](const Node& wide) {
    if (is_float(wide.dtype())) {
      return running_product(wide, to_node(axis), options.reverse, options.exclusive);
    }
    const Node factors = as_accumulator(wide);
    const Node earlier = product_of_earlier(factors, to_node(axis), options.reverse);
    return options.exclusive ? earlier : earlier * factors;
  });
}

Node cumsum(const Operand& x) {
  return call("cumsum", x.location, [&] { return cumsum(flatten(x), 0); });
}

Node cumprod(const Operand& x) {
  return call("cumprod", x.location, [&] { return cumprod(flatten(x), 0); });
}

}  // namespace weft
