#include <weft/onnx/load/table.h>

namespace weft::detail::onnx {

const std::map<std::string, OpEntry>& op_table() {
  static const std::map<std::string, OpEntry> kTable = [] {
    std::map<std::string, OpEntry> table;
    for (const auto family :
         {activation_ops, arithmetic_ops, attention_ops, control_flow_ops, convolution_ops,
          creation_ops, indexing_ops, loss_ops, normalization_ops, pooling_ops, product_ops,
          recurrent_ops, reduction_ops, resampling_ops, shape_ops, slicing_ops}) {
      for (const OpEntry& entry : family()) table.emplace(entry.type, entry);
    }
    return table;
  }();
  return kTable;
}

const OpEntry* find_op(const Operation& operation) {
  const auto found = op_table().find(operation.type);
  return operation.domain.empty() && found != op_table().end() ? &found->second : nullptr;
}

}  // namespace weft::detail::onnx
