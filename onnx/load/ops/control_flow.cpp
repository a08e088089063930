#include <weft/graph/steps.h>
#include <weft/onnx/load/ops/common.h>
#include <weft/onnx/load/scope.h>
#include <weft/transforms/cond.h>
#include <weft/transforms/scan.h>
#include <weft/transforms/vmap.h>
#include <weft/transforms/while_loop.h>

namespace weft::detail::onnx {
namespace {

const Graph& graph_of(Call& c, const char* name) { return *c.required<GraphPointer>(name); }

Nodes branched(Call& c) {
  const Graph& if_true = graph_of(c, "then_branch");
  const Graph& if_false = graph_of(c, "else_branch");
  const auto side = [&](const Graph& graph) { return c.scope().run_inner(graph, {}); };
  if (const std::optional<Number> known = only_number(c[0]))
    return side(known->as<bool>() ? if_true : if_false);
  return cond(
      c[0], [&] { return side(if_true); }, [&] { return side(if_false); });
}

Nodes run_step(const Call& c, const Graph& body, const Nodes& inputs, size_t least_outputs) {
  if (body.outputs.size() < least_outputs)
    fail("its body has {} outputs, and needs {}", body.outputs.size(), least_outputs);
  return c.scope().run_inner(body, inputs);
}

void note_parameters(const Call& c, const Nodes& parameters) {
  c.scope().build().parameters.insert(parameters.begin(), parameters.end());
}

ScanResult carried_and_stacked(std::span<const Node> outputs, size_t carries) {
  Nodes carry = take_front(outputs, carries);
  return {carry, {outputs.begin(), outputs.end()}};
}

/// The body takes the step's number, the condition and the state. It gives the condition, the state
/// and the rows to stack.
class Loop {
 public:
  explicit Loop(Call& c)
      : c_(c),
        body_(graph_of(c, "body")),
        state_(c.inputs_from(2)),
        limit_(c.has(0) ? c.scalar(0) : Node()),
        starts_(c.has(1) ? c.scalar(1) : truth()) {}

  Nodes results() const {
    const auto is_known = [&](const Node& x) { return c_.scope().is_known_when_planning(x); };
    if (limit_.has_value() && is_known(limit_) && is_known(starts_) &&
        (!c_.has(1) || never_stops()))
      return for_steps(is_true(starts_) ? limit_ : where(starts_, limit_, 0));
    const Nodes last = until_it_stops();
    // Stacks need their length when the plan is made, so the loop runs once before that.
    if (body_.outputs.size() > 1 + state_.size()) return for_steps(last[0]);
    return {last.begin() + 2, last.end()};
  }

 private:
  static Node truth() { return constant(Tensor::full({}, true, DType::boolean)); }

  // Whether the body gives the condition that it took, or a constant true.
  bool never_stops() const {
    if (body_.outputs.empty() || body_.inputs.size() < 2) return false;
    std::string name = body_.outputs[0].name;
    for (auto op = body_.operations.rbegin(); op != body_.operations.rend(); ++op) {
      if (std::ranges::count(op->outputs, name) == 0) continue;
      if (op->type == "Constant" && op->attributes.contains("value")) {
        const auto* tensor = std::get_if<StoredTensor>(&op->attributes.at("value"));
        return tensor != nullptr && is_true(tensor->node);
      }
      if (op->type != "Identity" || op->inputs.empty()) return false;
      name = op->inputs[0];
    }
    if (std::ranges::count(body_.inputs, name, &Port::name) > 0)
      return name == body_.inputs[1].name;
    const auto own = std::ranges::find(body_.initializers, name, &StoredTensor::name);
    const Node* value = own != body_.initializers.end() ? &own->node : c_.scope().find(name);
    return value != nullptr && value->has_value() && is_true(*value);
  }

  static bool is_true(const Node& node) { return only_number(node).value_or(false).as<bool>(); }

