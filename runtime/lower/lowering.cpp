#include <weft/graph/bundle.h>
#include <weft/graph/format.h>
#include <weft/graph/node_data.h>
#include <weft/graph/op_context.h>
#include <weft/runtime/lower/lowering.h>

namespace weft::detail {
namespace {

void require_case_of(const Node& node, const TensorType& type) {
  if (type.shape.is_fixed() && node.shape().contains(type.shape) && type.dtype == node.dtype())
    return;
  fail("infer_shape gave {} {} for fixed inputs, which is not one case of its earlier {} {}",
       type.dtype, type.shape, node.dtype(), node.shape());
}

void require_view_of(const TensorType& type, const View& view) {
  if (view.buffer < 0) fail("compute returned an empty View");
  if (!std::ranges::equal(view.dims, type.shape.dims(), {}, {}, &Dim::min) ||
      view.dtype != type.dtype) {
    fail("compute gave {} {}, but infer_shape promised {} {}", view.dtype, Shape(view.dims),
         type.dtype, type.shape);
  }
}

// A list with only the kernels that `view` needs, and it as the result.
KernelList plan_time_part(const KernelList& list, const View& view) {
  const auto refuse = [](const char* source) {
    fail("sizes and axes may depend on feeds, constants and shapes, but not on {}", source);
  };
  const auto refuse_variable = [&](const View& read) {
    if (list.buffers[read.buffer].kind == Buffer::Kind::variable && read.size() > 0)
      refuse("a variable");
  };
  std::vector<bool> wanted(list.buffers.size());
  wanted[view.buffer] = true;
  const std::vector<bool> unneeded = list.kernels_not_needed_for(std::move(wanted));
  KernelList part{list.buffers, {}, {view}, {}};
  for (size_t index = 0; index < unneeded.size(); ++index) {
    if (!unneeded[index]) part.kernels.push_back(list.kernels[index]);
  }
  if (std::ranges::any_of(part.kernels, &Kernel::involves_other_ranks)) refuse("other ranks");
  refuse_variable(view);
  for (const Kernel& kernel : part.kernels) for_each_read(kernel, refuse_variable);
  return part;
}

}  // namespace

Lowering::Lowering(const Subgraph& graph, Recorder& recorder, HostEvaluator evaluate)
    : graph_(graph),
      recorder_(recorder),
      evaluate_(std::move(evaluate)),
      values_(graph.order.nodes.size()) {}

void Lowering::give(const Node& node, const View& view) {
  values_[graph_.order.position.at(node)] = {
      .type = {view.dims, view.dtype}, .view = view, .is_known = true};
}

void Lowering::run() {
  for (size_t index = 0; index < values_.size(); ++index) {
    if (values_[index].is_known) continue;
    const Node& node = graph_.order.nodes[index];
    try {
      lower(node, values_[index], graph_.computed[index]);
    } catch (const std::exception& error) {
      throw error_at(node.origin(), error.what(), node.op().name());
    }
    values_[index].is_known = true;
  }
}

const View& Lowering::view_of(const Node& node) const {
  return values_[graph_.order.position.at(node)].view;
}

// Null for an input that is not needed here: it may be missing from the order, or come later.
Lowering::Value* Lowering::known_value(const Node& node) {
  const auto entry = graph_.order.position.find(node);
  if (entry == graph_.order.position.end() || !values_[entry->second].is_known) return nullptr;
  return &values_[entry->second];
}

const TensorType& Lowering::input_type(const Node& node, size_t input) {
  const TensorType& as_built = type_of(node.inputs()[input]);
  Value* const value = known_value(node.inputs()[input]);
  if (is_evaluated_at_plan_time(node, input)) {
    if (!has_exact_values(value->type)) evaluate(*value);
    return value->type;
  }
  const bool was_exact_when_built = use_of(node, input) == Use::plan_time;
  return value == nullptr || was_exact_when_built ? as_built : value->type;
}

void Lowering::lower(const Node& node, Value& value, bool is_computed) {
  if (const std::optional<size_t> index = result_index(node)) {
    value = known_value(producer_of(node))->results.at(*index);
    return require_case_of(node, value.type);
  }
  std::vector<const TensorType*> input_types(node.inputs().size());
  for (size_t input = 0; input < input_types.size(); ++input)
    input_types[input] = &input_type(node, input);
  const ShapeContext types(input_types);
  value.type = node.op().infer_shape(types);
  require_case_of(node, value.type);
  if (const BundleOp* bundle = bundle_op(node)) {
    for (TensorType& type : bundle->infer_results(types))
      value.results.push_back({std::move(type)});
  }
  if (is_computed) compute(node, types, value);
}

void Lowering::compute(const Node& node, const ShapeContext& types, Value& value) {
  OpFrame frame{.types = &types,
                .inputs = std::vector<const View*>(node.inputs().size()),
                .output = {value.type.shape.extents(), value.type.dtype},
                .rank = recorder_.place().rank,
                .ranks = recorder_.place().ranks,
                .is_collective = node.op().is_collective()};
  for (size_t input = 0; input < frame.inputs.size(); ++input) {
    if (use_of(node, input) == Use::value) frame.inputs[input] = &view_of(node.inputs()[input]);
  }
  OpContext context(recorder_, std::move(frame));
  recorder_.issuer().begin(node);
  const auto first_own_buffer = std::ssize(recorder_.issuer().list().buffers);
  const auto accept = [&](View view, Value& result) {
    require_view_of(result.type, view);
    if (view.buffer >= first_own_buffer) recorder_.layouts().note_result(view);
    result.view = std::move(view);
  };
  accept(node.op().compute(context), value);
  if (value.results.empty()) return;
  const std::vector<View> views = bundle_op(node)->compute_results(context);
  if (views.size() != value.results.size())
    fail("it computed {} of its {} results", views.size(), value.results.size());
  for (size_t index = 0; index < views.size(); ++index) accept(views[index], value.results[index]);
}

void Lowering::evaluate(Value& value) {
  const View wide = recorder_.map(value.view.dims, Expr(value.view).cast(DType::i64));
  value.type.values.emplace();
  for (const int64_t element : evaluate_(plan_time_part(recorder_.issuer().list(), wide))) {
    value.type.values->push_back({element, element});
  }
}

}  // namespace weft::detail
