#include <weft/graph/format.h>
#include <weft/graph/leaves.h>
#include <weft/graph/lowering.h>
#include <weft/runtime/lower/step.h>

namespace weft::detail {
namespace {

// Each draw gets a counter of its own, and a function with updates moves the stream past them.
// Each rank draws with a key of its own, while the stored state stays the same on all.
void count_off(const std::vector<Node>& draws, bool moves_stream, Recorder& recorder,
               Lowering& lowering) {
  const View stream = lowering.view_of(draws[0]);
  const auto shifted = [&](int64_t key, int64_t counter) {
    const Expr shift = recorder.constant(Tensor::of<int64_t>({2}, {key, counter}));
    return key == 0 && counter == 0 ? stream : recorder.map({2}, Expr(stream) + shift);
  };
  if (moves_stream) {
    recorder.issuer().list().assignments.push_back({stream.buffer, shifted(0, std::ssize(draws))});
  }
  for (int64_t k = 0; k < std::ssize(draws); ++k)
    lowering.give(draws[k], shifted(recorder.place().rank, k));
}

}  // namespace

KernelList lower_step(const Signature& signature, std::span<const Tensor> feeds,
                      const RecorderOptions& options, HostEvaluator evaluate) {
  KernelList list;
  Recorder recorder(list, options, std::move(evaluate));
  Lowering lowering(signature.graph, recorder, options.place.rank, options.place.ranks);
  for (int64_t index = 0; index < std::ssize(feeds); ++index) {
    const Node& input = signature.inputs[index];
    if (!signature.graph.order.position.contains(input)) continue;
    lowering.give(input, list.add_input(Buffer::Kind::feed, index, feeds[index].shape().extents(),
                                        input.dtype()));
  }
  for (int64_t index = 0; index < std::ssize(signature.variables); ++index) {
    const Node& variable = signature.variables[index];
    lowering.give(variable, list.add_input(Buffer::Kind::variable, index,
                                           variable.shape().extents(), variable.dtype()));
  }
  for (const auto& [name, draws] : signature.streams)
    count_off(draws, !signature.updates.empty(), recorder, lowering);

  lowering.run();

  for (const Node& output : signature.outputs) list.results.push_back(lowering.view_of(output));
  for (const auto& [variable, value] : signature.updates) {
    const View& view = lowering.view_of(value);
    if (Shape(view.dims) != variable.shape()) {
      fail("the variable '{}' has the shape {}, but its update has {}", name_of(variable),
           variable.shape(), Shape(view.dims));
    }
    list.assignments.push_back({lowering.view_of(variable).buffer, view});
  }
  return list;
}

}  // namespace weft::detail
