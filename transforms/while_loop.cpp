// The loop's first carry says whether it goes on, and its second counts the steps.
#include <weft/graph/format.h>
#include <weft/ops/arithmetic.h>
#include <weft/ops/detail/integer_list.h>
#include <weft/transforms/detail/flagged_loop.h>
#include <weft/transforms/detail/traced_function.h>
#include <weft/transforms/detail/tracing.h>

namespace weft {

using namespace detail;

std::vector<Node> detail::flagged_loop(const Origin& origin, const WhileCondition& condition,
                                       const WhileBody& body, const std::vector<Node>& init,
                                       std::optional<int64_t> max_steps,
                                       const std::string& overflow) {
  const Node steps = on_behalf_of(origin, [&] {
    require_usable(init, "init");
    if (max_steps && *max_steps < 1) fail("max_steps cannot be {}", *max_steps);
    return to_node(max_steps.value_or(Dim::kUnbounded));
  });
  // The condition's random draws count as the body's own, and so are new in each step.
  LoopParts parts{{"While", {.ending = Ending::when_flag_falls}, next_serial(), overflow}, steps};
  const TracedFunction goes_on(
      origin, condition, init,
      [](const Node& result, const auto& /*state*/) { return one_bool(result, "the condition"); });
  std::vector<Node> first{goes_on(init), on_behalf_of(origin, [] { return to_node(0); })};
  first.insert(first.end(), init.begin(), init.end());
  {
    const BodyTrace trace(origin);
    on_behalf_of(origin, [&] { parts.bindings.carries = stand_ins(first); });
    const std::vector<Node> carries = parameters_of(parts.bindings.carries);
    const std::vector<Node> state(carries.begin() + 2, carries.end());
    const std::vector<Node> returned = trace.run(body, state);
    on_behalf_of(origin, [&] {
      const std::vector<Node> next = fitted_carries(returned, state, "state");
      parts.outputs.carries = {goes_on(next), carries[1] + 1};
      parts.outputs.carries.insert(parts.outputs.carries.end(), next.begin(), next.end());
    });
  }
  const std::vector<Node> last = finish_loop(origin, std::move(parts)).carries;
  return {last.begin() + 2, last.end()};
}

std::vector<Node> while_loop(const WhileCondition& condition, const WhileBody& body,
                             const std::vector<Node>& init, const WhileOptions& options,
                             SourceLocation location) {
  const std::string overflow = fmt::format("the condition still holds after max_steps = {} steps",
                                           options.max_steps.value_or(0));
  return flagged_loop({"while_loop", location}, condition, body, init, options.max_steps, overflow);
}

}  // namespace weft
