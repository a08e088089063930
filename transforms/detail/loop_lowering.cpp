#include <weft/graph/format.h>
#include <weft/graph/live_step.h>
#include <weft/graph/loop_writer.h>
#include <weft/graph/lowering.h>
#include <weft/transforms/detail/loop_lowering.h>

#include <algorithm>
#include <utility>

namespace weft::detail {
namespace {

class LoopLowering {
 public:
  LoopLowering(const LoopOp& op, OpContext& context)
      : op_(op),
        body_(*op.body()),
        context_(context),
        steps_(steps_within(context.types().type(context.types().input_count() - 1)).value()),
        writer_(context.sink(),
                {.form = body_.form, .steps = steps_, .histories = wanted_histories()},
                context.frame().source),
        live_(body_, context.frame().wanted_results) {}

  std::vector<View> run() {
    Lowering lowering(live_.graph, writer_, context_.rank(), context_.ranks());
    give_parameters(lowering);
    lowering.run();

    StepOutputs<size_t> indices;
    StepOutputs<View> outputs;
    for (const size_t index : live_.results) {
      const auto [role, node] = body_.result(index);
      Body::group_of(indices, role).push_back(index);
      Body::group_of(outputs, role).push_back(lowering.view_of(node));
    }
    StepOutputs<View> finished = writer_.finish(std::move(outputs));
    const bool may_overflow =
        body_.form.ending == Ending::when_flag_falls && steps_ != Dim::kUnbounded;
    if (may_overflow) require_flag_fallen(finished.carries);

    std::vector<View> results(body_.result_count());
    const std::vector<View> views = finished.all();
    const std::vector<size_t> positions = indices.all();
    for (size_t index = 0; index < views.size(); ++index) results[positions[index]] = views[index];
    return results;
  }

 private:
  size_t wanted_histories() const {
    return std::ranges::count_if(context_.frame().wanted_results,
                                 [&](size_t index) { return index >= body_.output_count(); });
  }

  void give_parameters(Lowering& lowering) {
    const auto give = [&](const Node& parameter, TensorType type, View view) {
      if (live_.graph.order.position.contains(parameter))
        lowering.give(parameter, std::move(type), std::move(view));
    };
    const ShapeContext& types = context_.types();
    size_t input = 0;
    for (const Node& parameter : body_.parameters.carries) {
      const View view =
          live_.results.contains(input) ? writer_.carry(context_.input(input)) : View();
      give(parameter, {types.shape(input), types.dtype(input)}, view);
      ++input;
    }
    for (const Node& parameter : body_.parameters.slices) {
      const TensorType type = row_type(input);
      give(parameter, type, live_.reads(parameter) ? writer_.slice(context_.input(input)) : View());
      ++input;
    }
    bool is_count = body_.form.ending == Ending::at_count;
    for (const Node& parameter : body_.parameters.invariants) {
      const bool is_needed = std::exchange(is_count, false) || live_.reads(parameter);
      give(parameter, types.type(input),
           is_needed ? writer_.invariant(context_.input(input)) : View());
      ++input;
    }
  }

  TensorType row_type(size_t input) const {
    const Shape& shape = context_.types().shape(input);
    const size_t number = input - body_.parameters.carries.size();
    if (shape.rank() == 0) fail("xs[{}] is a scalar, and has no rows", number);
    if (shape[0] != steps_)
      fail("the lengths differ: xs[{}] has {} rows, and not {}", number, shape[0], steps_);
    return {with_axes_replaced(shape, 0, 1, {}), context_.types().dtype(input)};
  }

  // A check whose result nobody reads would be dropped, so each carry passes through it.
  void require_flag_fallen(std::vector<View>& carries) {
    const View flag = carries[0];
    const Expr passed = context_.checked(flag, Expr(flag) == false, op_.kind().overflow);
    for (View& carry : carries)
      carry = context_.map(carry.dims, where(passed == 0, carry, 0).cast(carry.dtype));
  }

  const LoopOp& op_;
  const Body& body_;
  OpContext& context_;
  const int64_t steps_;
  LoopWriter writer_;
  const LiveStep live_;
};

}  // namespace

std::vector<View> lower_loop(const LoopOp& op, OpContext& context) {
  return LoopLowering(op, context).run();
}

}  // namespace weft::detail
