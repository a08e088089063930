#include <weft/graph/compute_context.h>
#include <weft/graph/format.h>
#include <weft/graph/leaves.h>
#include <weft/ops/arithmetic.h>
#include <weft/ops/detail/broadcast_op.h>
#include <weft/ops/detail/description.h>
#include <weft/ops/detail/elementwise_op.h>

#include <algorithm>
#include <cctype>

namespace weft::detail {
namespace {

using Signature = ElementwiseRule::Signature;

size_t first_value(const ElementwiseRule& rule) {
  return rule.signature == Signature::select ? 1 : 0;
}

Node widen_half(const Node& x) { return cast(x, arithmetic_dtype(x.dtype())); }

class Elementwise final : public DescribedOp {
 public:
  explicit Elementwise(const ElementwiseRule& rule) : rule_(rule) {}

  const ElementwiseRule& rule() const { return rule_; }

  std::string name() const override {
    std::string name;
    bool starts_word = true;
    for (const char letter : std::string_view(rule_.function)) {
      if (letter != '_') name += starts_word ? static_cast<char>(std::toupper(letter)) : letter;
      starts_word = letter == '_';
    }
    return name;
  }

  TensorType infer_shape(const ShapeContext& context) const override {
    const DType dtype = context.dtype(first_value(rule_));
    TensorType type{context.shape(0),
                    rule_.signature == Signature::compare ? DType::boolean : dtype};
    if (rule_.signature == Signature::select) require_dtype(context.dtype(0), DTypes::booleans);
    for (size_t input = 1; input < context.input_count(); ++input) {
      require_same_dtype(dtype, context.dtype(input));
      const std::optional<Shape> shape = broadcast_shapes(type.shape, context.shape(input));
      if (!shape) fail("shapes do not broadcast: {} and {}", type.shape, context.shape(input));
      type.shape = *shape;
    }
    require_dtype(dtype, rule_.dtypes);
    if (rule_.bounds != nullptr && dtype == DType::i64) type.values = bounds(context, type.shape);
    return type;
  }

  View compute(ComputeContext& context) const override {
    Exprs operands;
    for (size_t input = 0; input < context.types().input_count(); ++input) {
      operands.emplace_back(context.input(input));
    }
    return context.map(rule_.value(operands));
  }

  Nodes gradient(const GradientContext& context) const override {
    if (rule_.gradient == nullptr) return {};
    const DType dtype = context.output().dtype();
    if (!is_half(dtype) || rule_.gradient_is_exact) return summed_gradients(context);
    std::vector<Input> inputs;
    for (const Node& input : context.output().inputs()) inputs.emplace_back(widen_half(input));
    const Node output = make_node(std::make_shared<Elementwise>(rule_), inputs);
    const Node incoming = widen_half(context.grad());
    Nodes gradients = summed_gradients({output, incoming});
    for (Node& gradient : gradients) {
      if (gradient.has_value()) gradient = cast(gradient, dtype);
    }
    return gradients;
  }

  Description describe(const Node& node) const override {
    return rule_.describe != nullptr ? rule_.describe(node.inputs()[0]) : described::Pointwise{};
  }

 private:
  // The rule's gradients, with each broadcast undone.
  Nodes summed_gradients(const GradientContext& context) const {
    Nodes gradients = rule_.gradient(context);
    const Nodes& inputs = context.output().inputs();
    const auto is_scalar = [](const Node& node) { return node.shape() == Shape{}; };
    const bool one_shape = std::ranges::count_if(inputs, is_scalar) + 1 == std::ssize(inputs);
    for (size_t input = 0; input < gradients.size(); ++input) {
      if (!gradients[input].has_value() || (one_shape && !is_scalar(inputs[input]))) continue;
      gradients[input] = sum_like(gradients[input], inputs[input]);
    }
    return gradients;
  }

