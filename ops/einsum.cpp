#include <weft/graph/term.h>
#include <weft/ops/detail/einsum_kernels.h>
#include <weft/ops/einsum.h>

#include <utility>

namespace weft {

using namespace detail;

namespace {

/// The order of the contractions is chosen for each plan, when all lengths are known.
///
/// An operand's gradient is the same equation with that operand and the output exchanged. Such an
/// output may repeat labels or have some of its own, so a last, shape-only input gives its shape.
class Einsum final : public Op {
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

  std::vector<Node> gradient(const GradientContext& context) const override {
    std::vector<Node> gradients;
    for (size_t wanted = 0; wanted < count(); ++wanted) {
      Equation exchanged = equation_;
      std::swap(exchanged.operands[wanted], exchanged.output);
      std::vector<Input> inputs;
      for (size_t input = 0; input < count(); ++input) {
        inputs.emplace_back(input == wanted ? context.grad() : context.input(input));
      }
      inputs.emplace_back(context.input(wanted), Use::shape_only);
      gradients.push_back(make_node(std::make_shared<Einsum>(exchanged), inputs));
    }
    return gradients;
  }

 private:
  size_t count() const { return equation_.operands.size(); }

  Equation equation_;
};

}  // namespace

Node einsum(std::string_view equation, const std::vector<Node>& operands, SourceLocation location) {
  return call("einsum", location, [&] {
    return make_node(std::make_shared<Einsum>(Equation::parse(equation, operands.size())),
                     {operands.begin(), operands.end()});
  });
}

}  // namespace weft
