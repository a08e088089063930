#pragma once

#include "support/helpers.h"

namespace weft {

/// A user's op with the type of its first input, made of lambdas.
class LambdaOp final : public Op {
 public:
  using Compute = std::function<View(ComputeContext&)>;
  using Gradient = std::function<Nodes(const GradientContext&)>;

  LambdaOp(Compute compute, Gradient gradient)
      : compute_(std::move(compute)), gradient_(std::move(gradient)) {}

  std::string name() const override { return "Mine"; }
  TensorType infer_shape(const ShapeContext& c) const override { return {c.shape(0), c.dtype(0)}; }
  View compute(ComputeContext& context) const override { return compute_(context); }
  Nodes gradient(const GradientContext& context) const override {
    return gradient_ ? gradient_(context) : Op::gradient(context);
  }

 private:
  Compute compute_;
  Gradient gradient_;
};

inline Node custom(const std::vector<Input>& inputs, const LambdaOp::Compute& compute,
                   const LambdaOp::Gradient& gradient = {}) {
  return make_node(std::make_shared<LambdaOp>(compute, gradient), inputs);
}

inline Node on_host(const Node& x, const HostCallback& callback) {
  return custom({x}, [callback](ComputeContext& c) {
    return c.host({c.input(0)}, c.output_dims(), c.output_dtype(), callback);
  });
}

}  // namespace weft