  // As a listed size, the number stays one scalar however the body reshapes it.
  Nodes step(const Node& number, const Node& condition, const Nodes& state) const {
    Nodes inputs{number, condition};
    inputs.insert(inputs.end(), state.begin(), state.end());
    note_parameters(c_, inputs);
    c_.scope().build().sizes.note_open(number);
    inputs[0] = c_.scope().build().sizes.from_scalars({number}, {}, DType::i64);
    return run_step(c_, body_, inputs, 1 + state.size());
  }

  Nodes for_steps(const Node& count) const {
    const auto body = [&](const Nodes& state, const Nodes& number) {
      const Nodes outputs = step(number[0], truth(), state);
      return carried_and_stacked(std::span(outputs).subspan(1), state.size());
    };
    const ScanResult result = scan(body, state_, {arange(count)});
    return joined({&result.carry, &result.stacked});
  }

  // The number of steps, the condition and the state.
  Nodes until_it_stops() const {
    const auto goes_on = [&](const Nodes& all) {
      return limit_.has_value() ? all[1] && all[0] < limit_ : all[1];
    };
    const auto body = [&](const Nodes& all) {
      Nodes next = step(all[0], all[1], {all.begin() + 2, all.end()});
      next.resize(1 + state_.size());
      next[0] = c_.has(1) ? reshape(next[0], {}) : all[1];
      next.insert(next.begin(), all[0] + 1);
      return next;
    };
    Nodes init{to_node(0), starts_};
    init.insert(init.end(), state_.begin(), state_.end());
    std::optional<int64_t> most = c_.scope().build().file.options.max_steps;
    const std::optional<int64_t> count = limit_.has_value() ? exact_integer(limit_) : std::nullopt;
    // Exporters write the highest integer for no count.
    if (count && *count < std::numeric_limits<int32_t>::max()) most = std::max<int64_t>(*count, 1);
    return while_loop(goes_on, body, init, {.max_steps = most});
  }

  Call& c_;
  const Graph& body_;
  Nodes state_;
  Node limit_;
  Node starts_;
};

int64_t setting_at(const Extents& settings, size_t index) {
  return index < settings.size() ? settings[index] : 0;
}

Nodes scanned(Call& c, const Nodes& inputs, const char* directions) {
  const Graph& body = graph_of(c, "body");
  const int64_t rows = c.required<int64_t>("num_scan_inputs");
  if (rows < 1 || rows > std::ssize(inputs)) fail("num_scan_inputs cannot be {}", rows);
  const Extents input_axes = c.get("scan_input_axes", Extents());
  const Extents input_directions = c.get(directions, Extents());
  const Extents output_axes = c.get("scan_output_axes", Extents());
  const Extents output_directions = c.get("scan_output_directions", Extents());
  auto [init, xs] = carried_and_stacked(inputs, inputs.size() - rows);
  for (size_t index = 0; index < xs.size(); ++index) {
    xs[index] = moveaxis(xs[index], setting_at(input_axes, index), 0);
    if (setting_at(input_directions, index) != 0) xs[index] = flip(xs[index], 0);
  }
  const auto step = [&](const Nodes& state, const Nodes& row) {
    const Nodes parameters = joined({&state, &row});
    note_parameters(c, parameters);
    return carried_and_stacked(run_step(c, body, parameters, state.size()), state.size());
  };
  ScanResult result = scan(step, init, xs);
  for (size_t index = 0; index < result.stacked.size(); ++index) {
    Node& stacked = result.stacked[index];
    if (setting_at(output_directions, index) != 0) stacked = flip(stacked, 0);
    stacked = moveaxis(stacked, 0, setting_at(output_axes, index));
  }
  return joined({&result.carry, &result.stacked});
}

// In opset 8 all has a batch axis, and the first input is for lengths.
Nodes scan_of(Call& c) {
  if (c.opset() >= 9) return scanned(c, c.inputs_from(0), "scan_input_directions");
  return vmap([&](const Nodes& item) { return scanned(c, item, "directions"); }, c.inputs_from(1));
}

}  // namespace

OpEntries control_flow_ops() {
  return {
      {"If", Effect::other, branched},
      {"Loop", Effect::other, [](Call& c) { return Loop(c).results(); }},
      {"Scan", Effect::other, scan_of},
  };
}

}  // namespace weft::detail::onnx
