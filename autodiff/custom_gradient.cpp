#include <weft/autodiff/custom_gradient.h>
#include <weft/graph/compute_context.h>
#include <weft/graph/format.h>
#include <weft/ops/detail/reshape_op.h>

#include <utility>

namespace weft {

using namespace detail;

namespace {

// A rule may hold the last handle to a node with another rule, and so on without end. Those that
// die meanwhile wait in the outermost call's list, so that such a chain needs no deep stack.
void destroy(GradientRuleWithOutput rule) {
  thread_local std::vector<GradientRuleWithOutput>* waiting = nullptr;
  if (waiting != nullptr) {
    waiting->push_back(std::move(rule));
    return;
  }
  std::vector<GradientRuleWithOutput> rules;
  waiting = &rules;
  rule = nullptr;
  while (!rules.empty()) {
    rule.swap(rules.back());
    rules.pop_back();
    rule = nullptr;
  }
  waiting = nullptr;
}

/// Counts the rules that are running on this thread. A rule may take gradients itself, so one that
/// comes back to its own result would otherwise recurse until the stack ends.
class RunningRule {
 public:
  RunningRule() {
    if (depth() == kDeepest) {
      fail(
          "rules that take gradients are nested more than {} deep; a rule cannot differentiate its "
          "own result, since that runs the rule again",
          kDeepest);
    }
    ++depth();
  }
  ~RunningRule() { --depth(); }
  RunningRule(const RunningRule&) = delete;
  RunningRule& operator=(const RunningRule&) = delete;

 private:
  static constexpr int kDeepest = 200;

  static int& depth() {
    thread_local int running = 0;
    return running;
  }
};

/// The value comes last, so that errors number the other inputs as the user does.
class CustomGradient final : public Op {
 public:
  explicit CustomGradient(GradientRuleWithOutput rule) : rule_(std::move(rule)) {}
  ~CustomGradient() override { destroy(std::exchange(rule_, nullptr)); }

  std::string name() const override { return "CustomGradient"; }

  TensorType infer_shape(const ShapeContext& context) const override {
    return context.type(context.input_count() - 1);
  }

  View compute(ComputeContext& context) const override {
    return context.input(context.types().input_count() - 1);
  }

  std::vector<Node> gradient(const GradientContext& context) const override {
    const RunningRule running;
    std::vector<Node> parts = rule_(context.grad(), context.output());
    const size_t count = context.output().inputs().size() - 1;
    if (parts.size() != count) {
      fail("the rule gave {} gradients for {} inputs; Node() stands for zero", parts.size(), count);
    }
    for (size_t input = 0; input < count; ++input) {
      if (!parts[input].has_value()) continue;
      parts[input] = shaped_as(parts[input], context.input(input),
                               fmt::format("the gradient for input {}", input));
    }
    return parts;
  }

 private:
  GradientRuleWithOutput rule_;
};

}  // namespace

Node custom_gradient(const Operand& value, const std::vector<Node>& inputs, GradientRule rule) {
  GradientRuleWithOutput general;
  if (rule) {
    general = [rule = std::move(rule)](const Node& gradient, const Node& /*output*/) {
      return rule(gradient);
    };
  }
  return custom_gradient(value, inputs, std::move(general));
}

Node custom_gradient(const Operand& value, const std::vector<Node>& inputs,
                     GradientRuleWithOutput rule) {
  return call("custom_gradient", value.location, [&] {
    if (!rule) fail("the rule is empty");
    if (!is_float(value.dtype())) {
      fail("the value is {}, and only floats have derivatives", value.dtype());
    }
    std::vector<Input> all;
    for (const Node& input : inputs) {
      if (!is_float(input.dtype())) {
        fail("input {} is {}, and only floats have gradients", all.size(), input.dtype());
      }
      all.emplace_back(input, Use::gradient_only);
    }
    all.emplace_back(value);
    return make_node(std::make_shared<CustomGradient>(std::move(rule)), all);
  });
}

}  // namespace weft
