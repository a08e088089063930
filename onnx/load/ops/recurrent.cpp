#include <weft/io/file_errors.h>
#include <weft/onnx/load/ops/activations.h>
#include <weft/transforms/scan.h>

#include <cctype>

namespace weft::detail::onnx {
namespace {

using Gate = std::function<Node(const Node&)>;

/// Each activation that takes an alpha or a beta takes the next of its list.
class GateReader {
 public:
  explicit GateReader(Call& c)
      : alphas_(c.get("activation_alpha", std::vector<float>())),
        betas_(c.get("activation_beta", std::vector<float>())) {}

  Gate next(std::string name) {
    for (char& letter : name)
      letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
    if (name == "sigmoid") return [](const Node& x) { return sigmoid(x); };
    if (name == "tanh") return [](const Node& x) { return tanh(x); };
    if (name == "relu") return [](const Node& x) { return relu(x); };
    if (name == "softplus") return [](const Node& x) { return softplus(x); };
    if (name == "softsign") return softsign;
    if (name == "elu") return [a = take(alphas_, 1)](const Node& x) { return elu(x, a); };
    if (name == "leakyrelu")
      return [a = take(alphas_, 0.01)](const Node& x) { return leaky_relu(x, a); };
    if (name == "thresholdedrelu")
      return [a = take(alphas_, 1)](const Node& x) { return where(x > a, x, 0); };
    if (name == "affine")
      return [a = take(alphas_, 1), b = take(betas_, 0)](const Node& x) { return a * x + b; };
    if (name == "scaledtanh")
      return [a = take(alphas_, 1), b = take(betas_, 1)](const Node& x) { return a * tanh(b * x); };
    if (name == "hardsigmoid")
      return [a = take(alphas_, 0.2), b = take(betas_, 0.5)](const Node& x) {
        return hard_sigmoid(x, a, b);
      };
    fail("the activation {} is not supported", excerpt(name));
  }

 private:
  static double take(std::vector<float>& values, double otherwise) {
    if (values.empty()) return otherwise;
    const double first = values.front();
    values.erase(values.begin());
    return first;
  }

  std::vector<float> alphas_;
  std::vector<float> betas_;
};

/// What a step of one direction has at hand.
struct Cell {
  /// The activation with this number, of a sum that is clipped first.
  Node gate(size_t number, const Node& sum) const {
    return gates[number](bound ? clip(sum, -*bound, *bound) : sum);
  }
  Node from_state(const Node& h) const { return matmul(h, transpose(weight)) + bias; }

  Call& c;
  int direction;
  Node weight;
  Node bias;
  std::span<const Gate> gates;
  std::optional<double> bound;
};

using Step = Nodes (*)(const Cell& cell, const Node& from_input, const Nodes& state);

Nodes plain_step(const Cell& cell, const Node& from_input, const Nodes& state) {
  return {cell.gate(0, from_input + cell.from_state(state[0]))};
}

// Its parts are the update gate, the reset gate and the candidate.
Nodes gru_step(const Cell& cell, const Node& from_input, const Nodes& state) {
  const Node& h = state[0];
  const Nodes input = split(from_input, 3, -1);
  const Nodes hidden = split(cell.from_state(h), 3, -1);
  const Node update = cell.gate(0, input[0] + hidden[0]);
  const Node reset = cell.gate(0, input[1] + hidden[1]);
  const Node recalled =
      cell.c.flag("linear_before_reset")
          ? reset * hidden[2]
          : matmul(reset * h, transpose(split(cell.weight, 3)[2])) + split(cell.bias, 3)[2];
  return {(1 - update) * cell.gate(1, input[2] + recalled) + update * h};
}

// Its parts are the input, output and forget gates, and the candidate.
Nodes lstm_step(const Cell& cell, const Node& from_input, const Nodes& state) {
  const Nodes sums = split(from_input + cell.from_state(state[0]), 4, -1);
  const auto gate = [&](size_t part, const Node& memory) {
    if (!cell.c.has(7)) return cell.gate(0, sums[part]);
    const Node peephole = split(widened(select(cell.c[7], 0, cell.direction)), 3)[part];
    return cell.gate(0, sums[part] + peephole * memory);
  };
  const Node input = gate(0, state[1]);
  const Node forget = cell.c.flag("input_forget") ? 1 - input : gate(2, state[1]);
  const Node memory = forget * state[1] + input * cell.gate(1, sums[3]);
  return {gate(1, memory) * cell.gates[2](memory), memory};
}

class Recurrent {
 public:
  Recurrent(Call& c, Step step, size_t states, const Names& default_gates)
      : c_(c),
        step_(step),
        states_(states),
        gates_per_direction_(default_gates.size()),
        order_(c.choice("direction", {"forward", "reverse", "bidirectional"})),
        directions_(order_ == "bidirectional" ? 2 : 1),
        is_batch_first_(c.flag("layout")),
        x_(time_first(widened(with_rank_in(c[0], 3, 3)))) {
    c.ignore({"hidden_size"});
    Names names = default_gates;
    names.insert(names.end(), default_gates.begin(), default_gates.end());
    names = c.get("activations", names);
    if (names.size() < directions_ * gates_per_direction_) fail("it has too few activations");
    GateReader reader(c);
    for (size_t index = 0; index < directions_ * gates_per_direction_; ++index)
      gates_.push_back(reader.next(names[index]));
  }

