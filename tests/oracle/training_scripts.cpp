// Weft's side of training_cases.py.
#include <weft/nn/accumulation.h>
#include <weft/nn/clipping.h>
#include <weft/nn/lstm.h>
#include <weft/nn/schedules.h>

#include "driver.h"

namespace oracle {

using namespace weft;

namespace {

using Nodes = std::vector<Node>;

Schedule schedule_of(const Json& s, int64_t total_steps) {
  const std::string kind = s.at("kind");
  const double rate = s.at("rate");
  if (kind == "constant") return schedule::constant(rate);
  if (kind == "step") return schedule::step(rate, s.at("steps"), s.at("gamma"));
  if (kind == "exponential") return schedule::exponential(rate, s.at("gamma"));
  return schedule::warmup_cosine(rate, s.at("steps"), total_steps,
                                 {s.at("initial"), s.at("final")});
}

std::unique_ptr<Optimizer> optimizer_of(const Json& s, const Schedule& rate) {
  const std::string name = s.at("optimizer");
  const PerVariable decay = [&s](const Node& variable) -> double {
    return s.at(name_of(variable).ends_with("bias") ? "bias_decay" : "weight_decay");
  };
  if (name == "sgd") {
    return std::make_unique<Sgd>(SgdOptions{rate, s.at("momentum"), s.at("nesterov"), decay});
  }
  const double eps = s.at("eps");
  if (name == "adagrad") {
    return std::make_unique<AdaGrad>(
        AdaGradOptions{rate, eps, s.at("initial_accumulator_value"), decay});
  }
  if (name == "rmsprop") {
    return std::make_unique<RmsProp>(
        RmsPropOptions{rate, s.at("alpha"), eps, decay, s.at("momentum"), s.at("centered")});
  }
  const auto [beta1, beta2] = s.at("betas").get<std::pair<double, double>>();
  if (name == "lamb") return std::make_unique<Lamb>(LambOptions{rate, beta1, beta2, eps, decay});
  const bool amsgrad = s.at("amsgrad");
  if (name == "adam") {
    return std::make_unique<Adam>(AdamOptions{rate, beta1, beta2, eps, decay, amsgrad});
  }
  return std::make_unique<AdamW>(AdamWOptions{rate, beta1, beta2, eps, decay, amsgrad});
}

// The weight and the bias after each step.
std::vector<Tensor> optimizer_steps(const Script& script) {
  const Json& settings = script.settings;
  const Tensor& xs = script.feeds[0];
  const Tensor& ys = script.feeds[1];
  const Node rows = placeholder("rows", {Dim::dynamic()}, DType::i64);
  const auto batch_of = [&](const Tensor& all) {
    return gather(flatten(constant(all), 0, 1), rows);
  };
  const nn::Linear layer("layer", xs.size(-1), ys.size(-1), {.dtype = xs.dtype()});
  const Nodes weights{layer.weight, layer.bias};
  const Nodes grads = gradients(mse_loss(tanh(layer(batch_of(xs))), batch_of(ys)), weights);

  const auto optimizer = optimizer_of(settings, schedule_of(settings.at("schedule"), xs.size(0)));
  const auto descend = [&](const Nodes& slopes) {
    const Json& limit = settings.at("max_norm");
    return optimizer->apply(weights, limit.is_null() ? slopes : clip_by_global_norm(slopes, limit));
  };
  const Extents cuts = settings.at("cuts");
  const int64_t pieces = std::ssize(cuts) - 1;
  const GradientAccumulator accumulator({.batches = pieces});
  const Function step = script.executor.compile(
      {rows}, {},
      pieces == 1 ? descend(grads) : accumulator.apply(weights, grads, descend, dim(rows, 0)));

  std::vector<Tensor> history;
  for (int64_t first = 0; first < xs.size(0) * xs.size(1); first += xs.size(1)) {
    for (int64_t piece = 0; piece < pieces; ++piece) {
      step({evaluate(arange(first + cuts[piece], first + cuts[piece + 1]))});
    }
    for (const Node& weight : weights) history.push_back(script.executor.get(weight));
  }
  return history;
}

// The last state, and the gradients of a function of it at the feeds and the variables.
std::vector<Tensor> lstm_cell(const Script& script) {
  const Nodes inputs = placeholders_for(script);
  const Tensor& sequence = script.feeds[0];
  const bool bias = script.settings.at("bias");
  const nn::LstmCell cell("cell", sequence.size(-1), script.settings.at("hidden"),
                          {bias, sequence.dtype()});
  nn::LstmState state = inputs.size() > 1 ? nn::LstmState{inputs[1], inputs[2]} : nn::LstmState{};
  for (const Node& x : split(inputs[0], sequence.size(0))) state = cell(squeeze(x, 0), state);

  Nodes wanted = inputs;
  wanted.insert(wanted.end(), {cell.weight_ih, cell.weight_hh});
  if (bias) wanted.insert(wanted.end(), {cell.bias_ih, cell.bias_hh});
  Nodes outputs = gradients(reduce_sum(state.h + sin(state.c)), wanted);
  outputs.insert(outputs.begin(), {state.h, state.c});
  return script.executor.compile(inputs, outputs)(script.feeds);
}

}  // namespace

ScriptTable training_scripts() {
  return {{"optimizer_steps", optimizer_steps}, {"lstm_cell", lstm_cell}};
}

}  // namespace oracle
