#include <weft/graph/format.h>
#include <weft/transforms/detail/tracing.h>
#include <weft/transforms/vmap.h>

namespace weft {

using namespace detail;

std::vector<Node> vmap(const RowFunction& function, const std::vector<Node>& xs,
                       SourceLocation location) {
  const Origin origin{"vmap", location};
  const Node rows = on_behalf_of(origin, [&] {
    if (xs.empty()) fail("xs is empty, so nothing says how many rows there are");
    return common_length(xs, {});
  });
  LoopParts parts{{"Vmap", {.pace = Pace::all_at_once}, next_serial()}, rows};
  {
    const BodyTrace trace(origin);
    on_behalf_of(origin, [&] { parts.bindings.slices = stand_ins_for_rows(xs); });
    parts.outputs.stacked = trace.run(function, parameters_of(parts.bindings.slices));
    on_behalf_of(origin, [&] { require_usable(parts.outputs.stacked, "the results"); });
  }
  return finish_loop(origin, std::move(parts)).stacked;
}

}  // namespace weft
