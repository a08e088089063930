// Ops with several results. Such an op is one node, the bundle, and each result is a projection of
// it. To code that knows nothing of this, a bundle is a float tensor without elements.
#pragma once

#include <weft/graph/op.h>

namespace weft::detail {

class BundleOp : public Op {
 public:
  // As the methods of Op, with an entry for each result.
  virtual std::vector<TensorType> infer_results(const ShapeContext& context) const = 0;
  virtual std::vector<View> compute_results(ComputeContext& context) const = 0;
  /// One node for each input. `arrived` has an empty Node for a result that no gradient reaches.
  /// The default throws.
  virtual std::vector<Node> gradient_of_results(const Node& bundle,
                                                const std::vector<Node>& arrived) const;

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

/// Which result of its bundle `node` is, if it is a projection.
std::optional<size_t> result_index(const Node& node);

/// The node whose op computes `node`: its bundle, or else itself.
const Node& producer_of(const Node& node);

}  // namespace weft::detail
