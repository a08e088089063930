#include <weft/onnx/load/curves.h>
#include <weft/onnx/load/merge.h>
#include <weft/onnx/load/ops/common.h>

#include <array>
#include <cmath>
#include <numbers>

namespace weft::detail::onnx {
namespace {

constexpr std::array kAnyPoints{-30.0, -4.1, -2.3, -1.2, -0.6, -0.1,
                                0.05,  0.4,  0.9,  1.7,  3.1,  25.0};
constexpr std::array kVariances{1e-12, 1e-7, 1e-4, 0.03, 0.7, 5.0, 300.0};

void append(Nodes& all, const Nodes& more) { all.insert(all.end(), more.begin(), more.end()); }

bool has_matrices(const Node& x) { return x.shape().has_rank() && x.shape().rank() >= 2; }

bool is_number(const Node& node, double value) {
  const std::optional<Number> number = only_number(node);
  return number && number->as<double>() == value;
}

struct KnownActivation {
  double (*value)(double);
  Node (*build)(const Node&);
};

constexpr std::array kActivations{
    KnownActivation{[](double x) { return 0.5 * x * (1 + std::erf(x / std::numbers::sqrt2)); },
                    [](const Node& x) { return gelu(x); }},
    KnownActivation{[](double x) {
                      const double scale = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
                      return 0.5 * x * (1 + std::tanh(scale * (x + 0.044715 * x * x * x)));
                    },
                    [](const Node& x) { return gelu(x, {.approximate = true}); }},
    KnownActivation{[](double x) { return x / (1 + std::exp(-x)); },
                    [](const Node& x) { return silu(x); }},
};

class Merger {
 public:
  explicit Merger(const Producers& producers) : producers_(producers) {}

  std::optional<Merged> activation(const Node& y) const {
    for (const Curve& curve : Curve::behind(y, producers_)) {
      // In a half type, the two forms of GELU are within rounding of each other.
      const auto distance = [&](const KnownActivation& known) {
        return curve.distance(known.value, kAnyPoints);
      };
      const KnownActivation nearest = std::ranges::min(kActivations, {}, distance);
      if (curve.matches(nearest.value, kAnyPoints))
        return Merged{nearest.build(curve.source()), curve.steps()};
    }
    return std::nullopt;
  }

  /// For `x * factor^power`, where that is `(mean(x^2) + eps)^-0.5`.
  std::optional<Merged> norm(const Node& x, const Node& factor, double power) const {
    for (const Curve& root : Curve::behind(factor, producers_)) {
      const double eps = std::pow(root.at(0), -2 * power);
      const auto expected = [&](double variance) { return std::pow(variance + eps, -0.5 * power); };
      const std::optional<Node> squares = averaged_in(root.source());
      if (!squares || !(eps >= 0) || !root.matches(expected, kVariances)) continue;
      for (const Curve& square : Curve::behind(*squares, producers_)) {
        if (!is_same(square.source(), x) ||
            !square.matches([](double a) { return a * a; }, kAnyPoints))
          continue;
        Nodes inner = root.steps();
        append(inner, square.steps());
        inner.push_back(root.source());
        const Producer* centred = made_by("Sub", x, producers_);
        const std::optional<Node> averaged =
            centred != nullptr ? averaged_in(centred->inputs[1]) : std::nullopt;
        if (!averaged || !averaged->is(centred->inputs[0]))
          return Merged{rms_norm(x, {}, {eps}), inner};
        append(inner, {x, square.source(), centred->inputs[1]});
        return Merged{layer_norm(*averaged, {}, {}, {eps}), inner};
      }
    }
    return std::nullopt;
  }

  std::optional<Merged> attention_of(const Node& weights, const Node& v) const {
    Nodes inner{weights};
    const Node probabilities = without_nan_guard(weights, inner);
    const Producer* soft = made_by("Softmax", probabilities, producers_);
    if (soft == nullptr || !soft->is_along_last_axis || !has_matrices(v)) return std::nullopt;
    const std::optional<Scores> found = scores_in(soft->inputs[0], kMostMasks);
    if (!found) return std::nullopt;
    append(inner, found->inner);
    const AttentionOptions options{.mask = joined_masks(found->masks, v.dtype()),
                                   .scale = found->scale};
    return Merged{attention(found->q, swapaxes(found->flipped_k, -1, -2), v, options), inner};
  }

 private:
  static constexpr int kMostMasks = 3;

  struct Scores {
    Node q;
    Node flipped_k;
    double scale = 1;
    Nodes masks = {};
    Nodes inner = {};
  };

