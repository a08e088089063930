#pragma once

#include <weft/graph/op.h>
#include <weft/ops/arguments.h>

namespace weft::detail {

/// How an op stores sizes or axes: as literals, and as positions of its plan-time inputs.
class IntegerList {
 public:
  /// Appends to `inputs` the nodes of `sizes` whose values are not known yet.
  IntegerList(const Sizes& sizes, std::vector<Input>& inputs);

  /// Nothing if not even their number is known.
  std::optional<std::vector<Interval>> bounds(const ShapeContext& context) const;
  /// Nothing unless all are known, as they are at plan time.
  std::optional<Extents> exact(const ShapeContext& context) const;
  /// The list as a shape.
  Shape shape(const ShapeContext& context) const;
  /// The list again, as an argument for the ops of a gradient.
  Sizes sizes(const GradientContext& context) const { return sizes(context.output()); }
  /// The same from the node whose op stores it.
  Sizes sizes(const Node& node) const;

 private:
  struct Entry {
    bool is_input;
    int64_t value;
  };

  std::vector<Entry> entries_;
};

/// Throws if the size must be negative.
Dim to_dim(const Interval& size);

/// Throws for a step of 0, or one too large to negate.
void require_step(int64_t step);

/// An i64 scalar.
Node to_node(const Size& size);
/// The same, but a negative one is an error.
Node checked_length(const Size& size);

}  // namespace weft::detail
