// The ops of ONNX's default domain, each with the function that builds it from Weft's.
#pragma once

#include <weft/onnx/load/call.h>
#include <weft/onnx/load/sizes.h>

namespace weft::detail::onnx {

constexpr int64_t kOldestOpset = 7;
constexpr int64_t kNewestOpset = 29;

struct OpEntry {
  using Inputs = std::vector<size_t>;

  const char* type;
  Effect effect;
  std::variant<Node (*)(Call&), Nodes (*)(Call&)> function;
  Inputs settings = {};    ///< An initializer at one of these inputs is a constant.
  Inputs statistics = {};  ///< At one of these, it is a variable that does not train.
};

using OpEntries = std::vector<OpEntry>;

OpEntries activation_ops();
OpEntries arithmetic_ops();
OpEntries attention_ops();
OpEntries control_flow_ops();
OpEntries convolution_ops();
OpEntries creation_ops();
OpEntries indexing_ops();
OpEntries loss_ops();
OpEntries normalization_ops();
OpEntries pooling_ops();
OpEntries product_ops();
OpEntries recurrent_ops();
OpEntries reduction_ops();
OpEntries resampling_ops();
OpEntries shape_ops();
OpEntries slicing_ops();

const std::map<std::string, OpEntry>& op_table();

/// Null unless it is in the table.
const OpEntry* find_op(const Operation& operation);

}  // namespace weft::detail::onnx
