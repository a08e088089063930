// Forward mode needs no rules of its own. A backward pass is linear in its seed, so a second one,
// from its results back to that seed, is its transpose. Nothing of the first is left to compute.
#include <weft/autodiff/derivatives.h>
#include <weft/autodiff/forward.h>
#include <weft/graph/format.h>
#include <weft/ops/creation.h>
#include <weft/ops/detail/elementwise_op.h>
#include <weft/ops/detail/reshape_op.h>

namespace weft {

using namespace detail;

namespace {

// Going backward, a zero derivative absorbs the infinite ones nearer to the inputs, as in
// `x * sqrt(x)` at 0. Going forward those come first, so there either factor must absorb the other.
Nodes transposing_rule(const Node& node, const Node& tangent) {
  return own_rule(is_product(node) ? absorb(node.inputs()[0], node.inputs()[1]) : node, tangent);
}

Nodes fitted_tangents(const Nodes& xs, const Nodes& tangents) {
  if (tangents.size() != xs.size()) {
    fail("{} tangents were given for {} xs", tangents.size(), xs.size());
  }
  Nodes fitted;
  for (size_t index = 0; index < xs.size(); ++index) {
    const std::string what = fmt::format("tangents[{}]", index);
    if (tangents[index].dtype() != xs[index].dtype()) {
      fail("{} is {}, but must be {}; use cast", what, tangents[index].dtype(), xs[index].dtype());
    }
    fitted.push_back(shaped_as(tangents[index], xs[index], what));
  }
  return fitted;
}

}  // namespace

Backward detail::forward_passes(const Nodes& ys, const Nodes& xs, SourceLocation location,
                                std::unordered_set<Node> cut) {
  Nodes seeds;
  for (const Node& y : ys) seeds.push_back(zeros_like({y, location}));
  const Backward first(ys, xs, {.cut = std::move(cut), .is_for_tangents = true});
  return {first.pull(seeds, location), seeds, {.rule = transposing_rule}};
}

Node jvp(const Operand& y, const std::vector<Node>& xs, const std::vector<Node>& tangents) {
  const Nodes seeds = call("jvp", y.location, [&] {
    require_differentiable(y, xs);
    return fitted_tangents(xs, tangents);
  });
  return forward_passes({y}, xs, y.location).pull(seeds, y.location)[0];
}

// A second backward pass would give the transpose's product, which differs after `stop_gradient`.
std::vector<Node> hvp(const Operand& y, const std::vector<Node>& xs,
                      const std::vector<Node>& tangents) {
  Node one;
  const Nodes seeds = call("hvp", y.location, [&] {
    require_differentiable(y, xs);
    one = unit_seed(y, "jvp of a vjp");
    return fitted_tangents(xs, tangents);
  });
  const Nodes slopes = Backward({y}, xs).pull({one}, y.location);
  return forward_passes(slopes, xs, y.location).pull(seeds, y.location);
}

}  // namespace weft