  // What `mean` is the mean of, along the last axis.
  std::optional<Node> averaged_in(const Node& mean) const {
    const Producer* made = made_by("ReduceMean", mean, producers_);
    if (made == nullptr || !made->is_along_last_axis) return std::nullopt;
    return made->inputs[0];
  }

  // Some exporters centre twice.
  bool is_same(const Node& a, const Node& b) const {
    const Producer* first = made_by("Sub", a, producers_);
    const Producer* second = made_by("Sub", b, producers_);
    return a.is(b) || (first != nullptr && second != nullptr &&
                       std::ranges::equal(first->inputs, second->inputs, std::equal_to<Node>()));
  }

  // Weft's attention gives zeros for a query that sees no key by itself.
  Node without_nan_guard(const Node& weights, Nodes& inner) const {
    const Producer* guard = made_by("Where", weights, producers_);
    if (guard == nullptr || !is_number(guard->inputs[1], 0)) return weights;
    const Producer* test = made_by("IsNaN", guard->inputs[0], producers_);
    if (test == nullptr || !test->inputs[0].is(guard->inputs[2])) return weights;
    inner.push_back(guard->inputs[2]);
    return guard->inputs[2];
  }

  Node unscaled(const Node& x, Scores& scores) const {
    const std::vector<Curve> curves = Curve::behind(x, producers_);
    for (auto curve = curves.rbegin(); curve != curves.rend(); ++curve) {
      const double factor = curve->at(1);
      if (!curve->matches([factor](double a) { return a * factor; }, kAnyPoints)) continue;
      scores.scale *= factor;
      append(scores.inner, curve->steps());
      return curve->source();
    }
    return x;
  }

  std::optional<Scores> scores_in(const Node& x, int masks_left) const {
    Scores plain;
    const Node product = unscaled(x, plain);
    if (const Producer* made = made_by("MatMul", product, producers_)) {
      if (!has_matrices(made->inputs[0]) || !has_matrices(made->inputs[1])) return std::nullopt;
      plain.q = unscaled(made->inputs[0], plain);
      plain.flipped_k = unscaled(made->inputs[1], plain);
      plain.inner.push_back(product);
      return plain;
    }
    if (masks_left == 0) return std::nullopt;
    for (const auto& [rest, mask] : ways_to_unmask(x)) {
      std::optional<Scores> scores = scores_in(rest, masks_left - 1);
      if (!scores || !x.shape().has_rank() || !unify(rest.shape(), x.shape())) continue;
      scores->masks.push_back(mask);
      scores->inner.push_back(x);
      return scores;
    }
    return std::nullopt;
  }

  // Pairs of scores and a mask that make `x`.
  std::vector<std::pair<Node, Node>> ways_to_unmask(const Node& x) const {
    if (const Producer* sum = made_by("Add", x, producers_))
      return {{sum->inputs[0], sum->inputs[1]}, {sum->inputs[1], sum->inputs[0]}};
    if (const Producer* choice = made_by("Where", x, producers_)) {
      if (is_number(choice->inputs[2], -kInfinity)) return {{choice->inputs[1], choice->inputs[0]}};
      if (is_number(choice->inputs[1], -kInfinity))
        return {{choice->inputs[2], !choice->inputs[0]}};
    }
    return {};
  }

  Node joined_masks(const Nodes& masks, DType dtype) const {
    Node sees;
    Node bias;
    for (Node mask : masks) {
      const Producer* choice = made_by("Where", mask, producers_);
      if (choice != nullptr && is_number(choice->inputs[1], 0) &&
          is_number(choice->inputs[2], -kInfinity))
        mask = choice->inputs[0];
      if (mask.dtype() == dtype) {
        bias = bias.has_value() ? bias + mask : mask;
      } else {
        sees = sees.has_value() ? sees && mask : mask;
      }
    }
    if (!bias.has_value()) return sees;
    return sees.has_value() ? where(sees, bias, -kInfinity) : bias;
  }

  const Producers& producers_;
};

}  // namespace

std::optional<Merged> merged_op(const Node& y, const Producers& producers) {
  if (!is_float(y.dtype())) return std::nullopt;
  const Merger merger(producers);
  const auto& [type, inputs, is_along_last_axis] = producers.at(y);
  if (type == "MatMul") return merger.attention_of(inputs[0], inputs[1]);
  if (type != "Mul" && type != "Div") return std::nullopt;
  if (auto merged = merger.activation(y)) return merged;
  if (type == "Div") return merger.norm(inputs[0], inputs[1], -1);
  if (auto merged = merger.norm(inputs[0], inputs[1], 1)) return merged;
  return merger.norm(inputs[1], inputs[0], 1);
}

}  // namespace weft::detail::onnx
