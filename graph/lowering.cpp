#include <weft/graph/bundle.h>
#include <weft/graph/format.h>
#include <weft/graph/lowering.h>
#include <weft/graph/node_data.h>
#include <weft/graph/op_context.h>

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

}  // namespace

Lowering::Lowering(const Subgraph& graph, RequestSink& sink, int rank, int ranks)
    : graph_(graph), sink_(sink), rank_(rank), ranks_(ranks), values_(graph.order.nodes.size()) {}

void Lowering::give(const Node& node, TensorType type, View view) {
  values_[graph_.order.position.at(node)] = {
      .type = std::move(type), .view = std::move(view), .is_known = true};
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

std::vector<const TensorType*> Lowering::input_types(const Node& node) {
  std::vector<const TensorType*> types(node.inputs().size());
  for (size_t input = 0; input < types.size(); ++input) types[input] = &input_type(node, input);
  return types;
}

void Lowering::lower(const Node& node, Value& value, bool is_computed) {
  if (const std::optional<size_t> index = result_index(node)) {
    project(producer_of(node), *index, value, is_computed);
    return require_case_of(node, value.type);
  }
  const std::vector<const TensorType*> inputs = input_types(node);
  const ShapeContext types(inputs);
  value.type = node.op().infer_shape(types);
  require_case_of(node, value.type);
  if (is_computed) compute(node, types, value);
}

void Lowering::project(const Node& bundle, size_t index, Value& value, bool is_computed) {
  if (is_computed) {
    value.view = known_value(bundle)->results.at(index);
    value.type = {value.view.dims, value.view.dtype};
  } else {
    value.type = bundle_op(bundle)->infer_result(index, ShapeContext(input_types(bundle)));
  }
}

void Lowering::compute(const Node& node, const ShapeContext& types, Value& value) {
  OpFrame frame{.types = &types,
                .inputs = std::vector<const View*>(node.inputs().size()),
                .output = {value.type.shape.extents(), value.type.dtype},
                .rank = rank_,
                .ranks = ranks_,
                .is_collective = node.op().is_collective(),
                .source = node};
  for (size_t input = 0; input < frame.inputs.size(); ++input) {
    if (use_of(node, input) == Use::value) frame.inputs[input] = &view_of(node.inputs()[input]);
  }
  const auto wanted = graph_.wanted_results.find(node);
  if (wanted != graph_.wanted_results.end()) frame.wanted_results = wanted->second;
  OpContext context(sink_, std::move(frame));
  value.view = node.op().compute(context);
  require_view_of(value.type, value.view);
  sink_.note_result(value.view, node);
  if (wanted == graph_.wanted_results.end()) return;
  value.results = bundle_op(node)->compute_results(context);
  for (const size_t index : wanted->second) sink_.note_result(value.results.at(index), node);
}

void Lowering::evaluate(Value& value) {
  const View wide = OpContext(sink_, {}).map(value.view.dims, Expr(value.view).cast(DType::i64));
  value.type.values.emplace();
  for (const int64_t size : sink_.evaluate(wide)) value.type.values->push_back({size, size});
}

}  // namespace weft::detail
