#include <weft/graph/bundle.h>
#include <weft/graph/format.h>
#include <weft/graph/node_data.h>
#include <weft/graph/op_context.h>
#include <weft/graph/term.h>
#include <weft/onnx/save/recording.h>

namespace weft::detail::onnx {
namespace {

class RecordingSink final : public RequestSink {
 public:
  explicit RecordingSink(Recording& recording) : recording_(recording) {}

  View new_buffer(const Extents& dims, DType dtype) {
    recording_.buffers.push_back(dims);
    return View::contiguous(static_cast<int>(recording_.buffers.size()) - 1, dtype, dims);
  }

  std::vector<View> submit(const Request& request) override {
    Request& kept = recording_.requests.emplace_back(request);
    if (kept.expression)
      kept.expression =
          with_loads(*kept.expression, [&](const View& x) { return x.broadcast_to(kept.domain); });
    if (kept.is<request::Scan>()) kept.views[0] = kept.views[0].broadcast_to(kept.views[1].dims);
    if (kept.is<request::Scatter>()) kept.views[2] = kept.views[2].broadcast_to(kept.views[1].dims);
    if (kept.is<request::Reshape>() && kept.views[0].size() != element_count(kept.results[0].dims))
      fail("cannot reshape {} to {}", Shape(kept.views[0].dims), Shape(kept.results[0].dims));
    std::vector<View> results;
    for (const auto& [dims, dtype] : request.results) results.push_back(new_buffer(dims, dtype));
    return results;
  }

  void note_result(const View& /*view*/, const Node& /*source*/) override {}
  std::vector<int64_t> evaluate(const View& /*sizes*/) override {
    fail("its sizes cannot be written");
  }

 private:
  Recording& recording_;
};

}  // namespace

Recording::Recording(const Node& node, const ShapeContext& types, std::span<const size_t> wanted) {
  RecordingSink sink(*this);
  std::vector<View> inputs;
  for (size_t input = 0; input < types.input_count(); ++input)
    inputs.push_back(sink.new_buffer(types.shape(input).extents(), types.dtype(input)));
  const TensorType type = node.op().infer_shape(types);
  OpFrame frame{.types = &types,
                .output = {type.shape.extents(), type.dtype},
                .is_collective = node.op().is_collective(),
                .source = node,
                .wanted_results = wanted};
  for (size_t input = 0; input < inputs.size(); ++input)
    frame.inputs.push_back(use_of(node, input) == Use::value ? &inputs[input] : nullptr);
  OpContext context(sink, std::move(frame));
  if (const BundleOp* bundle = bundle_op(node)) {
    const std::vector<View> all = bundle->compute_results(context);
    for (const size_t index : wanted) results.push_back(all.at(index));
    return;
  }
  results = {node.op().compute(context)};
  if (results[0].buffer < 0 || Shape(results[0].dims) != type.shape ||
      results[0].dtype != type.dtype)
    fail("compute does not give the {} {} that infer_shape promised", type.dtype, type.shape);
}

}  // namespace weft::detail::onnx
