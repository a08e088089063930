// Weft's side of recurrent_cases.py.
#include "driver.h"

namespace oracle {

using namespace weft;

namespace {

// The layer's results, and the gradients of a function of them at the feeds and the variables.
template <class Layer>
std::vector<Tensor> recurrent_layer(const Script& script) {
  const Json& settings = script.settings;
  const Tensor& sequences = script.feeds[0];
  const Layer layer("rnn", sequences.size(-1), settings.at("hidden"),
                    {.layers = settings.at("layers"),
                     .bidirectional = settings.at("bidirectional"),
                     .bias = settings.at("bias"),
                     .dtype = sequences.dtype()});
  const std::vector<Node> inputs = placeholders_for(script);
  const auto initial = [&](size_t index) { return index < inputs.size() ? inputs[index] : Node(); };
  Node lengths;
  if (!settings.at("lengths").is_null()) {
    lengths = constant(Tensor::of({sequences.size(1)}, settings.at("lengths").get<Extents>()));
  }

  std::vector<Node> results;
  if constexpr (std::is_same_v<Layer, nn::Lstm>) {
    const LstmOutput out = layer(inputs[0], {initial(1), initial(2), lengths});
    results = {out.output, out.h, out.c};
  } else {
    const GruOutput out = layer(inputs[0], {initial(1), lengths});
    results = {out.output, out.h};
  }
  std::vector<Node> wanted = inputs;
  for (const nn::RecurrentWeights& weights : layer.weights) {
    wanted.insert(wanted.end(), {weights.weight_ih, weights.weight_hh});
    if (settings.at("bias")) wanted.insert(wanted.end(), {weights.bias_ih, weights.bias_hh});
  }
  for (const Node& gradient : gradients(sum_of_sines(results), wanted)) results.push_back(gradient);
  return script.executor.compile(inputs, results)(script.feeds);
}

}  // namespace

ScriptTable recurrent_scripts() {
  return {{"lstm", recurrent_layer<nn::Lstm>}, {"gru", recurrent_layer<nn::Gru>}};
}

}  // namespace oracle
