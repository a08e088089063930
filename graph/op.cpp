#include <weft/graph/format.h>
#include <weft/graph/node_data.h>
#include <weft/graph/op.h>
#include <weft/graph/trace.h>

namespace weft {

using detail::fail;

namespace {

void require_input(size_t index, size_t count) {
  if (index >= count) fail("input {} was asked for, but the node has {} inputs", index, count);
}

}  // namespace

const TensorType& ShapeContext::type(size_t input) const {
  require_input(input, inputs_.size());
  return *inputs_[input];
}

const Node& GradientContext::input(size_t index) const {
  require_input(index, output_.inputs().size());
  return output_.inputs()[index];
}

std::vector<Node> Op::gradient(const GradientContext& /*context*/) const {
  fail("the op {} defines no gradient", name());
}

Node make_node(std::shared_ptr<const Op> op, const std::vector<Input>& inputs,
               SourceLocation location) {
  if (!op) throw detail::error_at({"make_node", location}, "the op is null");
  const auto build = [&] {
    auto data = std::make_shared<detail::NodeData>();
    std::vector<const TensorType*> types;
    for (const Input& input : inputs) {
      const TensorType& type = detail::type_of(input.node);
      detail::require_in_reach(input.node);
      if (input.use == Use::plan_time && !is_integer(type.dtype)) {
        fail("sizes and axes must be integers, not {}", type.dtype);
      }
      types.push_back(&type);
      data->inputs.push_back(input.node);
      data->uses.push_back(input.use);
    }
    data->type = op->infer_shape(ShapeContext(types));
    data->op = op;
    data->origin = detail::OriginScope::current();
    data->trace = detail::Tracing::current();
    return detail::NodeData::handle(std::move(data));
  };
  return detail::on_behalf_of({.location = location}, build, op->name());
}

}  // namespace weft
