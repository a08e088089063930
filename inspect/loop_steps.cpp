#include <weft/graph/bundle.h>
#include <weft/graph/elements.h>
#include <weft/inspect/loop_steps.h>

namespace weft::detail {

LoopSteps::LoopSteps(WideGraph& graph, Node bundle)
    : graph_(graph),
      bundle_(std::move(bundle)),
      body_(*body_of(bundle_)),
      most_(graph.evaluate({bundle_.inputs().back()})[0].item<int64_t>()),
      arguments_(bundle_.inputs().size()) {}

int64_t LoopSteps::taken() {
  if (body_.form.ending == Ending::at_count)
    return std::min(most_, argument(body_.parameters.first_invariant()).item<int64_t>());
  // In a WideGraph, the rows of steps that were not taken are 0.
  if (body_.form.ending == Ending::when_flag_falls)
    return std::ranges::count(argument(0).data<bool>(), true);
  return most_;
}

WideGraph LoopSteps::step(int64_t row) {
  WideGraph::Given given;
  size_t input = 0;
  for (const Node& parameter : body_.parameters.all()) {
    given[parameter] = [this, input, row] {
      const Tensor& value = argument(input);
      return input < body_.parameters.first_invariant() ? copy_of_row(value, row) : value;
    };
    ++input;
  }
  return graph_.with(given);
}

const Tensor& LoopSteps::argument(size_t input) {
  if (arguments_[input].has_value()) return arguments_[input];
  const bool is_carry = input < body_.parameters.carries.size();
  const Node node =
      is_carry ? result_of(bundle_, body_.output_count() + input) : bundle_.inputs()[input];
  return arguments_[input] = graph_.evaluate({node})[0];
}

}  // namespace weft::detail
