#include <weft/graph/term.h>
#include <weft/nn/lstm.h>
#include <weft/nn/parameters.h>
#include <weft/nn/recurrent_layers.h>
#include <weft/ops/activations.h>
#include <weft/ops/arithmetic.h>
#include <weft/ops/concat.h>
#include <weft/ops/creation.h>
#include <weft/ops/detail/reshape_op.h>
#include <weft/ops/math.h>
#include <weft/ops/slice.h>

namespace weft::nn {

using namespace detail;

namespace {

constexpr int64_t kLstmGates = 4;

LstmState through_lstm_gates(const Node& sum, const Node& memory) {
  const std::vector<Node> gates = split(sum, kLstmGates, -1);
  const Node c = sigmoid(gates[1]) * memory + sigmoid(gates[0]) * tanh(gates[2]);
  return {sigmoid(gates[3]) * tanh(c), c};
}

std::vector<Node> lstm_step(const Node& from_input, const Node& from_state,
                            const std::vector<Node>& state) {
  const LstmState next = through_lstm_gates(from_input + from_state, state[1]);
  return {next.h, next.c};
}

}  // namespace

LstmCell::LstmCell(const std::string& name, int64_t input_size, int64_t hidden_size,
                   const LstmCellOptions& options, SourceLocation location) {
  call("LstmCell", location, [&] {
    require_cell_sizes(input_size, hidden_size, kLstmGates);
    const int64_t rows = kLstmGates * hidden_size;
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
    const Node from_input = gate_inputs(x, weight_ih, bias_ih);
    const Node like_state = cast(slice(from_input, -1, 0, weight_hh.shape()[1]), x.dtype());
    const auto or_zeros = [&](const Node& part, const char* what) {
      if (!part.has_value()) return zeros_like(like_state);
      require_same_dtype(x.dtype(), part.dtype());
      return shaped_as(part, like_state, what);
    };
    const Node from_state = gate_inputs(or_zeros(state.h, "the state's h"), weight_hh, bias_hh);
    const Node memory = in_wide_dtype(or_zeros(state.c, "the state's c"));

    const LstmState next = through_lstm_gates(from_input + from_state, memory);
    return LstmState{cast(next.h, x.dtype()), cast(next.c, x.dtype())};
  });
}

Lstm::Lstm(const std::string& name, int64_t input_size, int64_t hidden_size,
           const RecurrentOptions& options, SourceLocation location)
    : bidirectional_(options.bidirectional) {
  weights = call("Lstm", location, [&] {
    return recurrent_weights(name, input_size, hidden_size, kLstmGates, options);
  });
}

LstmOutput Lstm::operator()(const Operand& x, const LstmCallOptions& options) const {
  return call("Lstm", x.location, [&] {
    const RecurrentResult result = run_recurrent_layers(lstm_step, weights, bidirectional_, x,
                                                        {options.h, options.c}, options.lengths);
    return LstmOutput{result.output, result.state[0], result.state[1]};
  });
}

}  // namespace weft::nn
