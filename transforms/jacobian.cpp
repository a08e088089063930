#include <weft/autodiff/derivatives.h>
#include <weft/autodiff/forward.h>
#include <weft/graph/format.h>
#include <weft/ops/cast.h>
#include <weft/ops/creation.h>
#include <weft/ops/detail/reshape_op.h>
#include <weft/ops/logic.h>
#include <weft/ops/reshape.h>
#include <weft/ops/sizes.h>
#include <weft/ops/transpose.h>
#include <weft/transforms/vmap.h>

namespace weft {

using namespace detail;

namespace {

using Nodes = std::vector<Node>;

Node element_count_of(const Node& x) { return dim(flatten(x), 0); }

// Builds Jacobians on behalf of one call in the user's code.
class Jacobians {
 public:
  Jacobians(const char* function, SourceLocation location) : origin_{function, location} {}

  Nodes of(const Node& y, const Nodes& xs, JacobianMode mode) const {
    const bool is_forward = on_behalf_of(origin_, [&] { return goes_forward(y, xs, mode); });
    Nodes blocks;
    if (is_forward) {
      for (const Node& x : xs) {
        const Backward passes = forward_passes({y}, {x}, origin_.location);
        const Node columns = sweep(passes, x)[0];
        blocks.push_back(shaped(on_behalf_of(origin_, [&] { return transpose(columns); }), y, x));
      }
    } else if (!xs.empty()) {
      const Nodes rows = sweep(Backward({y}, xs), y);
      for (size_t i = 0; i < xs.size(); ++i) blocks.push_back(shaped(rows[i], y, xs[i]));
    }
    return blocks;
  }

 private:
  static bool goes_forward(const Node& y, const Nodes& xs, JacobianMode mode) {
    require_differentiable(y, xs);
    if (mode != JacobianMode::fewest_passes) return mode == JacobianMode::forward;
    Dim columns = 0;
    for (const Node& x : xs) columns = columns + x.shape().element_count();
    return columns.max() < y.shape().element_count().max();
  }

  // For each result of `passes` a matrix, with a row for what each element of `seeded` contributes.
  Nodes sweep(const Backward& passes, const Node& seeded) const {
    const Node elements = on_behalf_of(origin_, [&] { return arange(element_count_of(seeded)); });
    const Node positions = on_behalf_of(origin_, [&] { return reshape_like(elements, seeded); });
    const auto one_pass = [&](const Nodes& element) {
      const Node unit =
          on_behalf_of(origin_, [&] { return cast(positions == element[0], seeded.dtype()); });
      Nodes lines = passes.pull({unit}, origin_.location);
      for (Node& line : lines) line = on_behalf_of(origin_, [&] { return flatten(line); });
      return lines;
    };
    return on_behalf_of(origin_, [&] { return vmap(one_pass, {elements}, origin_.location); });
  }

  Node shaped(const Node& matrix, const Node& y, const Node& x) const {
    return on_behalf_of(origin_, [&] {
      return cast(reshape(matrix, {shape_of(y), shape_of(x)}), x.dtype());
    });
  }

  Origin origin_;
};

}  // namespace

std::vector<Node> jacobian(const Operand& y, const std::vector<Node>& xs,
                           const JacobianOptions& options) {
  return Jacobians("jacobian", y.location).of(y, xs, options.mode);
}

std::vector<std::vector<Node>> hessian(const Operand& y, const std::vector<Node>& xs) {
  const Jacobians jacobians("hessian", y.location);
  std::vector<Nodes> blocks;
  for (const Node& first : jacobians.of(y, xs, JacobianMode::fewest_passes)) {
    blocks.push_back(jacobians.of(first, xs, JacobianMode::fewest_passes));
  }
  return blocks;
}

}  // namespace weft