  Nodes results() const {
    std::vector<Nodes> all(1 + states_);
    for (int direction = 0; direction < directions_; ++direction) {
      const ScanResult run = in_direction(direction);
      all[0].push_back(expand_dims(run.stacked[0], 1));
      for (size_t state = 0; state < states_; ++state)
        all[1 + state].push_back(expand_dims(run.carry[state], 0));
    }
    const auto joined = [&](const Nodes& parts, int64_t axis) {
      return cast(parts.size() == 1 ? parts[0] : concat(parts, axis), c_[0].dtype());
    };
    Nodes outputs{is_batch_first_ ? moveaxis(joined(all[0], 1), 2, 0) : joined(all[0], 1)};
    for (size_t state = 0; state < states_; ++state)
      outputs.push_back(time_first(joined(all[1 + state], 0)));
    return outputs;
  }

 private:
  Node time_first(const Node& x) const { return is_batch_first_ ? swapaxes(x, 0, 1) : x; }

  ScanResult in_direction(int direction) const {
    const auto own = [direction](const Node& both) { return widened(select(both, 0, direction)); };
    const Node weight = own(with_rank_in(c_[2], 3, 3));
    const Nodes biases =
        c_.has(3) ? split(own(c_[3]), 2) : Nodes(2, full({length_of(weight, 0)}, 0, x_.dtype()));
    const auto* bound = c_.find<float>("clip");
    const Cell cell{c_,
                    direction,
                    weight,
                    biases[1],
                    std::span(gates_).subspan(direction * gates_per_direction_),
                    bound != nullptr ? std::optional<double>(*bound) : std::nullopt};
    const Sizes state_shape{length_of(x_, 1), length_of(weight, 1)};
    Nodes init;
    for (size_t input = 5; input < 5 + states_; ++input)
      init.push_back(c_.has(input) ? own(time_first(c_[input])) : full(state_shape, 0, x_.dtype()));

    const Node input_weight = transpose(own(c_[1]));
    const auto step = [&](const Nodes& state, const Nodes& row) {
      Nodes next = step_(cell, matmul(row[0], input_weight) + biases[0], state);
      if (!c_.has(4)) return ScanResult{next, {next[0]}};
      const Node goes_on = expand_dims(row[1] < as_index(c_[4]), 1);
      const Node output = where(goes_on, next[0], 0);
      for (size_t index = 0; index < next.size(); ++index)
        next[index] = where(goes_on, next[index], state[index]);
      return ScanResult{next, {output}};
    };
    return scan(step, init, {x_, arange(length_of(x_, 0))},
                {.reverse = direction == 1 || order_ == "reverse"});
  }

  Call& c_;
  Step step_;
  size_t states_;
  size_t gates_per_direction_;
  std::string_view order_;
  int directions_;
  bool is_batch_first_;
  Node x_;
  std::vector<Gate> gates_;
};

}  // namespace

OpEntries recurrent_ops() {
  return {
      {"GRU", Effect::other,
       [](Call& c) {
         return Recurrent(c, gru_step, 1, {"Sigmoid", "Tanh"}).results();
       }},
      {"LSTM", Effect::other,
       [](Call& c) {
         return Recurrent(c, lstm_step, 2, {"Sigmoid", "Tanh", "Tanh"}).results();
       }},
      {"RNN", Effect::other,
       [](Call& c) { return Recurrent(c, plain_step, 1, {"Tanh"}).results(); }},
  };
}

}  // namespace weft::detail::onnx
