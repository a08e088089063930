#include <weft/graph/live_step.h>

namespace weft::detail {

LiveStep::LiveStep(const Body& body, std::span<const size_t> wanted_results)
    : results(wanted_results.begin(), wanted_results.end()) {
  if (body.form.ending == Ending::when_flag_falls) results.insert(0);
  const std::unordered_set<Node> cut = body.cut();
  while (roots.size() < results.size()) {
    roots.clear();
    for (const size_t index : results) roots.push_back(body.result(index).node);
    graph = Subgraph(roots, cut);
    for (size_t carry = 0; carry < body.parameters.carries.size(); ++carry) {
      if (reads(body.parameters.carries[carry])) results.insert(carry);
    }
  }
}

}  // namespace weft::detail
