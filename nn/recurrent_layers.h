// Runs a cell over time, through layers and in both directions.
#pragma once

#include <weft/nn/recurrent.h>

#include <functional>
#include <vector>

namespace weft::detail {

/// `x` in the dtype that its arithmetic is done in.
Node in_wide_dtype(const Node& x);

/// `x * weight' + bias`. The product is in the dtype of `x`, and all that follows in the wide one.
Node gate_inputs(const Node& x, const Node& weight, const Node& bias);

void require_cell_sizes(int64_t input_size, int64_t hidden_size, int64_t gates);

/// Layer by layer, with the forward direction first.
std::vector<nn::RecurrentWeights> recurrent_weights(const std::string& name, int64_t input_size,
                                                    int64_t hidden_size, int64_t gates,
                                                    const nn::RecurrentOptions& options);

/// The next state, from what the input and `h` add to the gates. A state is `h`, and then any `c`.
using RecurrentCell = std::function<std::vector<Node>(
    const Node& from_input, const Node& from_state, const std::vector<Node>& state)>;

struct RecurrentResult {
  Node output;
  std::vector<Node> state;
};

/// Checks `x`, `lengths` and the parts of `initial`. Only `x` may not be empty.
RecurrentResult run_recurrent_layers(const RecurrentCell& cell,
                                     const std::vector<nn::RecurrentWeights>& weights,
                                     bool bidirectional, const Node& x,
                                     const std::vector<Node>& initial, const Node& lengths);

}  // namespace weft::detail
