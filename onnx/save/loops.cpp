// Weft's stacks have a row for every step that a loop could take, and ONNX's only for those that it
// took. So a loop that stacks rows and may end early takes all its steps, and idles in the others.
#include <weft/graph/live_step.h>
#include <weft/onnx/save/graph_writer.h>
#include <weft/transforms/detail/loop_op.h>

namespace weft::detail::onnx {
namespace {

class LoopSaver {
 public:
  LoopSaver(GraphWriter& outer, const Node& bundle, const std::vector<size_t>& wanted)
      : outer_(outer),
        body_(*body_of(bundle)),
        bindings_(bindings_of(bundle)),
        steps_(outer.count_of(steps_of(bundle))) {
    for (const size_t index : LiveStep(body_, wanted).results) {
      const auto [role, node] = body_.result(index);
      // A sum can be carried only if its zeros can be made before the loop.
      const bool is_carried =
          role == Body::Role::carry || (role == Body::Role::summed && node.shape().is_fixed());
      (is_carried ? carried_ : stacked_).push_back(index);
    }
  }

  std::map<size_t, Value> write() {
    Emitter& emit = outer_.emit;
    Values first;
    for (const size_t index : carried_)
      first.push_back(is_sum(index) ? zeros(emit, index)
                                    : outer_.value_of(bindings_.carries[index].argument));
    const Values last = is_one_step() ? write_only_step(first) : write_steps(first);

    std::map<size_t, Value> results;
    for (size_t place = 0; place < carried_.size(); ++place)
      results.emplace(carried_[place], last[place]);
    for (size_t place = 0; place < stacked_.size(); ++place) {
      Value rows = last[carried_.size() + place];
      const Value first_axis = emit.vector(Extents{0});
      const Value back = emit.vector(Extents{-1});
      if (is_sum(stacked_[place])) {
        rows = emit.op("ReduceSum", {rows, first_axis}, {{"keepdims", int64_t{0}}});
      } else if (body_.form.reverse) {
        rows = emit.op("Slice",
                       {rows, back, emit.vector(Extents{-Dim::kUnbounded}), first_axis, back});
      }
      results.emplace(stacked_[place], rows);
    }
    return results;
  }

 private:
  bool is_sum(size_t result) const { return body_.result(result).role == Body::Role::summed; }
  const Node& node_of(size_t result) const { return body_.result(result).node; }
  bool has_steps(int64_t count) const {
    return std::holds_alternative<int64_t>(steps_) && std::get<int64_t>(steps_) == count;
  }
  bool idles() const { return body_.form.ending != Ending::after_all_steps && !stacked_.empty(); }
  bool is_one_step() const { return has_steps(1) && idles(); }
  Value count() const { return outer_.value_of(bindings_.invariants[0].argument); }

  Value zeros(Emitter& emit, size_t result) const {
    const Extents dims = node_of(result).shape().extents();
    return emit.expand(emit.number(0, node_of(result).dtype()), {dims.begin(), dims.end()});
  }

  std::vector<DType> dtypes() const {
    std::vector<DType> all;
    for (const size_t result : joined({&carried_, &stacked_}))
      all.push_back(node_of(result).dtype());
    return all;
  }

  void declare_outputs(Emitter& emit, const Values& values) const {
    const std::vector<size_t> results = joined({&carried_, &stacked_});
    for (size_t place = 0; place < results.size(); ++place)
      emit.output(values[place], node_of(results[place]).shape());
  }

  Values write_only_step(const Values& first) {
    Emitter& emit = outer_.emit;
    Values last = step_if_due(emit, emit.scalar(0), first);
    for (size_t place = carried_.size(); place < last.size(); ++place)
      last[place] = emit.op("Unsqueeze", {last[place], emit.vector(Extents{0})});
    return last;
  }

