#include <weft/graph/format.h>
#include <weft/ops/detail/integer_list.h>
#include <weft/transforms/detail/tracing.h>
#include <weft/transforms/scan.h>

namespace weft {

using namespace detail;

ScanResult scan(const ScanBody& body, const std::vector<Node>& init, const std::vector<Node>& xs,
                const ScanOptions& options, SourceLocation location) {
  const Origin origin{"scan", location};
  const Node steps = on_behalf_of(origin, [&] {
    require_usable(init, "init");
    if (xs.empty() && !options.length) fail("without xs, it needs a length");
    return common_length(xs, options.length ? to_node(*options.length) : Node());
  });
  LoopParts parts{{"Scan", {.reverse = options.reverse}, next_serial()}, steps};
  {
    const BodyTrace trace(origin);
    on_behalf_of(origin, [&] { parts.bindings = {stand_ins(init), stand_ins_for_rows(xs)}; });
    const std::vector<Node> carry = parameters_of(parts.bindings.carries);
    const ScanResult step = trace.run(body, carry, parameters_of(parts.bindings.slices));
    on_behalf_of(origin, [&] {
      require_usable(step.stacked, "stacked");
      parts.outputs = {fitted_carries(step.carry, carry, "carry"), step.stacked};
    });
  }
  StepOutputs<Node> results = finish_loop(origin, std::move(parts));
  return {std::move(results.carries), std::move(results.stacked)};
}

}  // namespace weft
