// Each side is a loop that takes one step or none.
#include <weft/graph/format.h>
#include <weft/ops/cast.h>
#include <weft/ops/detail/integer_list.h>
#include <weft/ops/detail/reshape_op.h>
#include <weft/ops/logic.h>
#include <weft/ops/reshape.h>
#include <weft/transforms/cond.h>
#include <weft/transforms/detail/tracing.h>

namespace weft {

using namespace detail;

namespace {

// The results hold anything unless `is_taken`.
std::vector<Node> side_of_branch(const Origin& origin, const Node& is_taken, const Branch& side) {
  LoopParts parts{{"Cond", {.ending = Ending::at_count}, 0}, {}};
  on_behalf_of(origin, [&] {
    parts.steps = to_node(1);
    parts.bindings.invariants = {stand_in(cast(is_taken, DType::i64))};
  });
  parts.kind.first_serial = next_serial();
  {
    const BodyTrace trace(origin);
    parts.outputs.stacked = trace.run(side);
    on_behalf_of(origin, [&] { require_usable(parts.outputs.stacked, "a side's results"); });
  }
  std::vector<Node> results = finish_loop(origin, std::move(parts)).stacked;
  for (Node& result : results) result = on_behalf_of(origin, [&] { return squeeze(result, 0); });
  return results;
}

Node picked_result(const Node& predicate, const Node& a, const Node& b, size_t index) {
  if (a.dtype() != b.dtype())
    fail("the sides disagree: result {} is {} if true, and {} if false", index, a.dtype(),
         b.dtype());
  const ShapeRule agreed = [index](const ShapeContext& context) {
    const std::optional<Shape> shape = unify(context.shape(1), context.shape(2));
    if (!shape) {
      fail("the sides disagree: result {} has the shape {} if true, and {} if false", index,
           context.shape(1), context.shape(2));
    }
    return *shape;
  };
  const auto fitted = [&](const Node& side) {
    return require_shape({side, {a, Use::shape_only}, {b, Use::shape_only}}, agreed);
  };
  return where(predicate, fitted(a), fitted(b));
}

}  // namespace

std::vector<Node> cond(const Operand& predicate, const Branch& if_true, const Branch& if_false) {
  const Origin origin{"cond", predicate.location};
  const Node holds = on_behalf_of(origin, [&] { return one_bool(predicate, "the predicate"); });
  const std::vector<Node> a = side_of_branch(origin, holds, if_true);
  const std::vector<Node> b =
      side_of_branch(origin, on_behalf_of(origin, [&] { return !holds; }), if_false);
  return on_behalf_of(origin, [&] {
    if (a.size() != b.size())
      fail("the sides disagree: there are {} results if true, and {} if false", a.size(), b.size());
    std::vector<Node> results;
    for (size_t index = 0; index < a.size(); ++index)
      results.push_back(picked_result(holds, a[index], b[index], index));
    return results;
  });
}

}  // namespace weft
