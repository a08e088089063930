#include <weft/graph/format.h>
#include <weft/graph/leaf_info.h>
#include <weft/graph/node_data.h>
#include <weft/runtime/lower/lowering.h>
#include <weft/runtime/lower/recorder.h>
#include <weft/runtime/ranks/team.h>

namespace weft::detail {
namespace {

class Lowering {
 public:
  Lowering(const Signature& signature, std::span<const Tensor> feeds, Team* team, bool lazy_reshape)
      : signature_(signature),
        feeds_(feeds),
        recorder_(lowered_.list, team != nullptr ? team->place() : Place{}, lazy_reshape),
        values_(signature.order.nodes.size()) {
    if (signature.is_collective) lowered_.list.team = team;
  }

  Lowered run() {
    for (int64_t slot = 0; slot < std::ssize(feeds_); ++slot) {
      bind(signature_.inputs[slot], feeds_[slot].shape(), Buffer::Kind::feed, slot);
    }
    for (int64_t slot = 0; slot < std::ssize(signature_.variables); ++slot) {
      const Node& variable = signature_.variables[slot];
      bind(variable, variable.shape(), Buffer::Kind::variable, slot);
    }
    for (const auto& [name, draws] : signature_.streams) count_off(draws);
    for (size_t index = 0; index < values_.size(); ++index) {
      const Node& node = signature_.order.nodes[index];
      if (is_draw(node)) values_[index].type = type_of(node);
      if (leaf_info(node) != nullptr) continue;
      try {
        lower_node(node, values_[index], signature_.computed[index]);
      } catch (const std::exception& error) {
        throw error_at(node.origin(), error.what(), node.op().name());
      }
    }
    for (const Node& output : signature_.outputs) {
      lowered_.list.results.push_back(find(output)->view);
    }
    for (const auto& [variable, value] : signature_.updates) {
      if (find(value)->type.shape != variable.shape()) {
        fail("the variable '{}' has the shape {}, but its update has {}", name_of(variable),
             variable.shape(), find(value)->type.shape);
      }
      lowered_.list.assignments.push_back({find(variable)->view.buffer, find(value)->view});
    }
    return std::move(lowered_);
  }

 private:
  struct Value {
    TensorType type;
    View view;
  };

  Value* find(const Node& node) {
    const auto entry = signature_.order.position.find(node);
    return entry == signature_.order.position.end() ? nullptr : &values_[entry->second];
  }

  void bind(const Node& leaf, const Shape& shape, Buffer::Kind kind, int64_t slot) {
    Value* value = find(leaf);
    if (value == nullptr) return;
    *value = {{shape, leaf.dtype()}, lowered_.list.add_buffer(shape.extents(), leaf.dtype())};
    lowered_.list.buffers.back().kind = kind;
    lowered_.list.buffers.back().slot = slot;
  }

  // Each draw gets a counter of its own, and a function with updates moves the stream past them.
  // Each rank draws with a key of its own, while the stored state stays the same on all.
  void count_off(const std::vector<Node>& draws) {
    const Value stream = *find(draws[0]);
    const auto shifted = [&](int64_t key, int64_t counter) {
      const Expr shift = recorder_.constant(Tensor::of<int64_t>({2}, {key, counter}));
      return key == 0 && counter == 0 ? stream.view : recorder_.map({2}, Expr(stream.view) + shift);
    };
    if (!signature_.updates.empty()) {
      lowered_.list.assignments.push_back({stream.view.buffer, shifted(0, std::ssize(draws))});
    }
    for (int64_t k = 0; k < std::ssize(draws); ++k) {
      *find(draws[k]) = {stream.type, shifted(recorder_.rank(), k)};
    }
  }

  void lower_node(const Node& node, Value& result, bool computed) {
    std::vector<const TensorType*> types;
    std::vector<const View*> views;
    for (size_t index = 0; index < node.inputs().size(); ++index) {
      const Node& input = node.inputs()[index];
      Value* value = find(input);
      // An input that only other nodes need may come later in the order.
      if (value != nullptr && value > &result) value = nullptr;
      const Use use = use_of(node, index);
      const bool evaluated = use == Use::plan_time && !has_exact_values(type_of(input));
      if (evaluated && !has_exact_values(value->type)) evaluate(*value);
      const bool known = value == nullptr || (use == Use::plan_time && !evaluated);
      types.push_back(known ? &type_of(input) : &value->type);
      views.push_back(use == Use::value && computed ? &value->view : nullptr);
    }
    const ShapeContext context(types);
    result.type = node.op().infer_shape(context);
    const Shape& shape = result.type.shape;
    if (!shape.is_fixed() || !node.shape().contains(shape) || result.type.dtype != node.dtype()) {
      fail("infer_shape gave {} {} for fixed inputs, which is not one case of its earlier {} {}",
           result.type.dtype, shape, node.dtype(), node.shape());
    }
    if (computed) result.view = recorder_.compute(node, context, views, result.type);
  }

  void evaluate(Value& value) {
    const View wide = recorder_.map(value.view.dims, Expr(value.view).cast(DType::i64));
    auto host_value = std::make_unique<HostValue>(lowered_.list, wide, feeds_);
    value.type.values.emplace();
    for (const int64_t element : host_value->value()) {
      value.type.values->push_back({element, element});
    }
    if (host_value->depends_on_feeds()) lowered_.guards.push_back(std::move(host_value));
  }

  const Signature& signature_;
  std::span<const Tensor> feeds_;
  Lowered lowered_;
  Recorder recorder_;
  std::vector<Value> values_;
};

}  // namespace

Lowered lower(const Signature& signature, std::span<const Tensor> feeds, Team* team,
              bool lazy_reshape) {
  return Lowering(signature, feeds, team, lazy_reshape).run();
}

}  // namespace weft::detail
