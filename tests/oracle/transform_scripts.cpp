// Weft's side of transform_cases.py.
#include "driver.h"

namespace oracle {

using namespace weft;

namespace {

using Nodes = std::vector<Node>;

Nodes carry_then_stacked(const ScanResult& result) {
  Nodes all = result.carry;
  all.insert(all.end(), result.stacked.begin(), result.stacked.end());
  return all;
}

Node first_element(const Node& h) { return squeeze(slice(h, 0, 0, 1), 0); }

Nodes recurrence(const Node& xs, const Node& w, const Node& h, bool reverse) {
  const auto step = [&](const Nodes& state, const Nodes& x) {
    return ScanResult{{tanh(matmul(state[0], w) + x[0])}, {state[0] * x[0]}};
  };
  return carry_then_stacked(scan(step, {h}, {xs}, {.reverse = reverse}));
}

Nodes swapped_carries(const Node& xs, const Node& w, const Node& h) {
  const auto step = [&](const Nodes& state, const Nodes& /*x*/) {
    return ScanResult{{sin(matmul(state[1], w)), state[0]}, {reduce_sum(state[0])}};
  };
  return carry_then_stacked(scan(step, {h, reduce_sum(xs, 0)}, {}, {.length = 5}));
}

Nodes until_three(const Node& xs, const Node& w, const Node& h) {
  const auto step = [&](const Nodes& state) {
    return Nodes{tanh(matmul(state[0], w) + reduce_sum(xs, 0)),
                 state[1] + 0.3 + reduce_mean(square(state[0]))};
  };
  return while_loop([](const Nodes& state) { return state[1] < 3; }, step,
                    {h, 4 * square(first_element(h))}, {.max_steps = 12});
}

Nodes by_sign(const Node& xs, const Node& w, const Node& h) {
  const Node first = first_element(h);
  const auto positive = [&] { return Nodes{sqrt(first) * tanh(matmul(h, w)), cos(xs)}; };
  const auto negative = [&] { return Nodes{sqrt(-first) * h, matmul(xs, w)}; };
  return cond(first > 0, positive, negative);
}

// A name is that of a plain program, after any number of "scan " and "vmap ".
Nodes program(const std::string& name, const Node& xs, const Node& w, const Node& h) {
  const std::string inner = name.substr(name.find(' ') + 1);
  if (name.starts_with("scan ")) {
    const auto step = [&](const Nodes& state, const Nodes& x) {
      const Nodes results = program(inner, xs, w, 0.5 * state[0] + x[0]);
      return ScanResult{{results[0]}, {results[1]}};
    };
    return carry_then_stacked(scan(step, {h}, {xs}));
  }
  if (name.starts_with("vmap ")) {
    return vmap([&](const Nodes& x) { return program(inner, xs, w, x[0] * h); }, {xs});
  }
  if (name == "recurrence" || name == "reverse") return recurrence(xs, w, h, name == "reverse");
  if (name == "swapped_carries") return swapped_carries(xs, w, h);
  if (name == "until_three") return until_three(xs, w, h);
  if (name == "by_sign") return by_sign(xs, w, h);
  if (name == "layer") return {softmax(matmul(h, w)), matmul(xs, h)};
  if (name == "own_gradients") return gradients(reduce_sum(tanh(matmul(xs * h, w))), {w, h});
  throw std::invalid_argument("no program " + name);
}

Nodes trajectory(const Nodes& inputs, double tolerance) {
  const auto slope = [&](const Node& y, const Node& t) {
    return tanh(matmul(y, inputs[1])) * cos(t) + inputs[2];
  };
  return {odeint(slope, inputs[0], inputs[3], {.rtol = tolerance, .atol = tolerance})};
}

// A program's results, the gradients of a function of them, and its slope in one direction.
std::vector<Tensor> transform_script(const Script& script) {
  const Nodes inputs = placeholders_for(script);
  const std::string name = script.settings.at("program");
  Nodes results = name == "trajectory" ? trajectory(inputs, script.settings.at("tolerance"))
                                       : program(name, inputs[0], inputs[1], inputs[2]);
  const Node loss = sum_of_sines(results);
  for (const Node& gradient : gradients(loss, inputs)) results.push_back(gradient);
  Nodes tangents;
  for (const Node& input : inputs) tangents.push_back(cos(input));
  results.push_back(jvp(loss, inputs, tangents));
  return script.executor.compile(inputs, results)(script.feeds);
}

}  // namespace

ScriptTable transform_scripts() { return {{"transform", transform_script}}; }

}  // namespace oracle
