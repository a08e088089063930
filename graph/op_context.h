#pragma once

#include <weft/graph/request.h>

namespace weft::detail {

/// What an op is told of its surroundings.
struct OpFrame {
  const ShapeContext* types = nullptr;
  std::vector<const View*> inputs = {};  ///< Null for those without data.
  ViewType output = {};
  int rank = 0;
  int ranks = 1;
  bool is_collective = false;  ///< Whether the op has said so.
  Node source = {};
  std::span<const size_t> wanted_results = {};  ///< Of a bundle, in order.
};

/// The one ComputeContext. It holds the rules of the kernel vocabulary: it validates each call,
/// works out the types of its results, and hands it to a sink.
class OpContext final : public ComputeContext {
 public:
  OpContext(RequestSink& sink, OpFrame frame) : sink_(sink), frame_(std::move(frame)) {}

  static OpContext& of(ComputeContext& context) { return static_cast<OpContext&>(context); }

  RequestSink& sink() const { return sink_; }
  const OpFrame& frame() const { return frame_; }

  const ShapeContext& types() const override { return *frame_.types; }
  const View& input(size_t index) const override;
  const Extents& output_dims() const override { return frame_.output.dims; }
  DType output_dtype() const override { return frame_.output.dtype; }
  int rank() const override { return frame_.rank; }
  int ranks() const override { return frame_.ranks; }

  View constant(const Tensor& value) override;
  View iota(int64_t count, DType dtype) override;
  View reshape(const View& view, const Extents& dims) override;
  View map(const Extents& dims, const Expr& value) override;
  View reduce(Reducer reducer, const Extents& dims, const Expr& value,
              const std::vector<bool>& axes) override;
  View scan(const View& scale, const View& shift, int axis) override;
  View contract(const View& a, const View& b, int depth_axes) override;
  View uniform(const View& state, int64_t count, DType dtype) override;
  View gather(const View& source, const View& indices, int axis) override;
  View allocate(const Extents& dims, DType dtype) override;
  void store(const View& destination, const Expr& value, Write write) override;
  void scatter(const View& destination, const View& indices, const View& updates, int axis,
               Write write) override;
  View checked(const View& values, const Expr& valid, const std::string& message) override;
  View host(const std::vector<View>& inputs, const Extents& dims, DType dtype,
            HostCallback callback) override;
  View collective(const std::vector<View>& parts, std::optional<int> root) override;

  // The general forms, for Weft's own ops.
  View checked(const View& values, const Expr& valid, const std::string& message, Fault fault);
  std::vector<View> host(const std::vector<View>& inputs, const std::vector<ViewType>& outputs,
                         HostFunction function);
  std::vector<View> routine(const HostRoutine& call, const std::vector<View>& operands,
                            const std::vector<ViewType>& outputs) {
    return submit({call, outputs, operands});
  }
  std::optional<std::vector<View>> offer(Offer call) {
    call.source = frame_.source;
    return sink_.consider(call);
  }
  /// Hands on a request that is known to be valid.
  std::vector<View> submit(Request request);

 private:
  View only_result_of(Request request) { return std::move(submit(std::move(request))[0]); }

  RequestSink& sink_;
  OpFrame frame_;
};

}  // namespace weft::detail
