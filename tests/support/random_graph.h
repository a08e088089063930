// Seeded random graphs over views, reductions and maps, with shared nodes and dynamic shapes.
#pragma once

#include <random>

#include "support/helpers.h"

namespace weft {

// Builds one graph twice: on fixed shapes, which tell what is valid, and on vague ones.
class RandomGraph {
 public:
  explicit RandomGraph(uint64_t seed) : engine_(seed) {
    for (int leaf = 0; leaf < 2; ++leaf) add_leaf();
    while (exact.size() < 14) add_op();
  }

  Nodes exact;
  Nodes vague;
  Nodes exact_inputs;
  Nodes vague_inputs;
  Tensors feeds;

 private:
  int64_t pick(int64_t low, int64_t high) {
    return low + static_cast<int64_t>(engine_() % (high - low + 1));
  }

  void add_leaf() {
    Extents dims(pick(0, 3));
    std::vector<Dim> bounds;
    for (int64_t& length : dims) {
      length = pick(0, 19) == 0 ? 0 : std::array{1, 2, 3, 4, 6, 40}[pick(0, 5)];
      bounds.push_back(
          Dim::dynamic(pick(0, length), pick(0, 3) == 0 ? Dim::kUnbounded : length + pick(0, 3)));
    }
    feeds.push_back(random_tensor(dims, engine_(), DType::f64));
    exact.push_back(exact_inputs.emplace_back(placeholder("x", dims, DType::f64)));
    vague.push_back(vague_inputs.emplace_back(
        placeholder("x", pick(0, 9) == 0 ? Shape::unknown_rank() : Shape(bounds), DType::f64)));
  }

  // An integer that is a literal in the exact graph and a feed in the vague one.
  std::pair<Size, Size> fed_integer(int64_t value) {
    feeds.push_back(Tensor::full({}, value, DType::i64));
    exact_inputs.push_back(placeholder("n", {}, DType::i64));
    return {value, vague_inputs.emplace_back(placeholder("n", {}, DType::i64))};
  }

  void add_op() {
    const int64_t count = std::ssize(exact);
    const int64_t first = pick(std::max<int64_t>(0, count - 3), count - 1);
    const int64_t second = pick(0, count - 1);
    const int64_t axis = pick(-2, 2);
    const auto [exact_axis, vague_axis] =
        pick(0, 3) == 0 ? fed_integer(axis) : std::pair<Size, Size>(axis, axis);
    const int64_t kind = pick(0, 27);
    const std::array<int64_t, 3> n{pick(-5, 5), pick(-5, 5), pick(1, 3)};
    Node node;
    try {
      node = apply(kind, exact[first], exact[second], axis, exact_axis, n);
    } catch (const Error&) {
      return;
    }
    if (node.shape().rank() > 6 || node.shape().element_count().value() > 20000) return;
    exact.push_back(node);
    vague.push_back(apply(kind, vague[first], vague[second], axis, vague_axis, n));
  }

  static Node apply(int64_t kind, const Node& a, const Node& b, int64_t axis, const Size& fed_axis,
                    const std::array<int64_t, 3>& n) {
    const bool keep = n[0] > 0;
    switch (kind) {
      case 0: return a + b;
      case 1: return a * b;
      case 2: return sin(a);
      case 3: return a - 0.5 * tanh(b);
      case 4: return where(a > 0.123, a, b);
      case 5: return transpose(a);
      case 6: return swapaxes(a, axis, -1);
      case 7: return reshape(a, {n[2], -1});
      case 8: return reshape(a, {dim(a, axis), -1});
      case 9: return reshape(a, shape_of(b));
      case 10: return slice(a, axis, n[0], n[1], n[2]);
      case 11: return slice(a, axis, fed_axis, -dim(b, 0), -n[2]);
      case 12: return flip(a, axis);
      case 13: return reduce_sum(a, {fed_axis}, {.keepdims = keep});
      case 14:
        return reduce_logsumexp(a, Axes::except({fed_axis}), {.keepdims = keep, .initial = 0});
      case 15: return reduce_sum(a, {fed_axis, -1}, {.keepdims = {keep, !keep}});
      case 16: return tanh(matmul(a, b));
      case 17: return concat({a, b}, axis);
      case 18: return expand_dims(a, {fed_axis});
      case 19: return squeeze(a);
      case 20: return broadcast_shape(a, {n[2], shape_of(a)});
      case 21: return sum_to_shape(a, shape_of(b));
      case 22: return tile(a, {n[2], 1});
      case 23: return pad(a, {{n[2], 0}, {1, dim(a, 0) % 3}});
      case 24: return cumsum(flatten(a, axis, -1), fed_axis);
      case 25: return gather(a, arange(dim(a, axis)) / n[2], axis);
      case 26: return split(a, n[2], axis).back();
      default: return softmax(a, {fed_axis});
    }
  }

  std::mt19937_64 engine_;
};

// Some of the nodes, and the gradients of all of them.
inline Nodes outputs_of(const Nodes& nodes, uint64_t seed) {
  Nodes outputs;
  Node total = full({}, 0, DType::f64);
  for (size_t index = 2; index < nodes.size(); ++index) {
    if ((index + seed) % 4 == 0) outputs.push_back(nodes[index]);
    if ((index + seed) % 3 == 0) total += reduce_sum(sin(nodes[index]));
  }
  std::ranges::copy(gradients(total, {nodes[0], nodes[1]}), std::back_inserter(outputs));
  return outputs;
}

}  // namespace weft
