// Ops with several results. Such an op is one node, the bundle, and each result is a projection of
// it. To code that knows nothing of this, a bundle is a float tensor without elements.
#pragma once

#include <weft/graph/op.h>

namespace weft::detail {

struct Body;

/// What a backward pass brings to a bundle.
struct BundleGradient {
  std::vector<Node> arrived;  ///< Per result. It is empty where no gradient arrives.
  std::vector<bool> wanted;   ///< Per input, whether its gradient is of any use.
  /// The pass is the first of forward mode. Its gradients are 0, and serve only to be transposed.
  bool is_for_tangents = false;
};

class BundleOp : public Op {
 public:
  virtual size_t result_count() const = 0;
  virtual TensorType infer_result(size_t index, const ShapeContext& context) const = 0;
  /// Whether `infer_result` gives a fixed shape for fixed inputs. If not, the result is computed to
  /// find its shape.
  virtual bool shape_follows_from_inputs(size_t /*index*/) const { return true; }
  /// A view for each result. Those that the frame does not want may be empty.
  virtual std::vector<View> compute_results(ComputeContext& context) const = 0;
  /// One node for each input, as from `Op::gradient`. The default throws.
  virtual std::vector<Node> gradient_of_results(const Node& bundle,
                                                const BundleGradient& gradient) const;
  /// Null unless it is a loop.
  virtual const Body* body() const { return nullptr; }

  TensorType infer_shape(const ShapeContext& context) const final;
  View compute(ComputeContext& context) const final;
};

/// The results of a new bundle.
std::vector<Node> make_bundle(std::shared_ptr<const BundleOp> op, const std::vector<Input>& inputs,
                              SourceLocation location = SourceLocation::here());

/// New projections of `bundle`. They cost no kernel.
std::vector<Node> results_of(const Node& bundle);
Node result_of(const Node& bundle, size_t index);

/// Null unless `node` is a bundle.
const BundleOp* bundle_op(const Node& node);

/// Null unless `node` is the bundle of a loop.
const Body* body_of(const Node& node);

/// Which result of its bundle `node` is, if it is a projection.
std::optional<size_t> result_index(const Node& node);

/// The node whose op computes `node`: its bundle, or else itself.
const Node& producer_of(const Node& node);

}  // namespace weft::detail