  std::optional<std::vector<Interval>> bounds(const ShapeContext& context,
                                              const Shape& shape) const {
    const auto& a = context.type(0).values;
    const auto& b = context.type(1).values;
    if (!a || !b || !shape.is_fixed() || shape.rank() > 1) return std::nullopt;
    std::vector<Interval> values(shape.element_count().value());
    for (size_t i = 0; i < values.size(); ++i) {
      values[i] = rule_.bounds((*a)[i % a->size()], (*b)[i % b->size()]);
    }
    return values;
  }

  ElementwiseRule rule_;
};

bool is_number(const NodeOrNumber& operand) {
  return std::holds_alternative<Number>(operand.value);
}

// The same operation on nodes of the half type `dtype`, in f32 so that its numbers stay f32 too.
Node with_wide_numbers(const ElementwiseRule& rule, std::vector<NodeOrNumber> operands,
                       DType dtype) {
  for (NodeOrNumber& operand : operands) {
    if (Node* node = std::get_if<Node>(&operand.value)) {
      require_same_dtype(dtype, node->dtype());
      *node = widen_half(*node);
    }
  }
  return cast(elementwise(rule, operands), dtype);
}

}  // namespace

DType common_dtype(std::span<const NodeOrNumber> operands) {
  DType of_numbers = DType::boolean;
  for (const NodeOrNumber& operand : operands) {
    if (const Node* node = std::get_if<Node>(&operand.value)) return node->dtype();
    const DType dtype = std::get<Number>(operand.value).default_dtype();
    if (dtype != DType::boolean && of_numbers != DType::f32) of_numbers = dtype;
  }
  return of_numbers;
}

Nodes to_nodes(std::span<const NodeOrNumber> operands) {
  Nodes nodes;
  for (const NodeOrNumber& operand : operands) {
    const Number* number = std::get_if<Number>(&operand.value);
    nodes.push_back(number != nullptr ? constant(Tensor::full({}, *number, common_dtype(operands)))
                                      : std::get<Node>(operand.value));
  }
  return nodes;
}

Node elementwise(const ElementwiseRule& rule, const std::vector<NodeOrNumber>& operands) {
  return call(rule.function, operands[0].location, [&] {
    const std::span all(operands);
    if (rule.signature == Signature::same && is_half(common_dtype(all)) &&
        std::ranges::any_of(all, is_number)) {
      return with_wide_numbers(rule, operands, common_dtype(all));
    }
    std::vector<Input> inputs;
    for (const auto part : {all.first(first_value(rule)), all.subspan(first_value(rule))}) {
      for (Node& node : to_nodes(part)) inputs.emplace_back(std::move(node));
    }
    return make_node(std::make_shared<Elementwise>(rule), inputs);
  });
}

Node elementwise(const ElementwiseRule& rule, const Operand& x) {
  return elementwise(rule, {NodeOrNumber(x, x.location)});
}

// Where the first operand is 0 the result does not depend on the second, whatever comes back.
Node chain(const Node& gradient, const Node& derivative) {
  const auto rule = [](const GradientContext& c) {
    return Nodes{chain(c.grad(), c.input(1)), absorb(c.grad(), c.input(0))};
  };
  return elementwise({.function = "chain",
                      .dtypes = DTypes::floats,
                      .value = primitive<ScalarFn::chain>,
                      .gradient = rule,
                      .is_product = true},
                     {gradient, derivative});
}

Node saturated(const Node& x) {
  constexpr double kSaturation = 1000;  // exp(-x) is 0 from 746 on.
  return clip(x, -kSaturation, kSaturation);
}

bool is_product(const Node& node) {
  const auto* op = dynamic_cast<const Elementwise*>(&node.op());
  return op != nullptr && op->rule().is_product;
}

bool is_sum(const Node& node) {
  const auto* op = dynamic_cast<const Elementwise*>(&node.op());
  return op != nullptr && op->rule().value == &primitive<ScalarFn::add>;
}

Node absorb(const Node& gradient, const Node& derivative) {
  const auto rule = [](const GradientContext& c) {
    return Nodes{absorb(c.grad(), c.input(1)), absorb(c.grad(), c.input(0))};
  };
  return elementwise({"absorb", DTypes::floats, primitive<ScalarFn::absorb>, rule},
                     {gradient, derivative});
}

}  // namespace weft::detail
