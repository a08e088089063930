#include <weft/nn/gru.h>
#include <weft/nn/recurrent_layers.h>
#include <weft/ops/activations.h>
#include <weft/ops/arithmetic.h>
#include <weft/ops/concat.h>
#include <weft/ops/math.h>

namespace weft::nn {

using namespace detail;

namespace {

constexpr int64_t kGruGates = 3;

std::vector<Node> gru_step(const Node& from_input, const Node& from_state,
                           const std::vector<Node>& state) {
  const std::vector<Node> input = split(from_input, kGruGates, -1);
  const std::vector<Node> hidden = split(from_state, kGruGates, -1);
  const Node reset = sigmoid(input[0] + hidden[0]);
  const Node update = sigmoid(input[1] + hidden[1]);
  const Node candidate = tanh(input[2] + reset * hidden[2]);
  return {candidate + update * (state[0] - candidate)};
}

}  // namespace

Gru::Gru(const std::string& name, int64_t input_size, int64_t hidden_size,
         const RecurrentOptions& options, SourceLocation location)
    : bidirectional_(options.bidirectional) {
  weights = call("Gru", location, [&] {
    return recurrent_weights(name, input_size, hidden_size, kGruGates, options);
  });
}

GruOutput Gru::operator()(const Operand& x, const GruCallOptions& options) const {
  return call("Gru", x.location, [&] {
    const RecurrentResult result =
        run_recurrent_layers(gru_step, weights, bidirectional_, x, {options.h}, options.lengths);
    return GruOutput{result.output, result.state[0]};
  });
}

}  // namespace weft::nn
