// Work that a back end may take whole. An op offers it first, and if it is refused, issues the
// usual kernels instead. So nothing but a back end that wants one needs to know it.
#pragma once

#include <weft/graph/view.h>

#include <array>
#include <variant>

namespace weft::detail::library {

/// Views: q, k, v and the mask, all with the same leading axes.
/// Results: the output, with its queries on `stored_axis_of_queries`; and (..., 2, queries) in the
/// arithmetic dtype, where the back end keeps what the gradients need to know of the softmax.
struct Attention {
  bool causal;
  bool has_mask;  ///< Otherwise the mask is true everywhere.
  double scale;

  /// Where the axis of the queries lies in memory. The heads of one query are side by side, so
  /// that joining them afterwards is a view.
  static int stored_axis_of_queries(int rank) { return rank < 4 ? rank - 2 : 1; }
  /// The first result as (..., queries, width).
  static View output_in(const View& result);

  bool operator==(const Attention&) const = default;
};

/// Views: those of the Attention, its output as (..., queries, width), its second result, and the
/// gradient at its output.
/// Result: the gradients at q, k and v, end to end.
struct AttentionGradients {
  Attention forward;

  /// `count(dims)` elements of `flat` as (..., heads, length, width), with the heads of one
  /// position side by side.
  static View part_of(const View& flat, int64_t first, const Extents& dims);
  /// The three gradients in the result, given their shapes.
  static std::array<View, 3> parts_of(const View& flat, const std::array<Extents, 3>& dims);

  bool operator==(const AttentionGradients&) const = default;
};

/// For y = conv(x, w), it gives y, or the gradient at x or at w from the one at y.
/// Views: the other two of x, w and y, in that order. They and the result have their channels last,
/// which for w are those of the input.
struct Convolution {
  enum class Gives : uint8_t { x, w, y };

  Gives gives;
  Extents stride;
  Extents padding;
  Extents dilation;

  /// x, w and y, from the two views and the result.
  template <class T>
  std::array<T, 3> in_order(const T& first, const T& second, const T& result) const {
    if (gives == Gives::x) return {result, first, second};
    return gives == Gives::w ? std::array{first, result, second}
                             : std::array{first, second, result};
  }

  bool operator==(const Convolution&) const = default;
};

using Call = std::variant<Attention, AttentionGradients, Convolution>;

/// As a plan's text has it.
const char* name_of(const Call& call);

}  // namespace weft::detail::library
