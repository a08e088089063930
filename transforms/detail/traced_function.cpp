#include <weft/ops/detail/integer_list.h>
#include <weft/ops/reshape.h>
#include <weft/transforms/detail/traced_function.h>
#include <weft/transforms/detail/tracing.h>

namespace weft::detail {

TracedFunction::TracedFunction(
    const Origin& origin, const Function& function, const std::vector<Node>& examples,
    const std::function<Node(const Node&, const std::vector<Node>&)>& fitted)
    : origin_(origin) {
  const BodyTrace trace(origin);
  parameters_ = on_behalf_of(origin, [&] { return parameters_of(stand_ins(examples)); });
  const Node result = trace.run(function, parameters_);
  result_ = on_behalf_of(origin, [&] { return fitted(result, parameters_); });
}

// A vmap over one row, which leaves nothing but the function's own kernels.
Node TracedFunction::operator()(const std::vector<Node>& arguments) const {
  return on_behalf_of(origin_, [&] {
    LoopParts parts{{"Call", {.pace = Pace::all_at_once}, first_serial_}, to_node(1)};
    for (size_t index = 0; index < arguments.size(); ++index)
      parts.bindings.invariants.push_back({parameters_[index], arguments[index]});
    parts.outputs.stacked = {result_};
    return squeeze(make_loop(std::move(parts)).stacked[0], 0);
  });
}

}  // namespace weft::detail
