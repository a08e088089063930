#include <weft/graph/format.h>
#include <weft/ops/detail/reshape_op.h>
#include <weft/ops/sizes.h>
#include <weft/transforms/detail/tracing.h>

namespace weft::detail {

void BodyTrace::require_function(bool is_set) {
  if (!is_set) fail("the function is empty");
}

void require_usable(const std::vector<Node>& nodes, const char* what) {
  for (size_t index = 0; index < nodes.size(); ++index) {
    if (!nodes[index].has_value()) fail("{}[{}] is an empty Node", what, index);
    require_in_reach(nodes[index]);
  }
}

std::vector<Binding> stand_ins(const std::vector<Node>& arguments) {
  std::vector<Binding> bindings;
  bindings.reserve(arguments.size());
  for (const Node& argument : arguments) bindings.push_back(stand_in(argument));
  return bindings;
}

std::vector<Binding> stand_ins_for_rows(const std::vector<Node>& xs) {
  std::vector<Binding> bindings;
  bindings.reserve(xs.size());
  for (const Node& rows : xs) bindings.push_back(stand_in_for_row(rows));
  return bindings;
}

Node common_length(const std::vector<Node>& xs, const Node& length) {
  require_usable(xs, "xs");
  Node steps = length;
  Dim known = length.has_value() ? steps_within(type_of(length)) : Dim::dynamic();
  for (size_t index = 0; index < xs.size(); ++index) {
    const Shape& shape = xs[index].shape();
    if (shape == Shape{}) fail("xs[{}] is a scalar, and has no rows", index);
    const Dim rows = shape.has_rank() ? shape[0] : Dim::dynamic();
    const std::optional<Dim> both = unify(known, rows);
    if (!both) fail("the lengths differ: xs[{}] has {} rows, and not {}", index, rows, known);
    const bool says_more = !length.has_value() && rows.is_fixed() && !known.is_fixed();
    if (!steps.has_value() || says_more) steps = dim(xs[index], 0);
    known = *both;
  }
  return steps;
}

std::vector<Node> fitted_carries(const std::vector<Node>& next, const std::vector<Node>& carries,
                                 const char* what) {
  require_usable(next, what);
  if (next.size() != carries.size()) {
    fail("the {} has {} nodes at the start, but the body returns {}", what, carries.size(),
         next.size());
  }
  std::vector<Node> fitted;
  for (size_t index = 0; index < next.size(); ++index) {
    const std::string name = fmt::format("after a step, {}[{}]", what, index);
    if (next[index].dtype() != carries[index].dtype()) {
      fail("{} has the dtype {}, but must have {}; use cast", name, next[index].dtype(),
           carries[index].dtype());
    }
    fitted.push_back(shaped_as(next[index], carries[index], name));
  }
  return fitted;
}

Node one_bool(const Node& x, const char* what) {
  if (!x.has_value()) fail("{} is an empty Node", what);
  if (x.dtype() != DType::boolean)
    fail("{} must be one bool, but is {}; compare it", what, x.dtype());
  require_in_reach(x);
  if (x.shape() == Shape{}) return x;
  return reshape_by({x}, [what](const ShapeContext& context) {
    if (!context.shape(0).element_count().contains(1)) {
      fail("{} must be one bool, but has the shape {}; use reduce_any or reduce_all", what,
           context.shape(0));
    }
    return Shape{};
  });
}

StepOutputs<Node> finish_loop(const Origin& origin, LoopParts parts) {
  return on_behalf_of(origin, [&] { return make_loop(std::move(parts)); });
}

}  // namespace weft::detail
