#include <weft/graph/format.h>
#include <weft/graph/term.h>
#include <weft/nn/lstm.h>
#include <weft/nn/parameters.h>
#include <weft/ops/activations.h>
#include <weft/ops/arithmetic.h>
#include <weft/ops/concat.h>
#include <weft/ops/creation.h>
#include <weft/ops/detail/reshape_op.h>
#include <weft/ops/math.h>
#include <weft/ops/matmul.h>
#include <weft/ops/slice.h>
#include <weft/ops/transpose.h>

namespace weft::nn {

using namespace detail;

namespace {

constexpr int64_t kGates = 4;

Node widened(const Node& x) { return cast(x, arithmetic_dtype(x.dtype())); }

// The product is in the dtype of `x`, and all that follows it in the wide one.
Node projected(const Node& x, const Node& weight, const Node& bias) {
  const Node product = widened(matmul(x, transpose(matched(weight, x))));
  return bias.has_value() ? product + widened(bias) : product;
}

}  // namespace

LstmCell::LstmCell(const std::string& name, int64_t input_size, int64_t hidden_size,
                   const LstmCellOptions& options, SourceLocation location) {
  call("LstmCell", location, [&] {
    if (input_size < 0) fail("input_size cannot be {}", input_size);
    if (hidden_size < 1 || hidden_size > Dim::kUnbounded / kGates) {
      fail("hidden_size cannot be {}", hidden_size);
    }
    const int64_t rows = kGates * hidden_size;
    const Initializer weights = or_default(options.weight_init, hidden_size);
    weight_ih = parameter(name, "weight_ih", {rows, input_size}, weights, options);
    weight_hh = parameter(name, "weight_hh", {rows, hidden_size}, weights, options);
    if (!options.bias) return;
    const Initializer biases = or_default(options.bias_init, hidden_size);
    bias_ih = parameter(name, "bias_ih", {rows}, biases, options);
    bias_hh = parameter(name, "bias_hh", {rows}, biases, options);
  });
}

LstmState LstmCell::operator()(const Operand& x, const LstmState& state) const {
  return call("LstmCell", x.location, [&] {
    const Node from_input = projected(x, weight_ih, bias_ih);
    const Node like_state = cast(slice(from_input, -1, 0, weight_hh.shape()[1]), x.dtype());
    const auto or_zeros = [&](const Node& part, const char* what) {
      if (!part.has_value()) return zeros_like(like_state);
      require_same_dtype(x.dtype(), part.dtype());
      return shaped_as(part, like_state, what);
    };
    const Node from_state = projected(or_zeros(state.h, "the state's h"), weight_hh, bias_hh);
    const Node memory = widened(or_zeros(state.c, "the state's c"));

    const std::vector<Node> gates = split(from_input + from_state, kGates, -1);
    const Node c = sigmoid(gates[1]) * memory + sigmoid(gates[0]) * tanh(gates[2]);
    const Node h = sigmoid(gates[3]) * tanh(c);
    return LstmState{cast(h, x.dtype()), cast(c, x.dtype())};
  });
}

}  // namespace weft::nn
