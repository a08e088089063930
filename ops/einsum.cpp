#include <weft/graph/term.h>
#include <weft/ops/cast.h>
#include <weft/ops/detail/description.h>
#include <weft/ops/detail/einsum_kernels.h>
#include <weft/ops/detail/einsum_pairs.h>
#include <weft/ops/einsum.h>

#include <map>
#include <utility>

namespace weft {

using namespace detail;

namespace {

/// The order of the contractions is chosen for each plan, when all lengths are known.
///
/// An operand's gradient is the same equation with that operand and the output exchanged. Such an
/// output may repeat labels or have some of its own, so a last, shape-only input gives its shape.
class Einsum final : public DescribedOp {
 public:
  explicit Einsum(Equation equation) : equation_(std::move(equation)) {}

  std::string name() const override { return "Einsum"; }

  TensorType infer_shape(const ShapeContext& context) const override {
    for (size_t input = 1; input < count(); ++input) {
      require_same_dtype(context.dtype(0), context.dtype(input));
    }
    require_dtype(context.dtype(0), DTypes::numbers);
    const bool is_gradient = context.input_count() > count();
    return {is_gradient ? context.shape(count()) : equation_.output_shape(context),
            context.dtype(0)};
  }

  View compute(ComputeContext& context) const override {
    const Extents& dims = context.output_dims();
    const Expr zero(0, context.output_dtype());
    if (element_count(dims) == 0) return context.map(zero);
    std::vector<Factor> factors;
    for (size_t input = 0; input < count(); ++input) {
      const View& x = context.input(input);
      if (x.size() == 0) return context.map(zero);
      factors.push_back(Factor::of(x, equation_.operands[input].labels(x.rank())));
    }
    const Labels labels = equation_.output.labels(static_cast<int>(dims.size()));
    const Factor layout = Factor::of(View::contiguous(-1, context.output_dtype(), dims), labels);
    const Factor result = contract(context, factors, layout.labels);
    if (layout.view.size() == element_count(dims)) {
      const View whole = result.arranged(layout.labels).broadcast_to(layout.view.dims);
      return context.map(*whole.reshape(dims));
    }

    View whole = context.allocate(dims, context.output_dtype());
    context.store(whole, zero, Write::replace);
    const Factor diagonal = Factor::of(whole, labels);
    context.store(diagonal.view, Expr(result.arranged(diagonal.labels)).cast(whole.dtype),
                  Write::replace);
    return whole;
  }

  std::vector<Node> gradient(const GradientContext& context) const override;

  Description describe(const Node& node) const override {
    std::vector<Node> values = node.inputs();
    if (std::ranges::all_of(values, [](const Node& x) { return x.shape().is_fixed(); }))
      return described::ByKernels{};
    // Its kernels would choose another order for other lengths.
    const bool is_gradient = values.size() > count();
    const auto pairs = count() > 2 && !is_gradient ? as_pairs(equation_, values) : std::nullopt;
    if (!pairs) {
      const std::optional<std::string> text = plain_equation(node);
      return text ? Description(described::Einsum{*text, is_gradient}) : described::ByKernels{};
    }
    for (Node& value : values) value = cast(value, arithmetic_dtype(value.dtype()));
    for (const auto& [first, second, equation] : *pairs)
      values[first] =
          make_node(std::make_shared<Einsum>(equation), {values[first], values[second]});
    return described::As{cast(values[0], node.dtype())};
  }

 private:
  size_t count() const { return equation_.operands.size(); }

  // In letters alone. Nothing if the output repeats a label or has one of its own.
  std::optional<std::string> plain_equation(const Node& node) const {
    constexpr std::string_view kLetters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
    std::map<int, char> letters;
    std::string text;
    for (size_t input = 0; input < count(); ++input) {
      if (input > 0) text += ',';
      for (const int label :
           equation_.operands[input].labels(node.inputs()[input].shape().rank())) {
        if (letters.size() == kLetters.size()) return std::nullopt;
        text += letters.emplace(label, kLetters[letters.size()]).first->second;
      }
    }
    text += "->";
    for (const int label : equation_.output.labels(node.shape().rank())) {
      if (!letters.contains(label)) return std::nullopt;
      text += letters.extract(label).mapped();
    }
    return text;
  }

  Equation equation_;
};

std::vector<Node> gradients_by_exchange(const Equation& equation, const std::vector<Node>& operands,
                                        const Node& gradient) {
  std::vector<Node> gradients;
  for (size_t wanted = 0; wanted < operands.size(); ++wanted) {
    Equation exchanged = equation;
    std::swap(exchanged.operands[wanted], exchanged.output);
    std::vector<Input> inputs(operands.begin(), operands.end());
    inputs[wanted] = gradient;
    inputs.emplace_back(operands[wanted], Use::shape_only);
    gradients.push_back(make_node(std::make_shared<Einsum>(std::move(exchanged)), inputs));
  }
  return gradients;
}

// Forward through the pairs and back, so that all gradients share the partial products.
std::vector<Node> gradients_by_pairs(const std::vector<EinsumPair>& pairs, std::vector<Node> values,
                                     const Node& gradient) {
  const DType wide = arithmetic_dtype(gradient.dtype());
  for (Node& value : values) value = cast(value, wide);
  std::vector<std::vector<Node>> factors;
  for (const auto& [first, second, equation] : pairs) {
    factors.push_back({values[first], values[second]});
    values[first] = make_node(std::make_shared<Einsum>(equation), {values[first], values[second]});
  }
  std::vector<Node> gradients(values.size());
  gradients[0] = cast(gradient, wide);
  for (auto step = std::ssize(pairs) - 1; step >= 0; --step) {
    const auto& [first, second, equation] = pairs[step];
    const std::vector<Node> both = gradients_by_exchange(equation, factors[step], gradients[first]);
    gradients[first] = both[0];
    gradients[second] = both[1];
  }
  for (Node& part : gradients) part = cast(part, gradient.dtype());
  return gradients;
}

std::vector<Node> Einsum::gradient(const GradientContext& context) const {
  // Up to here it pays to give each gradient an order of its own.
  constexpr size_t kFewOperands = 4;
  std::vector<Node> operands = context.output().inputs();
  const bool is_gradient = operands.size() > count();
  operands.resize(count());
  if (!is_gradient && count() > kFewOperands) {
    if (const auto pairs = as_pairs(equation_, operands)) {
      return gradients_by_pairs(*pairs, operands, context.grad());
    }
  }
  return gradients_by_exchange(equation_, operands, context.grad());
}

}  // namespace

Node einsum(std::string_view equation, const std::vector<Node>& operands, SourceLocation location) {
  return call("einsum", location, [&] {
    return make_node(std::make_shared<Einsum>(Equation::parse(equation, operands.size())),
                     {operands.begin(), operands.end()});
  });
}

}  // namespace weft
