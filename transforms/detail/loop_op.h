// The one op behind scan, while_loop, cond and vmap, and behind their derivatives.
#pragma once

#include <weft/graph/body.h>
#include <weft/graph/bundle.h>

namespace weft::detail {

/// A node where a body is cut off, and the outer node that it stands for.
struct Binding {
  Node parameter;
  Node argument;
};

/// What a loop hands on to its derivatives.
struct LoopKind {
  const char* name;
  LoopForm form;
  /// Of the first node that was built for its body. Older ones are outer nodes.
  uint64_t first_serial;
  /// The error for a flag that is still true after the last step.
  std::string overflow = {};
};

class LoopOp final : public BundleOp {
 public:
  /// `spare` binds what the body does not use, but a custom gradient in it might.
  LoopOp(LoopKind kind, Body body, StepInputs<Binding> spare, bool is_collective)
      : kind_(std::move(kind)),
        body_(std::move(body)),
        spare_(std::move(spare)),
        is_collective_(is_collective) {}

  const LoopKind& kind() const { return kind_; }
  const StepInputs<Binding>& spare() const { return spare_; }

  std::string name() const override { return kind_.name; }
  bool is_collective() const override { return is_collective_; }
  const Body* body() const override { return &body_; }
  size_t result_count() const override { return body_.result_count(); }
  TensorType infer_result(size_t index, const ShapeContext& context) const override;
  bool shape_follows_from_inputs(size_t index) const override;
  std::vector<View> compute_results(ComputeContext& context) const override;
  std::vector<Node> gradient_of_results(const Node& bundle,
                                        const BundleGradient& gradient) const override;

 private:
  /// The carry of which this result is the last value or the history, if it is.
  std::optional<size_t> carry_behind(size_t result) const;

  LoopKind kind_;
  Body body_;
  StepInputs<Binding> spare_;
  bool is_collective_;
};

/// The op of a loop's bundle.
inline const LoopOp& loop_op(const Node& bundle) { return static_cast<const LoopOp&>(bundle.op()); }

/// Of a loop's bundle: each parameter with its argument.
StepInputs<Binding> bindings_of(const Node& bundle);
inline const Node& steps_of(const Node& bundle) { return bundle.inputs().back(); }

/// The bounds on a number of steps.
Dim steps_within(const TensorType& steps);

}  // namespace weft::detail
