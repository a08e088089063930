#pragma once

#include <weft/ops/detail/integer_list.h>

namespace weft::detail {

/// How an op stores the axes that it reduces or works along. They refer to its first input.
class ReducedAxes {
 public:
  ReducedAxes(const Axes& axes, std::vector<Input>& inputs)
      : listed_(axes.listed(), inputs), is_complement_(axes.is_complement()) {}

  /// One flag per axis, or nothing while the axes or the rank are unknown.
  std::optional<std::vector<bool>> mask(const ShapeContext& context) const;
  /// What is left of the shape of `input`.
  Shape reduced_shape(const ShapeContext& context, const KeepDims& keepdims,
                      size_t input = 0) const;
  Axes axes(const Node& node) const { return Axes(listed_.sizes(node), is_complement_); }
  Axes axes(const GradientContext& context) const { return axes(context.output()); }
  /// The axis of this node of the op, if it is known to be one alone.
  std::optional<int> only_axis(const Node& node) const;

 private:
  /// In the order in which they were listed.
  std::optional<Extents> positions(const ShapeContext& context, size_t input) const;

  IntegerList listed_;
  bool is_complement_;
};

/// The number of elements of `x` that reduce to one, as an f64 scalar.
Node reduced_count(const Node& x, const Axes& axes);

/// A reduction of `x` over `axes`, shaped so that it broadcasts against `x`.
Node with_kept_axes(const Node& reduced, const Node& x, const Axes& axes);

}  // namespace weft::detail
