// What the families of ops share.
#pragma once

#include <weft/graph/leaves.h>
#include <weft/onnx/load/table.h>
#include <weft/ops/activations.h>
#include <weft/ops/arithmetic.h>
#include <weft/ops/attention.h>
#include <weft/ops/broadcast.h>
#include <weft/ops/cast.h>
#include <weft/ops/concat.h>
#include <weft/ops/creation.h>
#include <weft/ops/detail/integer_list.h>
#include <weft/ops/gather.h>
#include <weft/ops/logic.h>
#include <weft/ops/math.h>
#include <weft/ops/matmul.h>
#include <weft/ops/normalization.h>
#include <weft/ops/pad.h>
#include <weft/ops/reductions.h>
#include <weft/ops/reshape.h>
#include <weft/ops/select.h>
#include <weft/ops/sizes.h>
#include <weft/ops/slice.h>
#include <weft/ops/softmax.h>
#include <weft/ops/transpose.h>

namespace weft::detail::onnx {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

inline int rank_of(const Node& x) { return x.shape().rank(); }
inline Sizes as_sizes(const Nodes& scalars) {
  return std::vector<Size>(scalars.begin(), scalars.end());
}
inline Node as_index(const Node& x) { return cast(x, DType::i64); }
inline Node as_double(const Node& x) { return cast(x, DType::f64); }
inline Node widened(const Node& x) { return cast(x, arithmetic_dtype(x.dtype())); }

/// `x` itself, which must have a rank from `least` to `most`.
const Node& with_rank_in(const Node& x, int least, int most = Shape::kMaxRank);

/// Of the axes from `first` up to `end`.
Nodes lengths_of(const Node& x, int first, int end);
/// The axes from `first` up to `end`.
Extents axes_between(int64_t first, int64_t end);

/// `values` with further axes behind, so that its last one broadcasts against `axis` of a `rank`.
Node along(Node values, int axis, int rank);
/// 0, 1, ... along that axis of `x`.
Node positions_along(const Node& x, int axis);

/// A scalar for each of `rank` axes: its entry of `values` if it is among `axes`, else `otherwise`.
/// Without `axes`, there must be a value for each.
Nodes for_each_axis(const Nodes& values, const std::optional<Nodes>& axes, int rank,
                    Number otherwise);

/// As `pad`, but negative widths crop.
Node padded_or_cropped(Node x, const Nodes& before, const Nodes& after,
                       const PadOptions& options = {});

/// In f32 or f64. As ONNX asks, a result near 0 keeps its relative precision.
Node precise_log_softmax(const Node& x, const Axes& axes);

/// (batch, length, heads * width) as (batch, heads, length, width), and back.
Node with_heads_apart(const Node& x, int64_t heads);
Node with_heads_joined(const Node& x);

}  // namespace weft::detail::onnx
