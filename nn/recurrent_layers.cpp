#include <weft/graph/format.h>
#include <weft/graph/term.h>
#include <weft/nn/parameters.h>
#include <weft/nn/recurrent_layers.h>
#include <weft/nn/sequence_mask.h>
#include <weft/ops/arithmetic.h>
#include <weft/ops/concat.h>
#include <weft/ops/creation.h>
#include <weft/ops/detail/reshape_op.h>
#include <weft/ops/logic.h>
#include <weft/ops/matmul.h>
#include <weft/ops/reshape.h>
#include <weft/ops/sizes.h>
#include <weft/ops/slice.h>
#include <weft/ops/transpose.h>
#include <weft/transforms/scan.h>

namespace weft::detail {
namespace {

// Far beyond any model, so that a wrong argument is an error and does not fill the memory.
constexpr int64_t kMostRecurrentLayers = 4096;

Node checked_sequences(const Node& x, const Node& weight_ih) {
  require_dtype(x.dtype(), DTypes::floats);
  require_same_dtype(x.dtype(), matched(weight_ih, x).dtype());
  return require_shape({x}, [width = weight_ih.shape()[1]](const ShapeContext& context) {
    const Shape wanted{Dim::dynamic(), Dim::dynamic(), width};
    const std::optional<Shape> shape = unify(context.shape(0), wanted);
    if (!shape) {
      fail("the input has the shape {}, but must have (time, batch, {})", context.shape(0), width);
    }
    return *shape;
  });
}

// A state for each of `weights`. It is carried in the wide dtype, so that roundings do not pile up.
std::vector<std::vector<Node>> first_states(const std::vector<nn::RecurrentWeights>& weights,
                                            const Node& x, const std::vector<Node>& initial) {
  const int64_t count = std::ssize(weights);
  const Node zeros = full({count, dim(x, 1), weights[0].weight_hh.shape()[1]}, 0, x.dtype());
  std::vector<std::vector<Node>> states(count);
  for (size_t part = 0; part < initial.size(); ++part) {
    Node rows = zeros;
    if (initial[part].has_value()) {
      require_same_dtype(x.dtype(), initial[part].dtype());
      rows = shaped_as(initial[part], zeros, part == 0 ? "the initial h" : "the initial c");
    }
    for (int64_t row = 0; row < count; ++row)
      states[row].push_back(in_wide_dtype(squeeze(slice(rows, 0, row, row + 1), 0)));
  }
  return states;
}

// Where `mask` is false a sequence keeps its state. So in reverse, it starts at its own last step.
ScanResult run_direction(const RecurrentCell& cell, const nn::RecurrentWeights& weights,
                         const Node& x, const std::vector<Node>& first, const Node& mask,
                         bool reverse) {
  const Origin origin = OriginScope::current();
  const auto step = [&](const std::vector<Node>& state, const std::vector<Node>& row) {
    const OriginScope at_the_users_line(origin);
    const Node from_input = gate_inputs(row[0], weights.weight_ih, weights.bias_ih);
    const Node from_state =
        gate_inputs(cast(state[0], x.dtype()), weights.weight_hh, weights.bias_hh);
    std::vector<Node> next = cell(from_input, from_state, state);
    if (mask.has_value()) {
      for (size_t part = 0; part < next.size(); ++part)
        next[part] = where(row[1], next[part], state[part]);
    }
    return ScanResult{.carry = next, .stacked = {cast(next[0], x.dtype())}};
  };
  std::vector<Node> xs{x};
  if (mask.has_value()) xs.push_back(mask);
  return scan(step, first, xs, {.reverse = reverse});
}

}  // namespace

Node in_wide_dtype(const Node& x) { return cast(x, arithmetic_dtype(x.dtype())); }

Node gate_inputs(const Node& x, const Node& weight, const Node& bias) {
  const Node product = in_wide_dtype(matmul(x, transpose(matched(weight, x))));
  return bias.has_value() ? product + in_wide_dtype(bias) : product;
}

void require_cell_sizes(int64_t input_size, int64_t hidden_size, int64_t gates) {
  if (input_size < 0) fail("input_size cannot be {}", input_size);
  if (hidden_size < 1 || hidden_size > Dim::kUnbounded / gates) {
    fail("hidden_size cannot be {}", hidden_size);
  }
}

std::vector<nn::RecurrentWeights> recurrent_weights(const std::string& name, int64_t input_size,
                                                    int64_t hidden_size, int64_t gates,
                                                    const nn::RecurrentOptions& options) {
  require_cell_sizes(input_size, hidden_size, gates);
  if (options.layers < 1 || options.layers > kMostRecurrentLayers) {
    fail("layers cannot be {}: it must be from 1 to {}", options.layers, kMostRecurrentLayers);
  }
  const int64_t directions = options.bidirectional ? 2 : 1;
  const int64_t rows = gates * hidden_size;
  const Initializer weight_init = or_default(options.weight_init, hidden_size);
  const Initializer bias_init = or_default(options.bias_init, hidden_size);
  std::vector<nn::RecurrentWeights> all;
  for (int64_t layer = 0; layer < options.layers; ++layer) {
    const int64_t width = layer == 0 ? input_size : directions * hidden_size;
    for (int64_t direction = 0; direction < directions; ++direction) {
      const auto make = [&](const char* kind, const Shape& shape, const Initializer& initializer) {
        const std::string own =
            fmt::format("{}_l{}{}", kind, layer, direction == 1 ? "_reverse" : "");
        return parameter(name, own.c_str(), shape, initializer, options);
      };
      all.push_back({make("weight_ih", {rows, width}, weight_init),
                     make("weight_hh", {rows, hidden_size}, weight_init)});
      if (!options.bias) continue;
      all.back().bias_ih = make("bias_ih", {rows}, bias_init);
      all.back().bias_hh = make("bias_hh", {rows}, bias_init);
    }
  }
  return all;
}

RecurrentResult run_recurrent_layers(const RecurrentCell& cell,
                                     const std::vector<nn::RecurrentWeights>& weights,
                                     bool bidirectional, const Node& x,
                                     const std::vector<Node>& initial, const Node& lengths) {
  const Node input = checked_sequences(x, weights.at(0).weight_ih);
  const std::vector<std::vector<Node>> first = first_states(weights, input, initial);
  const Node mask = lengths.has_value() ? sequence_mask(lengths, input) : Node();
  const auto zero_padded = [&](const Node& steps) {
    return mask.has_value() ? where(mask, steps, 0) : steps;
  };

  // The padding may hold NaN, and 0 times that would reach the gradients of the weights.
  Node sequences = zero_padded(input);
  std::vector<std::vector<Node>> last(initial.size());
  const size_t directions = bidirectional ? 2 : 1;
  for (size_t forward = 0; forward < weights.size(); forward += directions) {
    std::vector<Node> outputs;
    for (size_t index = forward; index < forward + directions; ++index) {
      const ScanResult run =
          run_direction(cell, weights.at(index), sequences, first[index], mask, index != forward);
      outputs.push_back(run.stacked[0]);
      for (size_t part = 0; part < last.size(); ++part) last[part].push_back(run.carry[part]);
    }
    sequences = bidirectional ? concat(outputs, -1) : outputs[0];
  }

  RecurrentResult result{zero_padded(sequences), {}};
  for (const std::vector<Node>& rows : last) result.state.push_back(cast(stack(rows), x.dtype()));
  return result;
}

}  // namespace weft::detail
