// An adjoint pair that carries the derivatives of all pooling.
#pragma once

#include <weft/ops/detail/description.h>
#include <weft/ops/detail/window.h>

namespace weft::detail {

/// An op with one result for each window over its first input, (batch, channels, ...).
class WindowOp : public DescribedOp {
 public:
  explicit WindowOp(Window window) : window_(std::move(window)) {}

  TensorType infer_shape(const ShapeContext& context) const override;
  Description describe(const Node& /*node*/) const override { return described::ByKernels{}; }

 protected:
  const Window& window() const { return window_; }
  View windows(ComputeContext& context, const View& images, Number fill) const;
  /// `reduce_windows`, as the op's output.
  View pool(ComputeContext& context, Reducer reducer, const std::vector<View>& operands,
            const TapTerm& term) const;
  /// Something shaped like the output, made to broadcast against the windows.
  View per_window(const View& pooled) const;
  /// The place of each element in its window, likewise.
  View tap_numbers(ComputeContext& context) const;
  /// It holds the number of taps too.
  DType tap_dtype() const;
  /// `images`, which have their channels last, in the op's dtype and order of axes.
  static View as_result(ComputeContext& context, const View& images);

  /// The chosen taps, which an op that has them takes as its last input.
  static Node chosen_of(const GradientContext& context);
  /// The value alone, or where the second operand, the chosen tap, is the third.
  static Expr if_chosen(const std::vector<View>& operands);

 private:
  Window window_;
};

/// The sum of each window; with `chosen`, only of the element that has this tap number.
Node window_sum(const Node& x, const Window& window, const Node& chosen = {});

/// Adds each of `sums` to the elements that it would be the sum of, in zeros shaped as `like`.
Node window_spread(const Node& sums, const Node& like, const Window& window,
                   const Node& chosen = {});

}  // namespace weft::detail
