#include <weft/onnx/load/ops/activations.h>
#include <weft/ops/random.h>

namespace weft::detail::onnx {

Node elu(const Node& x, double alpha) { return where(x > 0, x, alpha * expm1(minimum(x, 1))); }

Node hard_sigmoid(const Node& x, double alpha, double beta) { return clip(alpha * x + beta, 0, 1); }

Node softsign(const Node& x) { return x / (1 + abs(x)); }

namespace {

// A composed function rounds to a half type once.
template <Node (*Function)(Call&, const Node&)>
Node composed(Call& c) {
  return in_arithmetic_dtype(c[0], [&](const Node& x) { return Function(c, x); });
}

Node gelu_of(Call& c, const Node& x) {
  return gelu(x, {.approximate = c.choice("approximate", {"none", "tanh"}) == "tanh"});
}

Node swish_of(Call& c, const Node& x) {
  const double alpha = c.real("alpha", 1);
  return alpha == 1 ? silu(x) : x * sigmoid(alpha * x);
}

Node celu_of(Call& c, const Node& x) {
  const double alpha = c.real("alpha", 1);
  return where(x > 0, x, alpha * expm1(where(x > 0, 0, x) / alpha));
}

Node selu_of(Call& c, const Node& x) {
  return c.real("gamma", 1.05070102F) * elu(x, c.real("alpha", 1.67326319F));
}

Node shrink_of(Call& c, const Node& x) {
  const Node real = is_float(x.dtype()) ? x : as_double(x);
  return cast(where(abs(real) > c.real("lambd", 0.5F), real - sign(real) * c.real("bias", 0), 0),
              x.dtype());
}

Node elu_of(Call& c, const Node& x) { return elu(x, c.real("alpha", 1)); }
Node geglu_of(Call& c, const Node& x) { return gelu_of(c, x) * widened(c[1]); }
Node swiglu_of(Call& c, const Node& x) { return swish_of(c, x) * widened(c[1]); }
Node hard_sigmoid_of(Call& c, const Node& x) {
  return hard_sigmoid(x, c.real("alpha", 0.2F), c.real("beta", 0.5F));
}
Node hard_swish_of(Call& /*c*/, const Node& x) { return x * hard_sigmoid(x, 1.0 / 6, 0.5); }
Node mish_of(Call& /*c*/, const Node& x) { return x * tanh(softplus(x)); }
Node softsign_of(Call& /*c*/, const Node& x) { return softsign(x); }

Nodes dropped_out(Call& c) {
  const Node& x = c[0];
  const bool has_seed = c.find<int64_t>("seed") != nullptr;
  c.ignore({"ratio"});
  const std::optional<Number> ratio = c.has(1) ? only_number(c[1]) : 0.5;
  const std::optional<Number> is_training = c.has(2) ? only_number(c[2]) : false;
  const Node ones = ones_like(x);
  if ((is_training && !is_training->as<bool>()) || (ratio && ratio->as<double>() == 0))
    return {x, c.opset() < 10 ? ones : ones != 0};
  if (!is_training || !ratio) fail("its ratio and training_mode must be constants");
  if (has_seed) fail("a seed is not supported in training mode: Weft's draws would differ");
  const Node factors = dropout(ones, ratio->as<double>());
  return {x * factors, factors != 0};
}

}  // namespace

OpEntries activation_ops() {
  constexpr Effect kEach = Effect::elementwise;
  return {
      {"Celu", kEach, composed<celu_of>},
      {"Dropout", Effect::other, dropped_out, {1}},
      {"Elu", kEach, composed<elu_of>},
      {"GeGLU", kEach, composed<geglu_of>},
      {"Gelu", kEach, [](Call& c) { return gelu_of(c, c[0]); }},
      {"HardSigmoid", kEach, composed<hard_sigmoid_of>},
      {"HardSwish", kEach, composed<hard_swish_of>},
      {"LeakyRelu", kEach, [](Call& c) { return leaky_relu(c[0], c.real("alpha", 0.01F)); }},
      {"Mish", kEach, composed<mish_of>},
      {"PRelu", kEach, [](Call& c) { return where(c[0] > 0, c[0], c[0] * c[1]); }},
      {"Relu", kEach, [](Call& c) { return relu(c[0]); }},
      {"Selu", kEach, composed<selu_of>},
      {"Shrink", kEach, composed<shrink_of>},
      {"Sigmoid", kEach, [](Call& c) { return sigmoid(c[0]); }},
      {"Softplus", kEach, [](Call& c) { return softplus(c[0]); }},
      {"Softsign", kEach, composed<softsign_of>},
      {"SwiGLU", kEach, composed<swiglu_of>},
      {"Swish", kEach, composed<swish_of>},
      {"ThresholdedRelu", kEach, [](Call& c) { return where(c[0] > c.real("alpha", 1), c[0], 0); }},
  };
}

}  // namespace weft::detail::onnx
