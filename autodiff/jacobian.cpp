#include <weft/autodiff/derivatives.h>
#include <weft/autodiff/forward.h>
#include <weft/graph/format.h>
#include <weft/ops/cast.h>
#include <weft/ops/concat.h>
#include <weft/ops/creation.h>
#include <weft/ops/detail/reshape_op.h>
#include <weft/ops/logic.h>
#include <weft/ops/reshape.h>
#include <weft/ops/sizes.h>
#include <weft/ops/slice.h>

#include <algorithm>

namespace weft {

using namespace detail;

namespace {

using Nodes = std::vector<Node>;

// Beyond this the graph alone would take gigabytes.
constexpr int64_t kMostPasses = 16384;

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
        const Nodes columns = sweep(forward_passes({y}, {x}, origin_.location), x, 1)[0];
        blocks.push_back(joined(columns, -1, y, x));
      }
    } else {
      const std::vector<Nodes> rows = sweep(Backward({y}, xs), y, xs.size());
      for (size_t i = 0; i < xs.size(); ++i) blocks.push_back(joined(rows[i], 0, y, xs[i]));
    }
    return blocks;
  }

 private:
  static bool goes_forward(const Node& y, const Nodes& xs, JacobianMode mode) {
    require_differentiable(y, xs);
    const Dim rows = y.shape().element_count();
    Dim columns = 0;
    for (const Node& x : xs) columns = columns + x.shape().element_count();
    const bool is_forward = mode == JacobianMode::fewest_passes ? columns.max() < rows.max()
                                                                : mode == JacobianMode::forward;
    if ((is_forward ? columns : rows).max() > kMostPasses) {
      fail(
          "a matrix of {} rows and {} columns takes a pass for each {}, and the limit is {}; "
          "give dynamic shapes an upper bound, or use jvp, vjp or hvp",
          rows, columns, is_forward ? "column" : "row", kMostPasses);
    }
    return is_forward;
  }

  // For each result of `passes`, what every element that `seeded` may have contributes to it.
  std::vector<Nodes> sweep(const Backward& passes, const Node& seeded, size_t result_count) const {
    const Node positions = on_behalf_of(
        origin_, [&] { return reshape_like(arange(element_count_of(seeded)), seeded); });
    // An empty side gets a pass too, for the shape.
    const int64_t count = std::max<int64_t>(seeded.shape().element_count().max(), 1);
    std::vector<Nodes> lines(result_count);
    for (int64_t element = 0; element < count; ++element) {
      const Node unit =
          on_behalf_of(origin_, [&] { return cast(positions == element, seeded.dtype()); });
      const Nodes results = passes.pull({unit}, origin_.location);
      for (size_t i = 0; i < result_count; ++i) lines[i].push_back(results[i]);
    }
    return lines;
  }

  // Rows along the first axis or columns along the last, less those that the feeds leave out.
  Node joined(const Nodes& lines, int64_t axis, const Node& y, const Node& x) const {
    return on_behalf_of(origin_, [&] {
      const Node present = slice(stack(lines, axis), axis, 0, element_count_of(axis == 0 ? y : x));
      return cast(reshape(present, {shape_of(y), shape_of(x)}), x.dtype());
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
