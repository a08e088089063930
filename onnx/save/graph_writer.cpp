#include <weft/graph/bundle.h>
#include <weft/graph/leaf_info.h>
#include <weft/graph/node_data.h>
#include <weft/onnx/save/graph_writer.h>
#include <weft/onnx/save/kernels.h>

namespace weft::detail::onnx {

Value GraphWriter::value_of(const Node& node) {
  if (const auto known = values_.find(node); known != values_.end()) return known->second;
  std::optional<Value> value = given_(node);
  if (!value) {
    const Node& producer = producer_of(node);
    auto& [pending, promised] = pending_[serial_of(producer)];
    pending = producer;
    value = promised.emplace(result_index(node).value_or(0), emit.new_value("value", node.dtype()))
                .first->second;
  }
  return values_.emplace(node, *value).first->second;
}

void GraphWriter::finish() {
  while (!pending_.empty()) {
    const std::pair<Node, Promised> next = std::move(pending_.extract(pending_.begin()).mapped());
    const OutsideAnyCall for_this_node;
    on_behalf_of(
        next.first.origin(), [&] { write(next.first, next.second); }, next.first.op().name());
  }
}

void GraphWriter::write(const Node& producer, const Promised& promised) {
  std::vector<size_t> wanted;
  for (const auto& [index, value] : promised) wanted.push_back(index);
  Values results;
  if (const Tensor* value = constant_value(producer)) {
    results = {emit.constant(*value)};
  } else if (body_of(producer) != nullptr) {
    results = write_loop(*this, producer, wanted);
  } else if (bundle_op(producer) != nullptr) {
    results = write_kernels(*this, producer, wanted);
  } else {
    results = {write_described(*this, producer)};
  }
  for (size_t index = 0; index < wanted.size(); ++index)
    emit.draft().aliases.emplace(promised.at(wanted[index]).name, results[index].name);
}

Count GraphWriter::length_of(const Node& node, int64_t axis) {
  if (node.shape().has_rank() && node.shape()[axis].is_fixed()) return node.shape()[axis].value();
  return emit.length(value_of(node), axis);
}

Counts GraphWriter::lengths_of(const Node& node) {
  Counts lengths;
  for (int axis = 0; axis < node.shape().rank(); ++axis) lengths.push_back(length_of(node, axis));
  return lengths;
}

Value GraphWriter::gradient_for(const Node& node, const Value& gradient) {
  const Counts target = lengths_of(node);
  const Value whole = emit.expand(gradient, target);
  Counts lengths;
  for (int axis = 0; axis < node.shape().rank(); ++axis)
    lengths.push_back(emit.length(whole, axis));
  return emit.cast(emit.reshape(emit.summed_to(whole, lengths, target), target), gradient.dtype);
}

Count GraphWriter::count_of(const Size& size) {
  const Node* node = std::get_if<Node>(&size.value);
  if (node == nullptr) return std::get<int64_t>(size.value);
  const TensorType& type = type_of(*node);
  if (has_exact_values(type) && type.values->size() == 1) return type.values->front().min;
  const Value value = emit.cast(value_of(*node), DType::i64);
  return node->shape().has_rank() && node->shape().rank() == 1 ? value : emit.reshape(value, {-1});
}

Counts GraphWriter::counts_of(const Sizes& sizes) {
  Counts counts;
  for (const Size& size : sizes.entries) counts.push_back(count_of(size));
  return counts;
}

}  // namespace weft::detail::onnx