  Values write_steps(const Values& first) {
    Emitter& emit = outer_.emit;
    const bool stops_at_flag = body_.form.ending == Ending::when_flag_falls && !idles();
    const bool stops_at_count = body_.form.ending == Ending::at_count && !idles();
    const Value trips =
        stops_at_count ? emit.op("Min", {count(), emit.scalar(steps_)}) : emit.scalar(steps_);

    const auto graph = std::make_shared<Graph>();
    Emitter inner(emit.draft(), *graph);
    Value row = inner.input(DType::i64, {});
    const Value goes_on = inner.input(DType::boolean, {});
    Values carries;
    for (const size_t result : carried_)
      carries.push_back(inner.input(node_of(result).dtype(), node_of(result).shape()));
    if (body_.form.reverse) row = inner.op("Sub", {emit.op("Sub", {trips, emit.scalar(1)}), row});
    const Values next = idles() ? step_if_due(inner, row, carries) : step(inner, row, carries);
    inner.output(stops_at_flag ? next[0] : goes_on, {});
    declare_outputs(inner, next);

    Values inputs{trips, stops_at_flag ? first[0] : emit.number(true, DType::boolean)};
    inputs.insert(inputs.end(), first.begin(), first.end());
    return emit.op_with_results("Loop", inputs, {{"body", graph}}, dtypes());
  }

  Values step_if_due(Emitter& emit, const Value& row, const Values& carries) {
    const Value is_due =
        body_.form.ending == Ending::at_count ? emit.test("Less", {row, count()}) : carries[0];
    // Only a step itself shows the shape of a dynamic row, so then it runs, and is dropped.
    if (!std::ranges::all_of(stacked_,
                             [&](size_t result) { return node_of(result).shape().is_fixed(); })) {
      Values next = step(emit, row, carries);
      for (size_t place = 0; place < next.size(); ++place)
        next[place] =
            emit.where(is_due, next[place],
                       place < carries.size() ? carries[place] : emit.number(0, next[place].dtype));
      return next;
    }
    const auto taken = std::make_shared<Graph>();
    Emitter when_due(emit.draft(), *taken);
    declare_outputs(when_due, step(when_due, row, carries));
    const auto skipped = std::make_shared<Graph>();
    Emitter otherwise(emit.draft(), *skipped);
    Values unchanged = carries;
    for (const size_t result : stacked_) unchanged.push_back(zeros(otherwise, result));
    declare_outputs(otherwise, unchanged);
    return emit.op_with_results("If", {is_due}, {{"then_branch", taken}, {"else_branch", skipped}},
                                dtypes());
  }

  // The next carries, and then the rows.
  Values step(Emitter& emit, const Value& row, const Values& carries) {
    // Of a carry that is not live only the shape is needed, which its first value has too.
    std::unordered_map<Node, std::function<Value()>> parameters;
    for (const Binding& binding : bindings_.all())
      parameters[binding.parameter] = [this, argument = binding.argument] {
        return outer_.value_of(argument);
      };
    for (const Binding& binding : bindings_.slices)
      parameters[binding.parameter] = [&, argument = binding.argument] {
        return emit.op("Gather", {outer_.value_of(argument), row});
      };
    for (size_t place = 0; place < carried_.size(); ++place) {
      if (!is_sum(carried_[place]))
        parameters[bindings_.carries[carried_[place]].parameter] = [&, place] {
          return carries[place];
        };
    }
    GraphWriter writer(emit, [&](const Node& node) {
      return parameters.contains(node) ? std::optional(parameters.at(node)()) : std::nullopt;
    });
    Values next;
    for (const size_t result : joined({&carried_, &stacked_})) {
      const Value value = writer.value_of(node_of(result));
      next.push_back(next.size() < carries.size() && is_sum(result)
                         ? emit.op("Add", {carries[next.size()], value})
                         : value);
    }
    writer.finish();
    return next;
  }

  GraphWriter& outer_;
  const Body& body_;
  const StepInputs<Binding> bindings_;
  const Count steps_;
  std::vector<size_t> carried_;  // These two hold indices of the loop's results.
  std::vector<size_t> stacked_;
};

}  // namespace

Values write_loop(GraphWriter& writer, const Node& bundle, const std::vector<size_t>& wanted) {
  const std::map<size_t, Value> all = LoopSaver(writer, bundle, wanted).write();
  Values results;
  for (const size_t index : wanted) results.push_back(all.at(index));
  return results;
}

}  // namespace weft::detail::onnx
